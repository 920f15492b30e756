"""Telling what each column holds from its values alone."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import polars as pl

from pipeline_assets.readers.values.cells import per_distinct_value, tidy_text, votes_of
from pipeline_assets.readers.values.evidence import Evidence
from pipeline_assets.readers.values.numbers import parse_numbers
from pipeline_assets.readers.values.times import ONLY_DATE_WORDS, parse_times

Kind = Literal["whole number", "number", "date", "time", "text", "empty"]
_ENOUGH = 0.7
_NO_NUMBER = r"[A-DF-Za-df-z:/]|[0-9]-"
"""Telling by a pattern what a column can't be spares the slower parse."""
_TRIAL_ROWS = 2_000
_COMMONEST = 5
_BINS = 12


@dataclass(frozen=True, eq=False)
class Examined:
    name: str
    kind: Kind
    text: pl.Series
    values: pl.Series
    """Typed, and null where the text is empty or is not of the column's kind."""
    is_ambiguous: bool = False
    """Nothing in it settles its date order or its decimal mark, and that matters."""
    unit: str = ""
    """A currency or percent sign that its numbers are written with."""

    @property
    def is_number(self) -> bool:
        return self.kind in ("whole number", "number")

    @property
    def is_dated(self) -> bool:
        return self.kind in ("date", "time")

    def rows(self, which: pl.Series) -> "Examined":
        return replace(self, text=self.text.gather(which), values=self.values.gather(which))


def examine(name: str, cells: pl.Series, is_native: pl.Series | None, usual_mark: str) -> Examined:
    text = per_distinct_value(cells, lambda distinct: distinct.select(tidy_text(pl.col("text"))))["text"]
    trial = text.drop_nulls().gather_every(max(1, text.count() // _TRIAL_ROWS))
    if trial.is_empty():
        return Examined(name, "empty", text, text)

    unit = trial.str.extract(r"(^[A-Z]{0,2}\p{Sc}|\p{Sc}$|%$)").mode().sort()[0] or ""
    if _are_numbers(trial, usual_mark, unit):
        parsed = parse_numbers(text, usual_mark, is_native, unit)
        if (mark := votes_of(parsed["needs"]).winner(".", ",") or usual_mark) != usual_mark:
            parsed = parse_numbers(text, mark, is_native, unit)
        is_whole = (parsed["value"] % 1 == 0).all()
        return Examined(
            name, "whole number" if is_whole else "number", text, parsed["value"], _is_ambiguous(parsed), unit
        )

    if _are_times(trial):
        parsed = parse_times(text)
        is_month_first = votes_of(parsed["needs"]).winner("day-first", "month-first") == "month-first"
        values = (parse_times(text, order="month-first") if is_month_first else parsed)["value"]
        has_times = (values != values.dt.truncate("1d")).any()
        return Examined(
            name,
            "time" if has_times else "date",
            text,
            values if has_times else values.dt.date(),
            _is_ambiguous(parsed),
        )
    return Examined(name, "text", text, text)


def _are_numbers(trial: pl.Series, usual_mark: str, unit: str) -> bool:
    # Leading zeros, and more digits than a float holds, mark a code.
    is_code = trial.str.contains(r"^0\d+$|^\d{16,}$").sum() > 0.02 * len(trial)
    if is_code or not (unit or _mostly(~trial.str.contains(_NO_NUMBER))):
        return False
    marks = sorted(".,", key=lambda mark: mark != usual_mark)
    return any(_mostly(parse_numbers(trial, mark, unit=unit)["value"].is_not_null()) for mark in marks)


def _are_times(trial: pl.Series) -> bool:
    if not _mostly(trial.str.contains("[0-9]") & trial.str.to_lowercase().str.contains(ONLY_DATE_WORDS)):
        return False
    tried = parse_times(trial)
    return _mostly(tried["value"].is_not_null() | (tried["needs"] == Evidence.OTHER.value))


def _mostly(fits: pl.Series) -> bool:
    return fits.sum() >= _ENOUGH * len(fits)


def summary(column: Examined) -> dict[str, Any]:
    counts = column.text.drop_nulls().rename("value").value_counts()
    facts: dict[str, Any] = {
        "type": column.kind,
        "nulls": column.text.null_count(),
        "distinct": counts.height,
        "commonest": counts.top_k(_COMMONEST, by=["count", "value"], reverse=[False, True])
        .sort("count", "value", descending=[True, False])
        .to_dicts(),
    }
    values = column.values.drop_nulls()
    if (column.is_number or column.is_dated) and len(values):
        facts |= {"min": values.min(), "max": values.max(), "histogram": _histogram(values.to_physical().cast(float))}
        facts |= {"mean": values.mean()} if column.is_number else {}
    return facts


def _histogram(values: pl.Series) -> list[int]:
    """Counts in equal steps from the least value to the greatest."""
    value = pl.col("value")
    step = ((value - value.min()) / (value.max() - value.min()) * _BINS).fill_nan(0).floor().clip(0, _BINS - 1)
    counts = dict(values.to_frame("value").select(step.cast(pl.Int8)).to_series().value_counts().iter_rows())
    return [counts.get(position, 0) for position in range(_BINS)]


def _is_ambiguous(parsed: pl.DataFrame) -> bool:
    votes = votes_of(parsed["needs"])
    return any(votes) and votes.usual == votes.other
