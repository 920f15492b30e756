from datetime import datetime

import pytest
from pytest import approx

from pipeline_assets.errors import UsageError
from pipeline_assets_tests.site import CHANGES, REGISTER, SCADA, STOPS, hourly

BERLIN = '[wind]\ntimezone = "Europe/Berlin"\n'


def wind(site, register=REGISTER, **files):
    headers = {"scada": SCADA, "component_changes": CHANGES, "maintenance": STOPS}
    for feed, lines in files.items():
        site.drop(f"wind/{feed.replace('_', '-')}/a.csv", headers[feed] + lines)
    site.load("wind/turbines", ("t.csv", register))


def test_readings_are_judged_against_the_register(site):
    lines = [
        "sn-2,2024-01-01,2600,18",
        "T1,2024-01-01,-200,76",
        "T1,2024-01-02,2601,9",
        "T1,2019-12-31,1,9",
        "T9,2024-01-01,1,9",
    ]
    wind(site, scada="\n".join(lines))
    staged = "select turbine_id, farm_id, power_output_kw, wind_speed_ms from stg_scada order by 1"
    assert site.rows(staged) == [("T1", "DK-01", -200, None), ("T2", "DE-01", 2600, approx(9.26))]
    reasons = site.column("select reason from err_scada order by source_line")
    assert [word in reason for word, reason in zip(["75", "130%", "commissioned_on", "T9"], reasons, strict=True)] == [
        True
    ] * 4


def test_the_hour_that_autumn_repeats(site):
    site.write("pipeline.toml", BERLIN)
    stop = "T1,2024-10-27 02:40,2024-10-27 02:10,unscheduled,,\n"
    wind(
        site,
        scada="T2,2024-10-27 02:30,1,9\nT1,2024-10-27 02:30,2,9\nSN-2,2024-10-27 02:30,3,9\n",
        maintenance=stop * 2,
    )
    assert site.column("select hour(timestamp) from stg_scada order by power_output_kw") == [0, 0, 1]
    assert site.rows("select start_time, end_time from stg_maintenance") == [
        (datetime(2024, 10, 27, 0, 40), datetime(2024, 10, 27, 1, 10))
    ]


def test_end_stamps_follow_each_day_s_interval(site):
    site.write("pipeline.toml", '[[layouts]]\nfeed = "wind/scada"\nstamps = "end"\n')
    often = "".join(f"T1,2024-01-03T{n // 6:02}:{n % 6}0Z,5,9\n" for n in range(1, 100))
    wind(site, scada="".join(f"T1,2024-01-01T{hour:02}:00Z,{hour},9\n" for hour in range(1, 20)) + often)
    assert site.column("select min(timestamp) from stg_scada group by reading_date order by 1") == [
        datetime(2024, 1, d) for d in (1, 3)
    ]


def test_history_merges_an_instant_skips_no_change_and_keeps_its_keys(site):
    log = "T1,2024-03-01,blade,,LM 43,\nT1,2024-03-01,gearbox,,GB-2,\n"
    log += "T1,2024-04-01,blade,,LM 43,\nT1,2020-01-01,gearbox,,GB-0,\n"
    wind(site, component_changes=log)
    history = """select effective_from::date::varchar, effective_to::date::varchar,
        gearbox_model, blade_model, is_current
        from dim_turbine_configuration where turbine_id = 'T1' order by 1"""
    assert site.rows(history) == [
        ("2020-01-01", "2024-03-01", "GB-0", "LM 40", False),
        ("2024-03-01", "9999-12-31", "GB-2", "LM 43", True),
    ]
    keys = set(site.column("select configuration_key from dim_turbine_configuration"))
    site.load("wind/component-changes", ("b.csv", CHANGES + "T1,2022-01-01,software,,v2,\n"))
    assert keys < set(site.column("select configuration_key from dim_turbine_configuration"))


def test_days_run_to_the_farm_s_last_and_an_open_stop_with_them(site):
    register = REGISTER + "T3,,DK-01,1000,,,,\nT4,,DK-01,1000,Decommissioned,,,\n"
    readings = hourly("T1", "2024-01-01") + "T3,2024-01-03,600,9\n" + hourly("T4", "2024-01-01", 500)
    stops = "T1,2024-01-02 18:00,,unscheduled,,\nT1,2024-01-02 12:00,2024-01-02 20:00,unscheduled,,\n"
    stops += "T4,2099-01-01,,scheduled,,\n"
    wind(site, register, scada=readings, maintenance=stops)
    daily = """select turbine_id, energy_kwh, unscheduled_downtime_hours, data_coverage
        from fct_turbine_daily order by 1, reading_date"""
    assert site.rows(daily) == [
        ("T1", 24000, 0, 1),
        ("T1", 0, 12, 0),
        ("T1", 0, 24, 0),
        ("T3", 100, 0, 1 / 144),
        ("T4", 12000, 0, 1),
    ]
    [farm] = site.rows("select availability, capacity_factor from fct_farm_metrics")
    assert farm == approx((1 - 36 / 120, 36100 / (24 * 8000)))
    assert site.rows("from err_maintenance") == []


def test_a_stop_with_a_bad_or_backward_end_is_rejected(site):
    wind(
        site,
        maintenance="T1,2024-01-02,2024-01-01,scheduled,,\nT1,2024-01-03,9,scheduled,,\nT1,2099-01-01,,unscheduled,,\n",
    )
    assert site.column("select kept from err_maintenance") == [False] * 3


def test_turbines_with_as_many_readings_keep_their_own_intervals(site):
    site.drop("wind/turbines/t.csv", REGISTER + "T3,,DK-01,2000,,,,\n")
    half_hourly = "".join(f"T3,2024-01-01T{n // 2:02}:{n % 2 * 3}0Z,1000,9\n" for n in reversed(range(24)))
    site.load(
        "wind/scada", ("a.csv", SCADA + hourly("T1", "2024-01-01") + hourly("T2", "2024-01-01", 10) + half_hourly)
    )
    assert site.rows("select turbine_id, energy_kwh from fct_turbine_daily order by 1") == [
        ("T1", 24_000),
        ("T2", 240),
        ("T3", 12_000),
    ]


def test_a_week_of_one_reading_a_day_is_a_daily_summary(site):
    site.drop("wind/turbines/t.csv", REGISTER)
    site.load("wind/scada", ("a.csv", SCADA + "".join(f"T1,2024-01-0{day},1000,9\n" for day in range(1, 8))))
    assert site.column("select distinct energy_kwh from fct_turbine_daily") == [24_000]


def test_a_metric_that_no_reports_left_out_says_how_to_build_it(site):
    site.drop("wind/turbines/t.csv", REGISTER)
    site.load("wind/scada", ("a.csv", SCADA + hourly("T1", "2024-01-01")))
    with pytest.raises(UsageError, match="fct_turbine_losses has not been built yet"):
        site.ask("metrics", "wind", "lost_energy_kwh")


def test_a_later_log_may_give_a_stop_another_type(site):
    stop = "T1,2024-03-13 02:00,2024-03-13 08:00,{},,\n"
    wind(site, maintenance=stop.format("unscheduled"))
    site.load("wind/maintenance", ("b.csv", STOPS + stop.format("scheduled")))
    assert site.column("select maintenance_type from stg_maintenance") == ["scheduled"]
