"""One logistic regression over all the factors, so that each effect is adjusted for the others."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pipeline_assets.api import Row, Warehouse

Floats = NDArray[np.float64]

STEPS = {"temperature": (5, "per 5 °C"), "humidity": (10, "per 10 points"), "chemical_concentration": (1, "per g/L")}
GROUPS = ["operator_id", "time_of_day", "line_number", "fabric_type", "dye_formula"]
_VAST_ERROR = 5
_NEAR_ZERO = 1e-11
_LEAST_OUTCOMES = 30
_LEAST_OUTCOMES_PER_TERM = 5
_LEAST_BATCHES_IN_A_LEVEL = 30


@dataclass(frozen=True)
class _Term:
    values: Floats
    factor: str = ""
    """Empty for a term that is only adjusted for."""
    level: str = ""


def compute(warehouse: Warehouse, source: str = "int_batch_quality") -> Iterator[Row]:
    columns = ", ".join([*STEPS, *(f"{name}::varchar as {name}" for name in GROUPS)])
    batches = warehouse.frame(f"select not is_pass as failed, {columns} from {source} order by batch_id")
    usable = _without_one_sided_levels(batches)
    baselines = {name: (_levels(usable, name) or _levels(batches, name) or {"": 0}) for name in GROUPS}
    effects = _fit(usable)
    for name, (_, level) in STEPS.items():
        yield _row(name, level, None, batches[name].count(), effects.get((name, level)))
    for name in GROUPS:
        baseline = next(iter(baselines[name]))
        others = {level: count for level, count in _levels(batches, name).items() if level != baseline}
        for level, count in (others or _levels(batches, name)).items():
            yield _row(name, level, baseline if others else None, count, effects.get((name, level)))


def _row(factor: str, level: str, baseline: str | None, batches: int, effect: tuple[float, ...] | None) -> Row:
    row: Row = {"factor": factor, "level": level, "compared_with": baseline, "batch_count": batches}
    if effect is None:
        return row | {"verdict": "insufficient data"}
    ratio, low, high = effect
    verdict = "more failures" if low > 1 else "fewer failures" if high < 1 else "inconclusive"
    return row | {"odds_ratio": ratio, "ci_low": low, "ci_high": high, "verdict": verdict}


def _levels(batches: pl.DataFrame, name: str) -> dict[str, int]:
    """The commonest first."""
    return dict(batches[name].value_counts().sort("count", name, descending=[True, False]).iter_rows())


def _without_one_sided_levels(batches: pl.DataFrame) -> pl.DataFrame:
    """A level that always or never fails has no finite odds ratio, and a rare one no useful one."""
    is_telling = (pl.col("failed").n_unique() == 2) & (pl.len() >= _LEAST_BATCHES_IN_A_LEVEL)
    while (kept := batches.filter(is_telling.over(name) for name in GROUPS)).height < batches.height:
        batches = kept
    return batches


def _terms(batches: pl.DataFrame) -> list[_Term]:
    terms = [_Term(np.ones(batches.height))]
    for name, (step, level) in STEPS.items():
        centred = batches.select((pl.col(name) - pl.col(name).mean()).fill_null(0) / step).to_series()
        if batches[name].drop_nulls().n_unique() > 1:
            terms.append(_Term(centred.to_numpy(), name, level))
    for name in GROUPS:
        levels = list(_levels(batches, name))[1:]
        terms += [_Term((batches[name] == level).cast(float).to_numpy(), name, level) for level in levels]
    # A batch with a measurement missing stays in, at the mean and with a term of its own.
    for name in STEPS:
        if batches.filter(pl.col(name).is_null())["failed"].n_unique() == 2:
            terms.append(_Term(batches[name].is_null().cast(float).to_numpy()))
    return terms


def _fit(batches: pl.DataFrame) -> dict[tuple[str, str], tuple[float, ...]]:
    """The odds ratio and its interval for each term that the data can tell from the others."""
    failed = batches["failed"].to_numpy()
    outcomes = min(failed.sum(), (~failed).sum())
    if outcomes < _LEAST_OUTCOMES or outcomes < _LEAST_OUTCOMES_PER_TERM * len(terms := _terms(batches)):
        return {}
    from statsmodels.discrete.discrete_model import Logit

    design = np.column_stack([term.values for term in terms])
    products = design.T @ design
    ranks = [np.linalg.matrix_rank(products[:size, :size], rtol=_NEAR_ZERO) for size in range(1, len(terms) + 1)]
    independent = np.flatnonzero(np.diff([0, *ranks]))
    # An operator who works one line alone can't be told from it, whichever of the two is left in.
    is_identified = np.isclose(np.diag(np.linalg.pinv(products, rtol=_NEAR_ZERO) @ products), 1)
    with warnings.catch_warnings(action="ignore"):
        try:
            fit = Logit(failed, design[:, independent], check_rank=False).fit(disp=False)
            effects = np.exp(np.column_stack([fit.params, fit.conf_int(0.05)]))
        except np.linalg.LinAlgError:
            return {}
    # An effect that the data can't bound runs off with a vast error, and leaves the others as they are.
    return {
        (terms[at].factor, terms[at].level): tuple(effect.round(6))
        for at, effect, error in zip(independent, effects, fit.bse, strict=True)
        if is_identified[at] and error < _VAST_ERROR
    }
