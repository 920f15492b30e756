"""The tables that a run with reports adds, from files to figures."""

import json
from datetime import datetime, timedelta

import numpy as np
import pytest
from pytest import approx

from benchmarks.simulated_farm import simulated_farm
from pipeline_assets_tests.site import CHANGES, SCADA, STOPS

START = datetime(2024, 1, 1)
WEATHER = "turbine_id,timestamp,power_output_kw,yaw_direction,ambient_temp_c\n"
CAUSES = "lost_scheduled_kwh, lost_unscheduled_kwh, lost_unlogged_kwh, lost_derated_kwh"


def register(site, **farms):
    lines = [f"{turbine},{farm},2000\n" for farm, turbines in farms.items() for turbine in turbines.split()]
    site.drop("wind/turbines/t.csv", "turbine_id,farm_id,rated_power_kw\n" + "".join(lines))


def readings(turbine, days, kw=1000, wind=9, but=()):
    """Hourly. `but` maps a day and a range of hours to other values, or to None for no reading."""
    odd = {(day, hour): values for (day, hours), values in dict(but).items() for hour in hours}
    return "".join(
        f"{turbine},{START + timedelta(day, hours=hour)},{values}\n"
        for day in days
        for hour in range(24)
        if (values := odd.get((day, hour), f"{kw},{wind}"))
    )


def test_lost_energy_by_cause(site):
    register(site, A="T1 T2 T3 T4", B="SOLO", C="BLIND", D="N1 N2")
    odd = {
        (3, range(6)): "0,9",  # Two hours scheduled, of which one is also unscheduled, and three in no log.
        (4, range(2)): "400,9",  # Derated.
        (5, range(24)): None,  # Silent, through a logged stop of three hours.
        (6, range(24)): None,  # Silent, and that is all.
        (7, range(1)): "0,0",  # Standing, with a frozen anemometer.
    }
    days, calm = range(8), {(2, range(12)): "-5,2"}
    lines = readings("T1", days, 800, but=odd | calm) + "".join(readings(t, days, but=calm) for t in ("T2", "T3", "T4"))
    lines += readings("SOLO", days, but={(3, range(4)): "0,9", (4, range(4)): "0,28"})
    lines += readings("BLIND", days, wind="")
    lines += readings("N1", days, 2000, "", but={(3, range(2)): "1000,"}) + readings("N2", days, 2000, "")
    site.drop("wind/scada/a.csv", SCADA + lines)
    stops = "T1,2024-01-04 00:00,2024-01-04 02:00,scheduled,,\nT1,2024-01-04 01:00,2024-01-04 02:30,unscheduled,,\n"
    site.drop("wind/maintenance/a.csv", STOPS + stops + "T1,2024-01-06 10:00,2024-01-06 13:00,unscheduled,,\n")
    site.build("wind", reports=True)

    losses = f"select turbine_id, day(reading_date), {CAUSES} from fct_turbine_losses where lost_energy_kwh > 0"
    assert sorted(site.rows(losses)) == [
        ("N1", 4, 0, 0, 2000, 2000),
        ("SOLO", 4, 0, 0, 4000, 0),
        ("T1", 4, 800, 1600, 2400, 0),
        ("T1", 5, 0, 0, 800, 800),
        ("T1", 6, 0, 2400, 0, 0),
        ("T1", 8, 0, 0, 800, 0),
    ]
    unknown = "select turbine_id, count(*) from fct_turbine_losses where lost_energy_kwh is null group by 1 order by 1"
    assert site.rows(unknown) == [("BLIND", 8), ("T1", 1)]
    ranked = "select lost_energy_kwh::double, energy_availability, relative_output from fct_turbine_metrics"
    energy = site.value("select sum(energy_kwh) from fct_turbine_daily where turbine_id = 'T1'")
    assert site.rows(f"{ranked} where turbine_id = 'T1'") == [approx((8800, energy / (energy + 8800), 0.8))]
    assert site.rows(f"{ranked} where turbine_id = 'BLIND'") == [(None, None, None)]

    # Only farm A has a log, so the others neither have an availability nor dilute the fleet's.
    # T1 was down for 4.5 hours in the log and 3 outside it, and nothing tells of its silent day.
    known = 1 - (4.5 + 3) / ((4 * 8 - 1) * 24)
    assert site.column("select availability from fct_farm_metrics order by farm_id") == [approx(known), *[None] * 3]
    assert json.loads(site.ask("metrics", "wind", "availability", "--format", "json")) == [
        {"availability": approx(known)}
    ]


