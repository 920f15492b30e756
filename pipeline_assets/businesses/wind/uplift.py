"""What a turbine gained from a change, measured against unchanged neighbours at the same instants.

Power is always a share of rated power, and NaN where a turbine was silent or under maintenance.
No anemometer is used, so neither a windier season nor a shifted instrument reads as a gain.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

LEAST_DAYS = 14
_LEAST_HOURS_IN_A_BIN = 3
_MOST_REFERENCES = 8
_BIN_EDGES = np.array([0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97])
_BLOCK_DAYS = 3
_RESAMPLES = 400
_Z_90 = NormalDist().inv_cdf(0.95)


@dataclass(frozen=True)
class Uplift:
    days_before: int = 0
    days_after: int = 0
    reference_count: int = 0
    uplift_pct: float | None = None
    ci_low_pct: float | None = None
    ci_high_pct: float | None = None
    remark: str | None = None


@dataclass(frozen=True)
class Comparison:
    """Which instants can be compared, and with which of the candidates."""

    instants: NDArray[np.bool_]
    references: Integers


def comparable(day: Integers, changed: Floats, candidates: Floats) -> Comparison:
    """`day` counts from the day of the change, which is left out. `candidates` has a column per unchanged turbine."""
    everyone = np.column_stack([changed, candidates])
    is_there = ~np.isnan(everyone)
    level = np.nansum(everyone, axis=1, keepdims=True) / np.maximum(is_there.sum(axis=1, keepdims=True), 1)
    # A turbine that stands still, or nearly, while the farm produces has a fault that nobody logged.
    is_normal = is_there & ~((level > 0.1) & (everyone < 0.2 * level))
    usable = is_normal[:, 0] & (day != 0)
    sides = [usable & (day < 0), usable & (day > 0)]
    presence = np.min([is_normal[side, 1:].sum(axis=0) / max(side.sum(), 1) for side in sides], axis=0)
    best = np.argsort(-presence.round(2), kind="stable")[:_MOST_REFERENCES]
    references = best[presence[best] >= 0.8 * presence.max(initial=0)]
    return Comparison(usable & is_normal[:, 1:][:, references].all(axis=1), references)


def measure(day: Integers, changed: Floats, references: Floats, hours_per_reading: float) -> Uplift:
    """Takes comparable instants alone."""
    counts = len(np.unique(day[day < 0])), len(np.unique(day[day > 0])), references.shape[1]
    if min(counts[:2]) < LEAST_DAYS:
        return Uplift(*counts, remark=f"It needs {LEAST_DAYS} days of comparable readings on each side.")
    least_readings = _LEAST_HOURS_IN_A_BIN / hours_per_reading
    total = references.sum(axis=1)
    sums = _block_sums(day, changed, total / counts[2])
    uplift = _uplift(*(side.sum(axis=0) for side in sums), least_readings)
    if np.isnan(uplift):
        return Uplift(*counts, remark="The weather before and after had too little in common.")

    random = np.random.default_rng(0)
    resampled = (
        np.tensordot(random.multinomial(len(side), np.full(len(side), 1 / len(side)), _RESAMPLES), side, 1)
        for side in sums
    )
    draws = _uplift(*resampled, least_readings=1)
    blocks = min(map(len, sums))
    spread = float(np.nanstd(draws)) * (blocks / max(blocks - 1, 1)) ** 0.5
    # References differ among themselves for reasons that last longer than a block. So may the changed turbine.
    placebos = [
        _uplift(*(side.sum(axis=0) for side in _block_sums(day, one, (total - one) / (counts[2] - 1))), least_readings)
        for one in (references.T if counts[2] > 1 else ())
    ]
    spread = max(spread, *[float(np.sqrt(np.nanmean(np.square(placebos))))] * bool(np.isfinite(placebos).any()), 1e-6)
    low, high = uplift - _Z_90 * spread, uplift + _Z_90 * spread
    return Uplift(*counts, *(round(100 * float(share), 4) for share in (uplift, low, high)))


def _block_sums(day: Integers, turbine: Floats, reference: Floats) -> list[Floats]:
    """Before and after: for each block of days and bin of the references' power, readings and both powers' sums."""
    bins, sides = len(_BIN_EDGES), []
    for side in (day < 0, day > 0):
        side = side & (reference >= _BIN_EDGES[0])
        block = (np.abs(day[side]) - 1) // _BLOCK_DAYS
        cell = block * bins + np.searchsorted(_BIN_EDGES, reference[side], side="right") - 1
        size = (block.max(initial=0) + 1) * bins
        sums = np.stack([np.bincount(cell, weights, size) for weights in (None, turbine[side], reference[side])])
        by_block = sums.reshape(3, -1, bins).swapaxes(0, 1).astype(float)
        sides.append(by_block[by_block[:, 0].any(axis=1) | (size == bins)])
    return sides


def _uplift(before: Floats, after: Floats, least_readings: float) -> Floats:
    """Weights each bin alike on both sides, by its energy. NaN if the shared bins hold under half of that."""
    (count_before, own_before, reference_before), (count_after, own_after, reference_after) = (
        np.moveaxis(side, -2, 0) for side in (before, after)
    )
    is_shared = (count_before >= least_readings) & (count_after >= least_readings)
    energy = reference_before + reference_after
    with np.errstate(divide="ignore", invalid="ignore"):
        was = np.where(is_shared, energy * own_before / reference_before, 0).sum(axis=-1)
        now = np.where(is_shared, energy * own_after / reference_after, 0).sum(axis=-1)
        is_enough = (was > 0) & (2 * (energy * is_shared).sum(axis=-1) >= energy.sum(axis=-1))
        return np.where(is_enough, now / was - 1, np.nan)
