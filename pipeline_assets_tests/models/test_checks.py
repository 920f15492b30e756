"""Each check is seen to fail. A blocking one must publish nothing, and fail again until its cause is gone."""

import shutil
from datetime import date

import pytest

from pipeline_assets.businesses import SHIPPED
from pipeline_assets.engine.build import build
from pipeline_assets.engine.outcomes import Request
from pipeline_assets.engine.steps import tables as table_steps
from pipeline_assets.ingest import file_import
from pipeline_assets.merge.overlaps.neighbours import Neighbours
from pipeline_assets.staging import casting, typed_store
from pipeline_assets_tests.site import CHANGES, MILL, REGISTER, SCADA, deliveries, delivery, hourly


def failed(outcome):
    return {result.name: result for result in outcome.check_results if not result.passed}


def edit(site, file, old, new):
    """Changes a table's SQL in the home's own copy of a business."""
    path = site.home.businesses / file
    if not path.parent.exists():
        shutil.copytree(SHIPPED / path.parent.name, path.parent)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "check", "shown"),
    [
        ("    record_id,", "    1::bigint as record_id,", "unique_key", "rows_with_it"),
        ("    record_id,", "    nullif(record_id, 1) as record_id,", "unique_key", "record_id"),
        ("select 1 as", "select 3 as", "values_in_range", "farmer_name"),
        ("from both_mills", "from both_mills where record_id > 1", "row_parity", "day"),
    ],
)
@pytest.mark.long
def test_a_blocking_check_keeps_the_last_good_table(site, old, new, check, shown):
    site.load("mill/mill1", ("a.csv", MILL + deliveries([1, 2])))
    before = site.tables()
    edit(site, "mill/int_daily_operations.sql", old, new)
    for _ in range(2):
        outcomes = site.attempt()
        assert shown in failed(outcomes["int_daily_operations"])[check].examples[0]
        assert "fct_daily_operations" not in outcomes
    assert site.tables() == before
    edit(site, "mill/int_daily_operations.sql", new, old)
    site.build()
    assert site.messages() == []


def test_one_day_s_pass_does_not_hide_another_day_s_failure(site):
    site.drop("mill/mill1/a.csv", MILL + delivery(1, 1, kg=13) + delivery(1, 2))
    edit(site, "mill/int_daily_operations.sql", "from both_mills", "from both_mills where paddy_weight_kg <> 13")
    build(site.context("mill"), Request(["raw_mill1_daily", "stg_mill1_daily"]))
    assert site.attempt("mill", days=[date(2025, 3, 1)])["int_daily_operations"].failure
    other_day = site.attempt(days=[date(2025, 3, 2)])["int_daily_operations"]
    assert not other_day.failure and failed(other_day)["row_parity"].examples[0]["day"] == "2025-03-01"


@pytest.mark.parametrize(
    ("end", "check"),
    [
        ("effective_to + interval 1 day", "no_overlap"),
        ("effective_to - interval 1 day", "no_gap"),
        ("effective_to", "one_open_version"),
    ],
)
def test_a_faulty_history_is_held_back(site, monkeypatch, end, check):
    history_sql = table_steps.history_sql
    spoilt = f"if(is_current, effective_to, {end}) as effective_to, "
    spoilt += f"is_current or {check == 'one_open_version'} as is_current"
    monkeypatch.setattr(
        table_steps, "history_sql", lambda *given: f"select * replace ({spoilt}) from ({history_sql(*given)})"
    )
    site.drop("wind/turbines/t.csv", REGISTER)
    site.drop("wind/component-changes/a.csv", CHANGES + "T1,2024-01-06,blade,,LM 43,\n")
    outcome = site.attempt("wind")["dim_turbine_configuration"]
    assert outcome.failure and check in failed(outcome)


@pytest.mark.parametrize(
    ("condition", "check"),
    [("readings.timestamp < versions.effective_from", "values_in_range"), ("true", "row_parity")],
)
def test_a_reading_must_have_exactly_one_configuration(site, condition, check):
    site.drop("wind/turbines/t.csv", REGISTER)
    site.drop("wind/component-changes/a.csv", CHANGES + "T1,2023-01-06,blade,,LM 43,\n")
    site.drop("wind/scada/a.csv", SCADA + hourly("T1", "2024-01-01"))
    edit(site, "wind/fct_turbine_performance.sql", "readings.timestamp < versions.effective_to", condition)
    assert list(failed(site.attempt("wind")["fct_turbine_performance"])) == [check]


def test_a_staging_view_is_held_back_too_if_keys_repeat(site, monkeypatch):
    site.drop("wind/turbines/t.csv", REGISTER)
    site.load("wind/scada", ("a.csv", SCADA + hourly("T1", "2024-01-01")))
    monkeypatch.setattr(Neighbours, "of", lambda *_: [])
    site.drop("wind/scada/b.csv", SCADA + hourly("T1", "2024-01-01", 5))
    assert list(failed(site.attempt()["stg_scada"])) == ["unique_key"]
    assert site.rows("select count(*), min(power_output_kw) from stg_scada") == [(24, 1000)]


def test_a_record_that_goes_missing_in_staging_fails_parity(site, monkeypatch):
    site.load("mill/mill1", ("a.csv", MILL + deliveries([1, 2])))
    add = typed_store.TypedStore.add
    monkeypatch.setattr(typed_store.TypedStore, "add", lambda store, records: add(store, records[1:]))
    site.drop("mill/mill1/b.csv", MILL + deliveries([1, 2], day=2))
    assert failed(site.attempt()["stg_mill1_daily"])["row_parity"].examples[0]["read"] == 4


def test_a_record_that_goes_missing_in_the_raw_store_fails_parity(site, monkeypatch):
    write_parts = file_import.write_parts

    def write_and_overcount(context, feed, batches, advance):
        write_parts(context, feed, batches := list(batches), advance)
        batches[0][0].records += 1

    monkeypatch.setattr(file_import, "write_parts", write_and_overcount)
    site.drop("mill/mill1/a.csv", MILL + delivery(1))
    assert list(failed(site.attempt("mill")["raw_mill1_daily"])) == ["row_parity"]


def test_the_spot_check_catches_a_misread_number(site, monkeypatch):
    parse_numbers = casting.parse_numbers

    def without_the_point(text, *rest, **options):
        return parse_numbers(text.str.replace(r"\.", ""), *rest, **options)

    monkeypatch.setattr(casting, "parse_numbers", without_the_point)
    site.drop("mill/mill1/a.csv", MILL + delivery(1, kg=12.5))
    assert "paddy_weight_kg" in failed(site.attempt("mill")["stg_mill1_daily"])["spot_check"].messages[0]


def test_the_spot_check_takes_a_dash_in_place_of_cents_for_no_minus(site):
    site.declare('Feed("sales", "Sales.", columns=[Text("item"), Exact("amount")])')
    site.load("shop/sales", ("a.csv", "item;amount\nRent;300.\u2013\nTea;12.50\nBack;\u22125.\u2212\n"))
    assert site.column("select amount from stg_sales order by 1") == [-5, 12.5, 300]
