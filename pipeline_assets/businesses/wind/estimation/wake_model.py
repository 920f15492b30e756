"""A turbine's power from its references' power, the wind's direction, the time of day and the temperature.

It is a ridge regression on piecewise-linear terms. Power is a share of rated power, and `level` is the references'
mean. The change has a term at each level, so that a gain at rated power alone is weighed as fairly as one below it.
"""

from dataclasses import dataclass

import numpy as np

from .grid import DAY, Flags, Floats, Integers

_LEVEL_KNOTS = np.array([0, 0.05, 0.15, 0.3, 0.5, 0.7, 0.9, 1])
_SECTORS, _WIDE_SECTORS = 24, 12
_PENALTY = 0.1
_FREE = 30  # A term's scale is its prior size, so one this large is hardly penalised.
_OUTLIER_DEVIATIONS = 3
_MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True)
class Observations:
    """The slots in which the changed turbine and all of its references ran normally."""

    seconds: Integers
    is_on: Flags
    """Whether the change was in force."""
    own: Floats
    references: Floats
    direction: Floats
    """In degrees. Like the temperature, NaN where it is unknown."""
    temperature: Floats

    @property
    def level(self) -> Floats:
        return np.asarray(self.references.mean(axis=1))


@dataclass(frozen=True)
class Fit:
    """Each has a row for each slot, and a column for each turbine that was modelled."""

    baseline: Floats
    """What the turbine makes without the change."""
    effect: Floats
    """What the change adds to that, or would add."""
    residual: Floats
    inflation: float
    """The gain's variance, over what it would be had both sides seen the same weather."""


def fit(seen: Observations) -> Fit:
    """The first column is the changed turbine. The others are placebos: each reference against the rest."""
    level, count = seen.level, seen.references.shape[1]
    curve = _FREE * _hats(level, _LEVEL_KNOTS)
    step = seen.is_on[:, None] - seen.is_on.mean()
    contrasts = seen.references - level[:, None]
    shared = [curve * step, curve, *_conditions(seen)]
    # These weigh the references by how well each predicts. A placebo can't have them, as they hold its own power.
    private = 3 * np.column_stack([contrasts, contrasts.std(axis=1), np.median(contrasts, axis=1)])

    # Turbines differ most halfway up the power curve.
    noise = np.sqrt(0.02 + 0.2 * level + np.abs(level * (1 - level)))[:, None]
    noise /= noise.mean()
    design = np.hstack([*shared, private]) / noise
    gram = design.T @ design + _PENALTY * np.eye(design.shape[1])

    def fitted(excess: Floats, terms: int) -> tuple[Floats, Floats, Floats]:
        weights, residual = _huber(design[:, :terms], gram[:terms, :terms], excess / noise)
        effect = curve @ weights[: len(_LEVEL_KNOTS)]
        predicted = level[:, None] + design[:, :terms] @ weights * noise
        return predicted - effect * seen.is_on[:, None], effect, residual * noise

    fits = [fitted((seen.own - level)[:, None], len(gram))]
    if count > 1:
        fits.append(fitted(contrasts * count / (count - 1), len(gram) - private.shape[1]))
    baseline, effect, residual = (np.hstack(parts) for parts in zip(*fits, strict=True))

    # The gain is a sum of the first weights, so the Gram matrix gives its variance.
    to_gain = np.pad(curve.sum(axis=0), (0, len(gram) - len(_LEVEL_KNOTS)))
    if_balanced = (noise**2).sum() / seen.is_on.var()
    return Fit(baseline, effect, residual, float(to_gain @ np.linalg.solve(gram, to_gain) / if_balanced))


def _conditions(seen: Observations) -> list[Floats]:
    """Terms for wakes and terrain. They fade at rated power, where a slower wind costs nothing."""
    level = np.minimum(seen.level, 1)[:, None]
    below_rated, in_light_wind = level * (1 - level**2), np.sqrt(level) * (1 - level) ** 2
    # Wakes last longer in the still air of a night, or of a cold day.
    clock = 2 * np.pi * (seen.seconds % DAY) / DAY
    air = [np.cos(clock), np.sin(clock)]
    if (is_known := np.isfinite(seen.temperature)).any():
        air.append(np.nan_to_num(seen.temperature - seen.temperature[is_known].mean()) / 8)
    stability = np.column_stack(air) * below_rated
    if np.isnan(seen.direction).all():
        return [2 * stability]
    sectors, wide_sectors = (_compass_hats(seen.direction, count) for count in (_SECTORS, _WIDE_SECTORS))
    by_sector = [wide_sectors * term[:, None] / 2 for term in stability.T]
    return [2 * stability, sectors * below_rated, sectors * in_light_wind / 2, *by_sector]


def _huber(design: Floats, gram: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Weights and residuals. Outliers, such as hours of icing, are clipped, so one Gram matrix serves each round."""
    weights = np.linalg.solve(gram, design.T @ targets).astype(float)
    predicted = design @ weights
    limit = _OUTLIER_DEVIATIONS * _MAD_TO_DEVIATION * np.median(np.abs(targets - predicted), axis=0)
    for _ in range(2):
        weights = np.linalg.solve(gram, design.T @ np.clip(targets, predicted - limit, predicted + limit)).astype(float)
        predicted = design @ weights
    return weights, np.clip(targets - predicted, -limit, limit)


def _hats(values: Floats, knots: Floats) -> Floats:
    """A column for each knot, which is 1 there and falls to 0 at the knots beside it."""
    return np.column_stack([np.interp(values, knots, peak) for peak in np.eye(len(knots))])


def _compass_hats(degrees: Floats, count: int) -> Floats:
    """The same around a circle. A row with no direction is all zeros."""
    hats, rows = np.zeros((len(degrees), count)), np.flatnonzero(np.isfinite(degrees))
    sector, share = np.divmod(degrees[rows] * count / 360, 1)
    hats[rows, sector.astype(int) % count] = 1 - share
    hats[rows, (sector.astype(int) + 1) % count] = share
    return hats
