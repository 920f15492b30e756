from datetime import date, timedelta

import pytest

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.readers import encoding
from pipeline_assets.staging import raw_batches
from pipeline_assets.storage import partition_state
from pipeline_assets_tests.site import CHANGES, MILL, REGISTER, SCADA, Site, deliveries, delivery, hourly

DAILY = ["stg_scada", "fct_turbine_performance", "int_turbine_readings", "fct_turbine_daily"]


def week_of_readings(site):
    site.drop("wind/turbines/t.csv", REGISTER)
    for day in range(1, 8):
        site.drop(f"wind/scada/{day}.csv", SCADA + hourly("T1", f"2024-01-0{day}") + f"T1,2024-01-0{day},x,9\n")
    site.build("wind")


def rebuilt(outcomes):
    return [outcomes[name].days_rebuilt if name in outcomes else 0 for name in DAILY]


@pytest.mark.long
def test_only_the_days_that_a_change_affects_are_rebuilt(site):
    week_of_readings(site)
    assert site.stale() == []
    assert rebuilt(site.load("wind/scada", ("8.csv", SCADA + hourly("T1", "2024-01-08")))) == [1, 1, 1, 1]
    assert rebuilt(site.load("wind/scada", ("2-corrected.csv", SCADA + hourly("T1", "2024-01-02", 5)))) == [1, 1, 1, 1]
    assert rebuilt(site.load("wind/component-changes", ("a.csv", CHANGES + "T1,2024-01-06,blade,,LM 43,\n"))) == [
        0,
        3,
        0,
        0,
    ]
    assert rebuilt(site.load("wind/turbines", ("t.csv", REGISTER + "T3,,DK-02,2000,,2024-02-01,,\n")))[0] == 0


def test_the_same_bytes_saved_again_are_not_stale(site):
    site.load("mill/mill1", ("a.csv", MILL + delivery(1)))
    site.drop("mill/mill1/a.csv", MILL + delivery(1))
    assert site.stale() == []


def test_new_bytes_are_seen_even_with_the_same_size_and_time(site):
    for kg in (1, 2):
        site.drop("mill/mill1/a.csv", MILL + delivery(1, kg=kg), modified=1.7e9)
        site.build("mill")
    assert site.value("select paddy_weight_kg from fct_daily_operations") == 2


def test_a_partition_narrows_the_days_and_the_rest_stay_stale(site):
    site.drop("mill/mill1/a.csv", MILL + delivery(1, 1) + delivery(1, 2))
    site.build("mill")
    site.drop("mill/mill1/a-corrected.csv", MILL + delivery(1, 1, 5) + delivery(1, 2, 5))
    weights = "select paddy_weight_kg from fct_daily_operations order by mill_date"
    site.attempt(days=[date(2025, 3, 2)])
    assert site.column(weights) == [1000, 5]
    assert site.build()["fct_daily_operations"].days_rebuilt == 1
    assert site.column(weights) == [5, 5]


def test_a_date_that_was_too_far_ahead_loads_when_its_day_comes(site, monkeypatch):
    monkeypatch.setattr(BusinessContext, "today", date(2025, 3, 1))
    site.load("mill/mill1", ("a.csv", MILL + delivery(1, 2) + delivery(1, 3)))
    assert "through tomorrow" in site.value("select reason from err_mill1_daily")
    monkeypatch.setattr(BusinessContext, "today", date(2025, 3, 1) + timedelta(1))
    site.build()
    assert site.value("select count(*) from fct_daily_operations") == 2


def test_first_day_rejects_by_name_and_moving_it_brings_the_records_in(site):
    site.load("mill/mill1", ("a.csv", MILL + deliveries([1, 2]).replace("2025", "2023")))
    assert "first_day" in site.column("select reason from err_mill1_daily")[0]
    site.write("pipeline.toml", "[mill]\nfirst_day = 2023-01-01\n")
    site.build()
    assert site.value("select delivery_count from fct_daily_operations") == 2


@pytest.mark.long
def test_small_batches_give_the_same_tables_as_one(site, tmp_path, monkeypatch):
    week_of_readings(site)
    monkeypatch.setattr(encoding, "BLOCK_BYTES", 100)
    monkeypatch.setattr(raw_batches, "ROW_GROUP", 10)
    monkeypatch.setattr(partition_state, "BATCH_ROWS", 60)
    week_of_readings(batched := Site(tmp_path / "batched"))
    without_times = [tables | {"raw_files": None} for tables in (site.tables(), batched.tables())]
    assert without_times[0] == without_times[1]


def test_a_history_keeps_an_empty_value_unless_it_is_cleared(site):
    site.declare(
        'Feed("offers", "Offers.", columns=[Code("product"), Day("date"), Text("offer")])',
        'History("dim_offers", "Offers.", entity=["product"], tracked=["offer"], may_clear=["offer"])',
        dim_offers="""select product, date as effective_from, nullif(offer, 'ended') as offer,
            offer = 'ended' as offer_is_cleared from stg_offers""",
    )
    rows = "P,2025-03-01,half price\nP,2025-03-02,\nP,2025-03-03,ended\nP,2025-03-04,\n"
    site.load("shop/offers", ("a.csv", f"product,date,offer\n{rows}"))
    assert site.rows("select day(effective_from), offer from dim_offers order by 1") == [(1, "half price"), (3, None)]
