"""How far off the upgrade estimate is, and how often its interval holds the truth, on simulated farms.

python -m benchmarks.uplift_study
"""

import numpy as np

from pipeline_assets.businesses.wind.uplift import Uplift, comparable, measure

FARMS = 300


def _wandering(random: np.random.Generator, shape: tuple[int, int], memory: float) -> np.ndarray:
    """Columns of unit variance that each remember their last value."""
    values = random.normal(size=shape)
    for step in range(1, shape[0]):
        values[step] = memory * values[step - 1] + (1 - memory**2) ** 0.5 * values[step]
    return values


def simulated_result(seed: int, gain: float, days_after: int = 90) -> Uplift:
    """Hourly, for 4 to 9 turbines on unequal sites. The wind picks up by 1 m/s at the change.

    Each turbine also has its own gusts, a drift in output that lasts for weeks, gaps and unlogged stops.
    """
    random = np.random.default_rng(seed)
    day = np.repeat(np.arange(-90, days_after + 1), 24)
    shape = len(day), int(random.integers(4, 10))
    weather = 7 + (day > 0)[:, None] + 2.3 * _wandering(random, (len(day), 1), 0.95)
    wind = weather * random.uniform(0.97, 1.03, shape[1]) + random.normal(0, 0.15, shape)
    drift = np.repeat(0.003 * _wandering(random, (len(day) // 24, shape[1]), 0.9), 24, axis=0)
    power = np.clip((wind**3 - 27) / 1701, 0, 1) * (1 + drift)
    power[:, 0] *= 1 + gain * (day > 0)
    power[random.random(shape) < 0.01] = np.nan
    power[np.repeat(random.random((len(day) // 12, shape[1])) < 0.005, 12, axis=0)] = 0

    found = comparable(day, power[:, 0], power[:, 1:])
    usable = power[found.instants]
    return measure(day[found.instants], usable[:, 0], usable[:, 1:][:, found.references], hours_per_reading=1)


def main() -> None:
    print("true gain  mean error  mean bias  interval holds  improved  worse")
    for number, gain in enumerate((0, 0.01, 0.04)):
        results = [simulated_result(seed, gain) for seed in range(1000 + number * FARMS, 1000 + (number + 1) * FARMS)]
        estimate, low, high = np.array([(r.uplift_pct, r.ci_low_pct, r.ci_high_pct) for r in results], float).T
        error, holds = estimate - 100 * gain, (low <= 100 * gain) & (100 * gain <= high)
        print(
            f"{gain:>9.0%}{np.abs(error).mean():>12.2f}{error.mean():>+11.2f}{holds.mean():>16.0%}"
            f"{(low > 0).mean():>10.0%}{(high < 0).mean():>7.0%}"
        )


if __name__ == "__main__":
    main()
