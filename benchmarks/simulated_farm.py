"""A wind farm with wakes, whose true gain is known."""

import numpy as np
from scipy.signal import lfilter

from pipeline_assets.businesses.wind.estimation.grid import HOUR, Floats, Grid

START = 1_704_067_200  # 1 January 2024
SPACING = 5  # Rotor diameters between turbines.
THRUST_DEFICIT = 0.5  # The share of its speed that the wind has lost just behind a rotor.


def simulated_farm(seed: int, days: int, change_day: int, turbines: int = 6) -> Grid:
    """Hourly, in rows of three. On the day of the change the wind picks up by 1 m/s and veers by 40°.

    Each turbine has its own site, gusts and north mark, a drift in output that lasts for months, gaps and unlogged
    stops. One north mark moves. Wakes reach further at night and in the cold.
    """
    random, hour = np.random.default_rng(seed), np.arange(24 * days)
    shape, is_after = (len(hour), turbines), hour >= 24 * change_day
    speed = 7 + is_after + 2.3 * _wandering(random, len(hour), 0.95)
    direction = 230 + 40 * is_after + 70 * _wandering(random, len(hour), 0.98)
    season = 2 * np.pi * (hour / 24 / 365 + random.random())
    temperature = 10 - 8 * np.cos(season) - 4 * np.cos(2 * np.pi * hour / 24) + 3 * _wandering(random, len(hour), 0.99)

    places = SPACING * (np.arange(turbines) // 3 + 1j * (np.arange(turbines) % 3))
    places += random.normal(0, 0.7, turbines) + 1j * random.normal(0, 0.7, turbines)
    sheltered = _wakes(places, direction, spreading=np.clip(0.05 + 0.0015 * temperature, 0.03, None))
    wind = speed[:, None] * random.uniform(0.97, 1.03, turbines) * (1 - sheltered) + random.normal(0, 0.25, shape)
    drift = np.repeat(0.005 * _wandering(random, (days, turbines), 0.99), 24, axis=0)
    power = np.minimum((wind**3 - 27) / 1701 * (1 + drift), 1)
    is_stopped = np.repeat(random.random((2 * days, turbines)) < 0.005, 12, axis=0)
    power[(power <= 0) | is_stopped | (random.random(shape) < 0.01)] = np.nan

    yaw = direction[:, None] + random.uniform(-30, 30, turbines) + random.normal(0, 4, shape)
    yaw[random.integers(len(hour)) :, random.integers(turbines)] += random.uniform(20, 340)
    names = [f"T{number}" for number in range(1, turbines + 1)]
    air = np.tile(temperature[:, None], turbines)
    return Grid(names, START + HOUR * hour, power, np.exp(1j * np.radians(yaw)), air)


def _wakes(places: np.ndarray, direction: Floats, spreading: Floats) -> Floats:
    """The share of the wind's speed that each turbine loses: Jensen's widening wakes, with soft edges."""
    to_others = (places - places[:, None]) * np.exp(-1j * np.radians(direction))[:, None, None]
    upwind, across = to_others.real, to_others.imag
    width = 1 + 2 * spreading[:, None, None] * np.maximum(upwind, 0)
    deficits = np.where(upwind > 0, THRUST_DEFICIT / width**2 * np.exp(-2 * (across / width) ** 2), 0)
    return np.sqrt((deficits**2).sum(axis=2))


def _wandering(random: np.random.Generator, shape: int | tuple[int, int], memory: float) -> Floats:
    """Series of unit variance that each remember their last value."""
    shocks = random.normal(size=shape)
    shocks[1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks, axis=0)
