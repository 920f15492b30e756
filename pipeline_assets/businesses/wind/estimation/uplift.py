"""What a turbine gained from a change, measured against unchanged neighbours at the same times.

No anemometer is used, so neither a windier season nor a shifted instrument reads as a gain.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from pipeline_assets.api import counted

from .drift import step_in
from .grid import DAY, Flags, Floats, Grid, Integers, mean_of_known
from .northing import northed_yaw
from .references import best_references, in_shared_weather, running_normally
from .trials import LEAST_DAYS
from .wake_model import Observations, fit

_CONFIDENCE, _POWER = 0.9, 0.8
_LEAST_KNOWN = 0.8  # The share of each side's slots that must have a direction or a temperature, for it to be used.
_LEAST_ERROR = 1e-4
_TOO_FEW_DAYS = f"It needs {LEAST_DAYS} days of comparable readings on each side."


@dataclass(frozen=True)
class Uplift:
    days_before: int = 0
    days_after: int = 0
    reference_ids: tuple[str, ...] = ()
    uplift_pct: float | None = None
    ci_low_pct: float | None = None
    ci_high_pct: float | None = None
    detectable_gain_pct: float | None = None
    remark: str | None = None


def measure(grid: Grid, is_on: Flags, least_references: int = 2) -> Uplift:
    """The grid's first turbine was changed, and the others were not. `is_on` says in which slots the change held."""
    is_normal = running_normally(grid.power)
    alone = Uplift(*_days_on_each_side(grid.seconds[is_normal[:, 0]], is_on[is_normal[:, 0]]))
    if min(alone.days_before, alone.days_after) < LEAST_DAYS:
        return replace(alone, remark=_TOO_FEW_DAYS)
    references = best_references(grid.power, is_normal, is_on)
    names = tuple(grid.turbines[column] for column in references)
    if len(names) < least_references:
        needed = counted(least_references, "unchanged turbine")
        return replace(alone, reference_ids=names, remark=f"It needs {needed} of its farm, and has {len(names)}.")

    usable = np.all(is_normal[:, [0, *references]], axis=1)
    grid, is_on = grid.take(usable, [grid.turbines[0], *names]), is_on[usable]
    evidence = Uplift(*_days_on_each_side(grid.seconds, is_on), names)
    if min(evidence.days_before, evidence.days_after) < LEAST_DAYS:
        return replace(evidence, remark=_TOO_FEW_DAYS)

    seen = _observations(grid, is_on)
    shared = in_shared_weather(seen.level, seen.direction, is_on)
    kept = Observations(**{name: values[shared] for name, values in vars(seen).items()})
    days_kept = min(_days_on_each_side(kept.seconds, kept.is_on))
    if 2 * kept.level.sum() < seen.level.sum() or 2 * days_kept <= LEAST_DAYS:
        return replace(evidence, remark="The weather before and after had too little in common.")

    from scipy.special import stdtrit  # A run that measures nothing need not load it.

    gain, error, freedom = _estimate(kept)
    margin, further = error * stdtrit(freedom, [(1 + _CONFIDENCE) / 2, _POWER])
    return replace(
        evidence,
        uplift_pct=_percent(gain),
        ci_low_pct=_percent(gain - margin),
        ci_high_pct=_percent(gain + margin),
        detectable_gain_pct=_percent(margin + further),
    )


def _observations(grid: Grid, is_on: Flags) -> Observations:
    """The weather is read from the references alone, since the change may have touched the turbine's own sensors."""

    def if_known(values: Floats) -> Floats:
        is_known = min(np.isfinite(values[side]).mean() for side in (is_on, ~is_on)) >= _LEAST_KNOWN
        return values if is_known else np.full_like(values, np.nan)

    heading = northed_yaw(grid)[:, 1:].sum(axis=1)
    direction = np.where(heading != 0, np.angle(heading, deg=True), np.nan)
    temperature = mean_of_known(grid.temperature[:, 1:])
    return Observations(
        grid.seconds, is_on, grid.power[:, 0], grid.power[:, 1:], if_known(direction), if_known(temperature)
    )


def _estimate(seen: Observations) -> tuple[float, float, int]:
    """The gain as a share of energy, its standard error, and that one's degrees of freedom."""
    model = fit(seen)
    # Weeks count from the first slot with the change. A week of a toggle test gives two blocks, one of each state.
    week = (seen.seconds // DAY - seen.seconds[seen.is_on][0] // DAY) // 7
    blocks, block = np.unique(2 * week + seen.is_on, return_inverse=True)
    is_on = blocks % 2 == 1
    energy = np.bincount(block, seen.level).astype(float)
    residual = np.column_stack([np.bincount(block, column) for column in model.residual.T])
    baseline = model.baseline.sum(axis=0)
    # Each block's output over what was expected without the change, had the change the same effect in every block.
    series = residual / np.outer(energy / energy.sum(), baseline) + np.outer(is_on, model.effect.sum(axis=0) / baseline)
    steps, variances = step_in(series, blocks // 2, is_on, energy)
    variances *= max(model.inflation, 1)
    error = math.sqrt(variances[0] * _excess_variance(steps[1:] ** 2 / variances[1:]))
    return float(steps[0]), max(error, _LEAST_ERROR), len(blocks) - 2


def _excess_variance(placebo_scores: Floats) -> float:
    """The references were not changed, so their squared steps, over their variances, should average 1.

    Where they come out larger, the variances are too small on this farm. A few placebos tell that only roughly, so
    one of them is counted as 1: they add up to zero, and the last has nothing of its own to say.
    """
    count = len(placebo_scores)
    return max(1, (1 + (count - 1) * placebo_scores.mean()) / count) if count else 1


def _days_on_each_side(seconds: Integers, is_on: Flags) -> tuple[int, int]:
    return len(np.unique(seconds[~is_on] // DAY)), len(np.unique(seconds[is_on] // DAY))


def _percent(share: float) -> float:
    return round(100 * float(share), 3)
