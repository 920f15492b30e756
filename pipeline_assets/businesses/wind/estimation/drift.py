"""The step in a weekly series that also drifts, by generalised least squares.

An unchanged turbine wanders against its neighbours for months, as blades get dirty and vanes go out of true. More
weeks don't average that away, so an interval that took weeks as independent would be far too narrow.
"""

import numpy as np

from .grid import Flags, Floats

_MEMORY_WEEKS = 26
_WEEKS_A_YEAR = 365.25 / 7
_SEASONAL_SHARE = 0.25
_DRIFT_RATIOS = np.geomspace(0.05, 5, 7)  # The variance of the drift, over that of a week's own noise.


def step_in(series: Floats, week: Floats, is_on: Flags, energy: Floats) -> tuple[Floats, Floats]:
    """The step in each column, and its variance. A week with more energy is less noisy.

    Weeks near the change count most, and so do those that have the same season on its other side. How much of the
    scatter is drift is not known, so each ratio gives a result, and these are averaged by their restricted likelihood.
    """
    apart = np.abs(week[:, None] - week)
    drift = np.exp(-apart / _MEMORY_WEEKS) + _SEASONAL_SHARE * np.cos(2 * np.pi * apart / _WEEKS_A_YEAR)
    # On these axes the errors are independent at any ratio, so one decomposition serves them all.
    precision = np.sqrt(energy / energy.mean())
    spectrum, axes = np.linalg.eigh(drift * np.outer(precision, precision))
    rotation = axes.T * precision
    design, values = rotation @ np.column_stack([np.ones(len(week)), is_on]), rotation @ series
    freedom = len(week) - 2

    results = []
    for ratio in _DRIFT_RATIOS:
        weight = 1 / (1 + ratio * spectrum)
        covariance = np.linalg.inv(design.T * weight @ design)
        coefficients = covariance @ (design.T * weight) @ values
        scale = np.maximum(weight @ (values - design @ coefficients) ** 2 / freedom, np.finfo(float).tiny)
        fitness = np.log(weight).sum() + np.linalg.slogdet(covariance).logabsdet - freedom * np.log(scale)
        results.append((fitness / 2, coefficients[1], scale * covariance[1, 1]))
    log_likelihood, steps, variances = np.swapaxes(results, 0, 1)

    belief = np.exp(log_likelihood - log_likelihood.max(axis=0))
    step = np.average(steps, axis=0, weights=belief)
    return step, np.average(variances + (steps - step) ** 2, axis=0, weights=belief)
