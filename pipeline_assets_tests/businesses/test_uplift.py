from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from benchmarks.simulated_farm import simulated_farm
from benchmarks.uplift_study import simulated_outcome
from pipeline_assets.businesses.wind.estimation.northing import northed_yaw, yaw_offsets
from pipeline_assets.businesses.wind.estimation.uplift import measure

IS_AFTER = np.arange(120 * 24) >= 60 * 24


def width(uplift):
    return uplift.ci_high_pct - uplift.ci_low_pct


def test_wakes_and_a_windier_season_are_not_taken_for_a_gain():
    results = [simulated_outcome(seed).found for seed in range(30)]
    assert np.mean([abs(result.uplift_pct) for result in results]) < 0.8
    assert np.mean([result.ci_low_pct <= 0 <= result.ci_high_pct for result in results]) >= 0.8
    assert np.mean([width(result) for result in results]) < 4.5


@pytest.mark.parametrize(
    "upgrade",
    [
        lambda power: 1.04 * power,
        lambda power: np.minimum(1.04 * power, 1),
        lambda power: np.where(power > 0.8, 1.1 * power, power),
        lambda power: np.minimum(power, 0.8),
    ],
    ids=["throughout", "below rated", "near rated alone", "a cap"],
)
def test_a_gain_is_a_share_of_energy_wherever_on_the_curve_it_lies(upgrade):
    found, truth = simulated_outcome(1, upgrade)
    assert abs(truth) > 1.5
    assert found.uplift_pct - simulated_outcome(1).found.uplift_pct == approx(truth, rel=0.15)


@pytest.mark.parametrize("less", [{"references": 2}, {"days_after": 21}, {"has_weather": False}], ids=str)
def test_less_evidence_widens_the_interval(less):
    widths = [[width(simulated_outcome(seed, **case).found) for seed in range(12)] for case in ({}, less)]
    assert np.mean(widths[1]) > np.mean(widths[0])


def test_too_little_evidence_gives_a_reason_and_no_estimate():
    early, alone = simulated_outcome(0, days_after=13).found, simulated_outcome(0, references=1).found
    assert (early.uplift_pct, early.days_after) == (None, 13) and "14 days" in early.remark
    assert (alone.uplift_pct, alone.reference_ids) == (None, ("T2",)) and "2 unchanged turbines" in alone.remark
    farm = simulated_farm(0, 120, 60)
    power = np.where(IS_AFTER[:, None], 0.7 + 0.3 * farm.power, 0.3 * farm.power)
    assert "too little in common" in measure(replace(farm, power=power), IS_AFTER).remark


def test_a_toggle_test_needs_only_one_reference():
    found, truth = simulated_outcome(0, lambda power: 1.06 * power, references=1, is_toggled=True)
    assert 0 < found.ci_low_pct < truth < found.ci_high_pct


def test_references_that_follow_badly_or_are_often_away_are_left_out():
    farm = simulated_farm(3, 120, 60, turbines=9)
    farm.power[:, 1] = np.roll(farm.power[:, 1], 6)
    farm.power[::2, 3] = np.nan
    assert measure(farm, IS_AFTER).reference_ids == ("T3", "T5", "T6", "T7", "T8", "T9")


def test_a_reference_that_changed_unlogged_widens_the_interval():
    farm = simulated_farm(4, 120, 60)
    before = measure(farm, IS_AFTER)
    farm.power[IS_AFTER, 1] *= 0.85
    after = measure(farm, IS_AFTER)
    assert width(after) > 2 * width(before) and after.ci_low_pct < 0 < after.ci_high_pct


def test_yaw_is_turned_to_one_north_before_and_after_a_reset():
    farm = simulated_farm(5, 120, 60)
    farm.yaw[IS_AFTER, 1] *= np.exp(1j * np.radians(120))
    yaw = northed_yaw(farm)
    for side in (IS_AFTER, ~IS_AFTER):
        assert np.angle((yaw[side] * yaw[side, :1].conj()).sum(axis=0), deg=True) == approx(0, abs=1)


def test_yaw_offsets_follow_a_jump_and_its_repair_but_not_one_wild_day():
    random = np.random.default_rng(0)
    truth = np.tile([0.0, 0, 0, -20, 175], (90, 1))
    truth[30:50, 4] = -160
    degrees = random.uniform(0, 360, (90, 1)) + truth + random.normal(0, 2, truth.shape)
    degrees[60, 3] += 120
    assert yaw_offsets(np.exp(1j * np.radians(degrees))) == approx(truth, abs=3)
