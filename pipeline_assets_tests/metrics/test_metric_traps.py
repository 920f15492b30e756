"""Definitions and questions that MetricFlow by itself would answer with a wrong figure."""

import json

import pytest

from pipeline_assets.errors import UsageError
from pipeline_assets_tests.models.shop import PRICES, SALES, declare
from pipeline_assets_tests.site import Site

pytestmark = pytest.mark.long

METRICS = """
semantic_models:
  - name: sales
    model: ref('stg_sales')
    primary_entity: sale
    defaults: {agg_time_dimension: date}
    entities: [{name: product, type: foreign, expr: item}]
    dimensions:
      - {name: date, type: time, type_params: {time_granularity: day}}
      - {name: sold_in, expr: date, type: time, type_params: {time_granularity: month}}
      - {name: item, type: categorical}
    measures:
      - {name: takings, agg: sum, expr: amount, create_metric: true}
      - {name: monthly, agg: sum, expr: amount, agg_time_dimension: sold_in, create_metric: true}
      - {name: receipts, agg: count_distinct, expr: no, create_metric: true}
  - name: prices
    model: ref('stg_prices')
    entities: [{name: product, type: primary, expr: item}]
    dimensions: [{name: price, type: categorical}]
metrics:
  - name: tea_share
    type: ratio
    type_params:
      numerator: {name: takings, filter: "{{ Dimension('sale__item') }} = 'tea'"}
      denominator: takings
  - name: tea_so_far
    type: cumulative
    type_params: {measure: {name: takings, filter: "{{ Dimension('sale__item') }} = 'tea'"}}
  - {name: a_month, type: cumulative, type_params: {measure: takings, cumulative_type_params: {window: 1 month}}}
"""


def start(site, metrics=METRICS):
    declare(site, {})
    site.write("businesses/shop/metrics.yml", metrics)
    site.load("shop/sales", ("a.csv", SALES + "1,2025-03-31,,tea,1\n2,2025-04-02,,Kids',3\n3,2025-04-30,,tea,4\n"))
    return site


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return start(Site(tmp_path_factory.mktemp("shop")))


@pytest.mark.parametrize(
    ("question", "figures"),
    [
        ("tea_share", [5 / 8]),
        ("tea_so_far", [5]),
        ("receipts", [3]),
        ("takings --where item=Kids'", [3]),
        ("a_month --by month", [1, 7]),
        ("monthly --from 2025-04-01 --to 2025-04-30", [7]),
    ],
)
def test_the_figure_is_that_of_plain_sql(shop, question, figures):
    metric, *options = question.split()
    rows = json.loads(shop.ask("metrics", "shop", metric, *options, "--format", "json"))
    assert [row[metric] for row in rows] == figures


def test_a_key_that_is_joined_to_and_repeats_is_named(site):
    start(site).drop("shop/prices/a.csv", PRICES + "tea,2025-01-01,1\ntea,2025-02-01,2\n")
    assert "stg_prices has tea more than once" in site.call_here("pipeline", "run", "shop", "--no-reports", status=2)


def test_two_inputs_of_one_name_are_refused(site):
    twice = "[takings, {name: takings, offset_window: 1 month}]"
    start(site, METRICS + f"  - {{name: change, type: derived, type_params: {{expr: takings, metrics: {twice}}}}}\n")
    with pytest.raises(UsageError, match="reads takings twice"):
        site.ask("metrics", "shop", "change")


def test_an_export_keeps_each_column_and_each_line(shop):
    assert json.loads(shop.ask("query", "shop", "select 1 as a, 2 as a", "--format", "json")) == [{"a": 1, "a_1": 2}]
    query = "select 'a' || chr(13) || 'b' as text, interval '-90 minutes' as span"
    assert shop.ask("query", "shop", query, "--format", "csv") == 'text,span\n"a\rb",-1:30:00\n'
    assert shop.books.query("select [interval 1 day] as spans").item() == "[1 day]"