@pytest.mark.long
def test_no_reports_leaves_the_analysis_out_and_a_new_day_adds_one_day_to_it(site):
    register(site, A="T1 T2")
    site.load("wind/scada", ("a.csv", SCADA + readings("T1", range(30)) + readings("T2", range(30))))
    left_out = set(site.stale(reports=True))
    assert {"int_stopped_intervals", "int_turbine_comparisons", "fct_turbine_losses", "fct_power_curves"} < left_out
    assert left_out.isdisjoint(site.tables())

    site.build(reports=True)
    assert "unknown" in site.home.report("wind").read_text(encoding="utf-8")
    cold = "turbine_id,timestamp,power_output_kw,wind_speed_ms,ambient_temp_c\nT1,2024-01-31 00:00,1100,9,-20\n"
    site.drop("wind/scada/b.csv", cold)
    outcomes = site.build(reports=True)
    assert [outcomes[table].days_rebuilt for table in ("int_turbine_comparisons", "fct_turbine_losses")] == [1, 1]
    curve = """select wind_bin_ms, sum(reading_count), weighted_avg(mean_power_kw, reading_count)
        from fct_power_curves where turbine_id = 'T1' group by 1 order by 1"""
    assert site.rows(curve) == [(9, 720, 1000), (9.5, 1, 1100)]


def simulated(farm, power, yaw):
    """With no wind speed, and with yaw from -180."""
    return WEATHER + "".join(
        f"{name},{START + timedelta(hours=hour)},{2000 * power[hour, n]:.1f},{yaw[hour, n]:.1f},{air[n]:.1f}\n"
        for hour, air in enumerate(farm.temperature)
        for n, name in enumerate(farm.turbines)
    )


@pytest.mark.long
def test_upgrades_toggle_tests_and_yaw_jumps(site):
    farm = simulated_farm(7, days=100, change_day=50)
    day = np.arange(len(farm.seconds)) // 24
    power = np.nan_to_num(farm.power)
    power[day >= 50, 0] *= 1.08
    power[(day >= 20) & (day < 80) & (day % 2 == 0), 1] *= 0.92
    farm.yaw[day >= 85, 5] *= 1j
    register(site, A=" ".join(farm.turbines) + " IDLE")
    site.drop("wind/scada/a.csv", simulated(farm, power, np.angle(farm.yaw, deg=True)))
    log = [("T1", 50, "blade", "long"), ("T1", 50, "gearbox", "new"), ("IDLE", 50, "blade", "long")]
    log += [("T2", -9, "software", "loud"), *(("T2", n, "software", ["quiet", "loud"][n % 2]) for n in range(20, 80))]
    lines = "".join(f"{turbine},{START + timedelta(n)},{part},,{value},\n" for turbine, n, part, value in log)
    site.drop("wind/component-changes/a.csv", CHANGES + lines)
    site.build("wind", reports=True)

    verdicts = "select turbine_id, method, verdict, count(*) from fct_upgrade_impact group by all order by all"
    assert site.rows(verdicts) == [
        ("IDLE", "before and after", "insufficient data", 1),
        ("T1", "before and after", "improved", 2),
        ("T2", "before and after", "insufficient data", 1),
        ("T2", "toggle test", "part of a toggle test", 59),
        ("T2", "toggle test", "worse", 1),
    ]
    measured = """select distinct turbine_id, uplift_pct, reference_turbines, detectable_gain_pct, gain_mwh_per_year,
        ci_high_pct - uplift_pct from fct_upgrade_impact where uplift_pct is not null order by 1"""
    (_, gain, references, detectable, mwh, margin), toggled = site.rows(measured)
    assert (gain, toggled[1]) == approx((8, -8), abs=2) and references == "T3, T4, T5, T6"
    assert detectable == approx(1.5 * margin, rel=0.05)
    assert mwh == approx(gain / 100 * 2 * 8766 * np.nan_to_num(farm.power[:, 0]).mean(), rel=0.03)

    assert site.rows("from err_scada") == [] and site.value("select min(yaw_direction) from stg_scada") >= 0
    jumps = "select turbine_id, first_date::varchar, jump_deg from fct_yaw_offsets where jump_deg is not null"
    assert ("T6", "2024-03-26", approx(90, abs=2)) in site.rows(jumps)
    assert "The yaw of T6 jumped" in site.messages("no_recent_yaw_jump")[0]

    # A correction to nothing but yaw must not leave the earlier estimate standing.
    site.drop("wind/scada/a.csv", simulated(farm, power, np.zeros_like(power)))
    site.build(reports=True)
    assert site.rows(measured)[0][-1] > 1.5 * margin
