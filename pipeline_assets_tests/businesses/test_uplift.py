import numpy as np
import pytest

from benchmarks.uplift_study import simulated_result


@pytest.mark.parametrize("gain", [0, 0.03])
def test_the_gain_is_found_in_a_windier_season_with_an_honest_interval(gain):
    results = [simulated_result(seed, gain) for seed in range(40)]
    assert np.mean([abs(result.uplift_pct - 100 * gain) for result in results]) < 0.3
    assert np.mean([result.ci_low_pct <= 100 * gain <= result.ci_high_pct for result in results]) >= 0.8


def test_under_14_days_is_too_little():
    assert simulated_result(0, 0.03, days_after=13).uplift_pct is None
