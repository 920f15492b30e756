"""Metrics in dbt's short forms, by any time dimension, and the mistakes that a file of them can have."""

import json
import re

import pytest

from pipeline_assets.engine.graph import graph_of
from pipeline_assets.errors import UsageError
from pipeline_assets.metrics.compiler import metric_names, mistakes_in_metrics
from pipeline_assets.storage.snapshots import open_read_only
from pipeline_assets_tests.models.shop import SALES, declare
from pipeline_assets_tests.site import Site

METRICS = """
version: 2
semantic_models:
  - name: sales
    model: ref('stg_sales')
    primary_entity: sale
    defaults: {agg_time_dimension: sold_on}
    dimensions:
      - {name: sold_on, expr: date, type: time, type_params: {time_granularity: day}}
      - {name: paid_on, type: time, type_params: {time_granularity: day}}
      - {name: month_end, expr: last_day(date), type: time, type_params: {time_granularity: day}}
      - {name: sold_in, expr: date, type: time, type_params: {time_granularity: month}}
      - {name: item, type: categorical}
      - {name: price, expr: amount, type: categorical}
      - {name: share, expr: (amount / 10)::float, type: categorical}
      - {name: is_tea, expr: item = 'tea', type: categorical}
      - {name: noon, expr: date + interval 12 hour, type: categorical}
    measures:
      - {name: takings, agg: sum, expr: amount, create_metric: true}
      - {name: sales, agg: sum, expr: 1, create_metric: true}
      - {name: paid_in, agg: sum, expr: amount, agg_time_dimension: month_end, create_metric: true}
      - {name: by_month, agg: sum, expr: amount, agg_time_dimension: sold_in}
metrics:
  - {name: per_sale, label: Per sale, type: ratio, type_params: {numerator: takings, denominator: sales}}
  - {name: running, type: cumulative, type_params: {measure: takings}}
  - {name: two_days, type: cumulative, type_params: {measure: takings, cumulative_type_params: {window: 2 days}}}
  - {name: tea, type: simple, type_params: {measure: takings}, filter: "{{ Dimension('sale__item') }} = 'tea'"}
  - {name: month_long, type: cumulative, type_params: {measure: takings, cumulative_type_params: {window: 30 days}}}
  - name: opening
    type: cumulative
    type_params: {measure: takings, cumulative_type_params: {window: 2 days, period_agg: first}}
  - name: usual
    type: cumulative
    type_params: {measure: takings, cumulative_type_params: {window: 2 days, period_agg: average}}
  - {name: paid, type: cumulative, type_params: {measure: paid_in}}
  - {name: paid_monthly, type: cumulative, type_params: {measure: by_month}}
  - name: paid_before
    type: derived
    type_params: {expr: was, metrics: [{name: paid, offset_window: 1 month, alias: was}]}
  - name: paid_in_before
    type: derived
    type_params: {expr: was, metrics: [{name: paid_in, offset_window: 1 month, alias: was}]}
  - name: usual_before
    type: derived
    type_params: {expr: was, metrics: [{name: usual, offset_window: 1 month, alias: was}]}
  - name: per_sale_before
    type: derived
    type_params: {expr: was, metrics: [{name: per_sale, offset_window: 1 month, alias: was}]}
  - name: growth
    type: derived
    type_params:
      expr: takings - before
      metrics: [takings, {name: takings, offset_window: 1 month, alias: before}]
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("shop"))
    declare(site, {})
    sales = "1,1997-03-01,2025-04-20,tea,1\n2,1997-03-02,2025-04-20,pie,10\n3,1997-03-03,2025-05-01,tea,100\n"
    site.load("shop/sales", ("a.csv", SALES + sales + "4,1997-04-10,,tea,1000\n"))
    return site


@pytest.fixture(autouse=True)
def as_written(shop):
    shop.write("businesses/shop/metrics.yml", METRICS)


def answer(shop, question):
    return [
        tuple(row.values()) for row in json.loads(shop.ask("metrics", "shop", *question.split(), "--format", "json"))
    ]


@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("takings --by paid_on", [("2025-04-20", 11), ("2025-05-01", 100), (None, 1000)]),
        ("takings --by paid_on__month --by month --to 1997-03-02", [("2025-04-01", "1997-03-01", 11)]),
        ("takings per_sale tea --where paid_on=2025-04-20", [(11, 5.5, 1)]),
        ("takings --where price=10 --where price=1e2 --where price=1.00001", [(110,)]),
        ("takings --where share=0.10 --where share=1", [(11,)]),
        ("takings --where is_tea=no", [(10,)]),
        ("takings --where noon=1997-03-02T12:00", [(10,)]),
        ("running", [(1111,)]),
        (
            "running two_days --by sold_on --from 1997-03-03 --to 1997-03-04",
            [("1997-03-03", 111, 110), ("1997-03-04", 111, 100)],
        ),
        ("running --by month", [("1997-03-01", 111), ("1997-04-01", 1111)]),
        ("running --by month --where item=tea --from 1997-04-01", [("1997-04-01", 1101)]),
        ("growth --by month --from 1997-04-01 --to 1997-04-30", [("1997-04-01", 889)]),
        ("running two_days --by month", [("1997-03-01", 111, None), ("1997-04-01", 1111, None)]),
        ("month_long --by month --by item --to 1997-03-31", [("1997-03-01", "pie", 10), ("1997-03-01", "tea", 100)]),
        ("month_long --by month --from 1997-04-01", [("1997-04-01", 1000)]),
        ("opening --by month", [("1997-03-01", 1)]),
        ("opening --by week", [("1997-03-03", 110)]),
        ("usual --by month", [("1997-03-01", pytest.approx(222 / 31)), ("1997-04-01", pytest.approx(2000 / 30))]),
        ("usual_before --by month", [("1997-04-01", pytest.approx(222 / 31))]),
        ("paid_monthly --by quarter", [("1997-01-01", 111), ("1997-04-01", 1111)]),
        ("paid_before --by month", [("1997-04-01", 111)]),
        ("paid_in_before --by year", [("1997-01-01", 1111)]),
        ("paid_in_before --by year --from 1997-01-01 --to 1997-12-31", [("1997-01-01", 1111)]),
    ],
)
def test_an_answer_is_right_by_any_time_and_for_any_year(shop, question, rows):
    assert answer(shop, question) == rows


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("running --from 1997-03-02", "--by day"),
        ("running --by paid_on", "--by day"),
        ("running --where day=1997-03-02", "--from"),
        ("growth --by month --from 1997-04-02", "whole months"),
        ("growth", "--by day"),
        ("two_days", "--by day"),
        ("per_sale_before --by year", "whole number of years"),
        ("takings --where item<>tea", "DIMENSION=VALUE"),
    ],
)
def test_a_question_with_no_right_answer_is_refused(shop, question, said):
    with pytest.raises(UsageError, match=said):
        answer(shop, question)


@pytest.mark.parametrize(
    ("question", "lines"),
    [
        ("tea --to 1997-03-31", [2, 4]),
        ("takings --where price=10", [3]),
        ("running --by day --from 1997-03-02 --to 1997-03-02", [2, 3]),
        ("running --by month --to 1997-03-31", [2, 3, 4]),
        ("month_long --by month --to 1997-03-31", [3, 4]),
        ("month_long --by month --from 1997-04-01", [5]),
        ("opening --by month", [2]),
        ("usual --by month --from 1997-04-01", [5]),
        ("paid_before --by month", [2, 3, 4]),
        ("growth --by month --from 1997-04-01 --where item=tea", [2, 4, 5]),
    ],
)
def test_a_metric_traces_to_its_lines(shop, question, lines):
    [row] = json.loads(shop.ask("trace", "shop", "--json", "--metric", *question.split()))
    assert [record["source_line"] for record in row["records"]] == lines and row["exact"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("expr: amount", "expr: amont", "amont"),
        ("stg_sales", "stg_sale", "Did you mean stg_sales"),
        ("takings - before", "takings - befor", "befor"),
        ("numerator: takings", "numerator: taking", "taking"),
        ("cumulative, type_params: {measure: takings}", "cumulative, type_params: {measure: taking}", "taking"),
        ("sale__item", "sale__itme", "itme"),
        ("agg_time_dimension: sold_on", "agg_time_dimension: date", "agg_time_dimension"),
        ("name: two_days", "name: running", "twice"),
        ("agg: sum, expr: 1", "agg: total, expr: 1", "total"),
        ("metrics:\n", "metric_list:\n", "write a list"),
        ("  - name: growth", "  - name: [growth", "line"),
    ],
)
def test_a_mistake_in_the_file_is_found_without_a_question(shop, old, new, said):
    context = shop.context()
    with open_read_only(context, print) as warehouse:
        assert mistakes_in_metrics(warehouse, context, graph_of(context)) == []
        assert "growth" in metric_names(context)
        shop.write("businesses/shop/metrics.yml", METRICS.replace(old, new))
        [mistake] = mistakes_in_metrics(warehouse, context, graph_of(context))
    assert re.search(said, mistake) and "metrics.yml" in mistake and len(mistake) < 600
