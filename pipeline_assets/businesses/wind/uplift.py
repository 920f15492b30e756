"""What a turbine gained from a change, measured against unchanged neighbours at the same instants.

Power is always a share of rated power, and NaN where a turbine was silent or under maintenance.
No anemometer is used, so neither a windier season nor a shifted instrument reads as a gain.
"""

import math
from dataclasses import dataclass, replace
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
_LEAST_SPREAD = 1e-5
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
    count = references.shape[1]
    evidence = Uplift(len(np.unique(day[day < 0])), len(np.unique(day[day > 0])), count)
    if min(evidence.days_before, evidence.days_after) < LEAST_DAYS:
        return replace(evidence, remark=f"It needs {LEAST_DAYS} days of comparable readings on each side.")

    def against(turbine: Floats, reference: Floats) -> float:
        before, after = _block_sums(day, turbine, reference)
        return float(_uplift(before.sum(axis=0), after.sum(axis=0), _LEAST_HOURS_IN_A_BIN / hours_per_reading))

    total = references.sum(axis=1)
    uplift = against(changed, total / count)
    if math.isnan(uplift):
        return replace(evidence, remark="The weather before and after had too little in common.")

    spread = _bootstrap_spread(*_block_sums(day, changed, total / count))
    # References differ among themselves for reasons that outlast a block. So may the changed turbine.
    placebos = [against(one, (total - one) / (count - 1)) for one in references.T] if count > 1 else []
    if squares := [placebo**2 for placebo in placebos if not math.isnan(placebo)]:
        # Few placebos tell their own spread only roughly: this is the first-order step from normal to Student's t.
        widening = 1 + (_Z_90**2 + 1) / (4 * len(squares))
        spread = max(spread, widening * math.sqrt(sum(squares) / len(squares)))
    margin = _Z_90 * max(spread, _LEAST_SPREAD)
    estimate, low, high = (round(100 * share, 4) for share in (uplift, uplift - margin, uplift + margin))
    return replace(evidence, uplift_pct=estimate, ci_low_pct=low, ci_high_pct=high)


def _bootstrap_spread(before: Floats, after: Floats) -> float:
    """The uplift's standard deviation when whole blocks of days are drawn again."""
    random = np.random.default_rng(0)

    def resampled(blocks: Floats) -> Floats:
        draws = random.multinomial(len(blocks), np.full(len(blocks), 1 / len(blocks)), _RESAMPLES)
        return np.tensordot(draws, blocks, 1).astype(np.float64)

    fewest = min(len(before), len(after))
    return float(np.nanstd(_uplift(resampled(before), resampled(after), 1))) * math.sqrt(fewest / max(fewest - 1, 1))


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
