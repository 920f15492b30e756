"""Figures that moved are remembered, with their cause."""

import csv
from datetime import date

import pytest

from pipeline_assets_tests.site import MILL, delivery

HEADER = "no,date,item,amount\n"
SALES = """Feed("sales", "Sales.", key=["no"], day="date",
    columns=[Code("no", required=True), Day("date", required=True), Text("item"), Exact("amount")])"""
METRICS = """
semantic_models:
  - name: sales
    model: ref('stg_sales')
    primary_entity: sale
    defaults: {agg_time_dimension: date}
    dimensions: [{name: date, type: time, type_params: {time_granularity: day}}]
    measures: [{name: amount, agg: sum, expr: amount, create_metric: true}]
"""
RUNNING = "metrics: [{name: running, type: cumulative, type_params: {measure: amount}}]"


@pytest.fixture
def shop(site):
    site.declare(SALES)
    site.write("businesses/shop/metrics.yml", METRICS)
    site.load("shop/sales", ("a.csv", HEADER + "1,2025-03-13,Rye,4\n2,2025-03-13,Bun,10\n3,2025-03-15,Jam,5\n"))
    return site


def moved(site):
    return [(run, day.day, *rest) for run, _, day, *rest in site.books.history().rows()]


def test_a_restatement_outlasts_later_runs_and_a_rebuild_and_a_new_day_is_none(shop):
    shop.load("shop/sales", ("a-corrected.csv", HEADER + "2,2025-03-13,Bun,28\n"))
    shop.load("shop/sales", ("b.csv", HEADER + "4,2025-03-14,Rye,4\n"), ("c.csv", HEADER + "5,2025-03-16,Rye,4\n"))
    shop.build(rebuild=True)
    assert moved(shop) == [(2, 13, "amount", 14, 32, "shop/sales/a-corrected.csv:2")]
    runs = list(csv.DictReader(shop.ask("history", "shop", "--runs", "--format", "csv").splitlines()))
    assert [(run["run"], run["files"].removeprefix("shop/sales/"), run["outcome"]) for run in runs] == [
        (str(number), file, "published")
        for number, file in enumerate(["a.csv", "a-corrected.csv", "b.csv", "c.csv", ""], 1)
    ]
    assert shop.books.history(since=date(2100, 1, 1)).is_empty() and len(shop.books.history(since="2025-01-01")) == 1


def test_a_figure_that_goes_and_returns_moves_twice(shop):
    shop.load("shop/sales", ("b.csv", HEADER + "4,2025-03-16,Rye,7\n"))
    shop.ask("forget", "shop/sales/b.csv")
    shop.build()
    shop.load("shop/sales", ("c.csv", HEADER + "9,2025-03-16,Rye,8\n"))
    assert moved(shop) == [
        (3, 16, "amount", 7, None, "shop/sales/b.csv:2, which no longer counts"),
        (4, 16, "amount", None, 8, "shop/sales/c.csv:2"),
    ]


def test_a_new_definition_is_a_cause_and_a_running_total_moves_on_later_days_too(shop):
    shop.write("businesses/shop/metrics.yml", METRICS.replace("expr: amount", "expr: 2 * amount") + RUNNING)
    shop.build(reports=True)
    assert [row[1:] for row in moved(shop)] == [
        (13, "amount", 14, 28, "a change to metrics.yml"),
        (15, "amount", 5, 10, "a change to metrics.yml"),
    ]
    shop.load("shop/sales", ("b.csv", HEADER + "4,2025-03-14,Rye,1\n"))
    assert [row[1:5] for row in moved(shop)[2:]] == [(14, "running", 28, 30), (15, "running", 38, 40)]


def test_a_figure_is_followed_through_marts_and_a_setting_is_a_cause(site):
    site.load("mill/mill1", ("a.csv", MILL + delivery(1, 1) + delivery(1, 2)))
    site.write("pipeline.toml", "[mill]\nfirst_day = 2025-03-02\n")
    site.build()
    assert [row[1:5] for row in moved(site)] == [(1, "paddy_weight_kg", 1000, None), (1, "paid_mmk", 5000, None)]
    assert "first_day, which was 2024-01-01 and is 2025-03-02" in moved(site)[0][-1]


def test_each_run_is_on_record_with_who_started_it_and_how_it_ended(shop):
    shop.drop("shop/sales/b.csv", "other,columns\n1,2\n")
    shop.call_here("pipeline", "run", "shop", "--no-reports", status=1)
    shop.declare(SALES, 'Table("fct_total", "The total.")', fct_total="select nothing")
    assert not shop.books.run().published
    assert shop.books.history(runs=True).select("run", "started_by", "outcome").rows()[1:] == [
        (2, "command line", "needs attention"),
        (3, "Python", "failed"),
    ]


def test_erasing_covers_the_history(shop):
    shop.load("shop/sales", ("zelda quorn.csv", HEADER + "4,2025-03-15,Rye,1\n"))
    shop.load(
        "shop/sales", ("xylo.csv", HEADER + "5,2025-03-13,Rye,7777.77\n"), ("b.csv", HEADER + "6,2025-03-13,Rye,1\n")
    )
    assert shop.holding("7791.77")
    shop.books.erase(files="shop/sales/xylo.csv", values="Zelda Quorn")
    assert shop.holding("quorn", "xylo", "7777.77", "7791.77", "7792.77") == []
    assert moved(shop) == [
        (2, 15, "amount", 5, 6, "shop/sales/[erased 1].csv:2"),
        (5, 13, "amount", None, 15, "an erasure"),
    ]
