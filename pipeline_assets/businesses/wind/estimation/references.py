"""Which neighbours a changed turbine is compared with, and in which slots."""

import numpy as np

from .grid import Flags, Floats, Integers, mean_of_known

_MOST_REFERENCES = 6
_LEAST_PRESENCE = 0.8  # Of the runner-up's. A reference that is often away costs the others their slots.
_LEVEL_EDGES = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97])
_SECTOR_DEG = 30
_LEAST_SLOTS_IN_A_BIN = 3


def running_normally(power: Floats) -> Flags:
    """A turbine that makes next to nothing while its farm produces has a fault that nobody logged."""
    level = mean_of_known(power)[:, None]
    return np.isfinite(power) & ~((level > 0.1) & (power < 0.2 * level))


def best_references(power: Floats, is_normal: Flags, is_on: Flags) -> Integers:
    """The columns that follow the first most closely. Each side is scored alone, so a gain can't sway the choice."""
    sides = [is_normal[:, 0] & side for side in (is_on, ~is_on)]
    presence = np.min([is_normal[side, 1:].sum(axis=0) / max(side.sum(), 1) for side in sides], axis=0)
    runner_up = np.sort(presence)[-2:].min(initial=1)
    present = 1 + np.flatnonzero((presence > 0) & (presence >= _LEAST_PRESENCE * runner_up))
    misfit = sum(_misfit(power[side, :1], power[side][:, present], is_normal[side][:, present]) for side in sides)
    return np.sort(present[np.argsort(misfit, kind="stable")[:_MOST_REFERENCES]])


def in_shared_weather(level: Floats, direction: Floats, is_on: Flags) -> Flags:
    """The slots whose strength and direction of wind were both seen with the change and without it."""
    sector = np.where(np.isnan(direction), 0, 1 + direction % 360 // _SECTOR_DEG).astype(int)
    is_shared = np.ones(len(level), bool)
    for bins in (np.searchsorted(_LEVEL_EDGES, level), sector):
        fewest = np.minimum(np.bincount(bins, is_on), np.bincount(bins, ~is_on))
        is_shared &= fewest[bins] >= _LEAST_SLOTS_IN_A_BIN
    return is_shared


def _misfit(own: Floats, others: Floats, is_usable: Flags) -> Floats:
    """The share of the turbine's squared power that a multiple of each other's leaves unexplained."""
    own, others = np.where(is_usable, own, 0), np.where(is_usable, others, 0)
    return np.asarray(1 - (own * others).sum(axis=0) ** 2 / ((own**2).sum(axis=0) * (others**2).sum(axis=0)))
