"""How far off the upgrade estimate is, and how often its interval holds the truth, on simulated farms.

python -m benchmarks.uplift_study
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from benchmarks.simulated_farm import simulated_farm
from pipeline_assets.businesses.wind.estimation.grid import Floats
from pipeline_assets.businesses.wind.estimation.uplift import Uplift, measure

FARMS = 300
HEADINGS = f"{'':22}trials  judged  mean error   bias  half-width  holds the truth  a 2% gain is found"


class Outcome(NamedTuple):
    found: Uplift
    truth_pct: float


def simulated_outcome(
    seed: int,
    upgrade: Callable[[Floats], Floats] = lambda power: power,
    days_before: int = 90,
    days_after: int = 90,
    references: int = 5,
    is_toggled: bool = False,
    has_weather: bool = True,
) -> Outcome:
    """`upgrade` gives the first turbine's power with the change, from its power without."""
    farm = simulated_farm(seed, days_before + days_after, days_before)
    if not has_weather:
        farm = replace(farm, yaw=np.zeros_like(farm.yaw), temperature=np.full_like(farm.temperature, np.nan))
    day = np.arange(len(farm.seconds)) // 24
    is_on = day % 2 == 1 if is_toggled else day >= days_before
    own = farm.power[:, 0]
    truth = 100 * (np.nansum(upgrade(own)) / np.nansum(own) - 1)
    own[is_on] = upgrade(own[is_on])
    return Outcome(measure(farm.take(day >= 0, farm.turbines[: references + 1]), is_on, 1 if is_toggled else 2), truth)


def summary(name: str, placebos: Sequence[Outcome], gains: Sequence[Outcome]) -> str:
    """A line under `HEADINGS`."""
    judged = [(u.uplift_pct, u.ci_low_pct, u.ci_high_pct) for u, _ in placebos if u.uplift_pct is not None]
    error, low, high = np.array(judged).T
    is_found = [round(found.ci_low_pct or 0, 1) > 0 for found, _ in gains]
    return (
        f"{name:22}{len(placebos):>6}{len(judged) / len(placebos):>8.0%}{np.abs(error).mean():>12.2f}"
        f"{error.mean():>+7.2f}{(high - low).mean() / 2:>12.2f}{((low <= 0) & (high >= 0)).mean():>17.0%}"
        f"{np.mean(is_found):>20.0%}"
    )


def main() -> None:
    cases: dict[str, dict[str, Any]] = {
        "90 days each way": {},
        "A year each way": {"days_before": 365, "days_after": 365},
        "21 days each way": {"days_before": 21, "days_after": 21},
        "Two references": {"references": 2},
        "Power alone": {"has_weather": False},
        "Toggled for 60 days": {"days_before": 30, "days_after": 30, "is_toggled": True},
    }
    seeds = range(1000, 1000 + FARMS)
    print(HEADINGS)
    for name, case in cases.items():
        placebos = [simulated_outcome(seed, **case) for seed in seeds]
        gains = [simulated_outcome(seed, lambda power: 1.02 * power, **case) for seed in seeds]
        print(summary(name, placebos, gains), flush=True)


if __name__ == "__main__":
    main()
