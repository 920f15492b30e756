"""Dagster tells the truth about runs that it didn't start, and about runs that published nothing."""

from datetime import date

import dagster as dg
import pytest

from pipeline_assets.orchestration.hosting.instance import open_instance
from pipeline_assets.orchestration.inspection.outline import outline_of
from pipeline_assets_tests.orchestration.deployment import HEADER, Deployment, materialized, open_shop, values
from pipeline_assets_tests.site import MILL, delivery

RESTS = "Nothing is stale."


def hold_a_file(site):
    site.drop("shop/sales/b.csv", HEADER + "".join(f"B{n},2025-03-02,1,0\n" for n in range(8)))
    site.drop("shop/sales/b-corrected.csv", HEADER + "".join(f"B{n},2025-03-02,1,0\n" for n in range(5)))


def failure_of(run):
    [event] = run.get_step_failure_events()
    return event.step_failure_data.user_failure_data


def days_in(run, table):
    events = run.get_asset_materialization_events()
    return [int(event.partition[-2:]) for event in events if event.asset_key.path[-1] == table and event.partition]


@pytest.mark.long
def test_missed_runs_are_reported_in_one_that_builds_nothing_and_has_only_the_days_that_changed(site):
    site.business = "mill"
    for day in (1, 2):
        site.drop(f"mill/mill1/{day}.csv", MILL + delivery(1, day))
        site.books.run()
    mill = Deployment(site, "mill")
    assert [mill.tick(), mill.tick(), len(site.books.history(runs=True))] == ["succeeded", RESTS, 2]
    assert days_in(mill.runs[-1], "fct_daily_operations") == days_in(mill.runs[-1], "stg_mill2_daily") == [1, 2]
    assert values(mill.latest("dim_farmers"))["dagster/row_count"] == 1 and "chart" in values(mill.latest("report"))
    assert mill.check("stg_mill1_daily", "row_parity").passed

    site.drop("mill/mill1/1-corrected.csv", MILL + delivery(1, 1, kg=7))
    site.drop("mill/mill1/3.csv", MILL + delivery(1, 3))
    site.books.run()
    assert [mill.tick(), mill.tick()] == ["succeeded", RESTS]
    assert [days_in(mill.runs[-1], name) for name in ("fct_daily_operations", "stg_mill2_daily")] == [[1, 3], [3]]
    assert "raw_mill2_daily" not in materialized(mill.runs[-1])


@pytest.mark.long
def test_a_missed_run_with_a_question_is_red_and_says_where_to_answer(site):
    open_shop(site)
    hold_a_file(site)
    site.books.run()
    shop = Deployment(site, "shop")
    assert [shop.tick(), shop.tick()] == ["failed", RESTS] and "fct_total" in materialized(shop.runs[-1])
    failure = failure_of(shop.runs[-1])
    assert "decide_shop" in failure.description and "/guess/decide_shop/" in values(failure)["questions"]
    site.books.decide("shop/sales/b-corrected.csv", "merge")
    site.books.run()
    assert [shop.tick(), shop.tick()] == ["succeeded", RESTS] and shop.check("stg_sales", "no_open_questions").passed


def test_a_blocking_check_hides_no_held_or_refused_file_and_fails_no_other_check(site):
    open_shop(site)
    declaration = site.root / "businesses/shop/business.py"
    declaration.write_text(
        declaration.read_text().replace("tables=[", 'tables=[Table("fct_after", ".", key=["amount"]), ')
    )
    site.write("businesses/shop/fct_after.sql", "from fct_total")
    site.books.run()
    hold_a_file(site)
    site.drop("shop/sales/c.csv", HEADER + "C,2025-03-03,-50,0\n")
    site.drop("shop/sales/d.csv", "other,columns\n1,2\n")
    shop = Deployment(site, "shop")
    assert shop.tick() == "failed"
    said = failure_of(run := shop.runs[-1]).description
    assert all(text in said for text in ("published nothing", "positive", "b-corrected.csv", "d.csv is refused"))
    results = {
        (check.asset_key.path[-1], check.check_name): check.passed for check in run.get_asset_check_evaluations()
    }
    assert len(results) == len(shop.definitions.resolve_asset_graph().asset_check_keys)
    assert {name for (_, name), passed in results.items() if not passed} == {
        "positive",
        "no_open_questions",
        "files_readable",
    }
    assert "stg_sales" in materialized(run) and not {"fct_total", "fct_after"} & materialized(run)


def test_partitions_start_with_the_first_record_that_counts(site):
    def first_day():
        return outline_of(site.home).days["mill"].first

    rows = MILL + "".join(delivery(number, 5) for number in range(1, 9))
    site.load("mill/mill1", ("a.csv", rows + delivery(9, 5).replace("2025", "2019") + delivery(10, 1)))
    assert first_day() == date(2025, 3, 1)
    site.load("mill/mill1", ("a-corrected.csv", MILL + delivery(10, 5)))
    site.ask("forget", "mill/mill1/a.csv")
    site.build()
    assert first_day() == date(2025, 3, 5)


@pytest.mark.long
def test_erasing_takes_dagster_s_history_only_if_that_may_hold_the_text(site):
    open_shop(site)
    stray = site.drop("shop/zelda quorn.csv", HEADER)
    shop = Deployment(site, "shop")
    with open_instance(site.home.dagster) as shop.instance:
        assert shop.tick() == "succeeded"
        stray.unlink()
        site.books.erase(values="Nobody Here")
        assert shop.instance.get_runs_count() == 1
        site.books.erase(values="Zelda Quorn")
        assert shop.instance.get_runs_count() == 0 and site.holding("quorn") == []
        assert shop.tick() == "succeeded" and dg.AssetKey(["shop", "fct_total"]) in shop.instance.get_asset_keys()
