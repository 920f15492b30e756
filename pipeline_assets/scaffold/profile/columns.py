"""Telling what each column holds from its values alone."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import polars as pl

from pipeline_assets.readers.units import is_unit
from pipeline_assets.readers.values.cells import (
    DITTO,
    PLACEHOLDERS,
    SPREADSHEET_ERROR,
    per_distinct_value,
    tidy_measure,
    tidy_text,
    votes_of,
)
from pipeline_assets.readers.values.choices import parse_booleans
from pipeline_assets.readers.values.clocks import parse_durations, parse_times_of_day
from pipeline_assets.readers.values.evidence import Evidence, Votes
from pipeline_assets.readers.values.numbers import parse_numbers
from pipeline_assets.readers.values.times import COMPACT_DATE, ONLY_DATE_WORDS, UNIX_TIME, parse_times
from pipeline_assets.readers.values.zawgyi import in_unicode
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of

Kind = Literal["whole number", "number", "date", "time", "time of day", "duration", "flag", "list", "text", "empty"]
_ENOUGH = 0.7
_TRIAL_ROWS = 2_000
_MANY_ROWS = 100_000
_FIRST_ROWS = 200
_COMMONEST = 5
_BINS = 12
# Leading zeros, more digits than a float holds, and the look of a phone number all mark a code.
_CODE = r"^[+']?0\d+$|^\d{16,}$|^\+\d{9,}$"
_DASH = r"^\p{Sc} *-+$|^-+ *\p{Sc}$"
"""How the accounting format shows nothing."""
_IN_PAIRS = r"^'?\d\d-\d\d-\d\d$"
"""As a bank's sort code is written. Taken for a date, it would settle the order of the real ones."""
_PLAIN_FIGURE = r"^-?[0-9]+(?:\.[0-9]+)?$"
DATE_NAME = re.compile(r"(?i)(?:^|[\W_])(?:date|datum|fecha)\W*$|^date of")


@dataclass(frozen=True, eq=False)
class Examined:
    name: str
    kind: Kind
    cells: pl.Series
    """Its `text`, which in a long column is kept as categories."""
    typed: pl.Series | None = None
    votes: Votes = Votes()  # noqa: RUF009  It is a tuple.
    """What its values say of their date order or decimal mark."""
    unit: str = ""
    """What is written beside its numbers, such as % or kg."""
    currencies: tuple[str, ...] = ()
    has_sides: bool = False
    """Its numbers are marked DR or CR."""
    may_be_year_first: bool = False

    @property
    def text(self) -> pl.Series:
        return self.cells.cast(pl.String)

    @property
    def values(self) -> pl.Series:
        """Typed, and null where the text is empty or is not of the column's kind."""
        return self.text if self.typed is None else self.typed

    @property
    def is_number(self) -> bool:
        return self.kind in ("whole number", "number")

    @property
    def is_dated(self) -> bool:
        return self.kind in ("date", "time")

    @cached_property
    def some_texts(self) -> list[str]:
        """Each once."""
        return self.text.drop_nulls().unique().head(_FIRST_ROWS).to_list()

    def rows(self, which: pl.Series) -> "Examined":
        return replace(self, cells=self.cells[which], typed=None if self.typed is None else self.typed[which])


def examine(name: str, cells: pl.Series, is_native: pl.Series | None, usual_mark: str) -> Examined:
    column = _examined(name, cells.rechunk().cast(pl.String), is_native, usual_mark)
    return replace(column, cells=column.cells.cast(pl.Categorical)) if len(cells) > _MANY_ROWS else column


def _examined(name: str, cells: pl.Series, is_native: pl.Series | None, usual_mark: str) -> Examined:
    def tidied(distinct: pl.LazyFrame) -> pl.LazyFrame:
        cell = pl.col("text")
        is_blank = tidy_measure(cell).str.contains(_DASH).fill_null(True)
        return distinct.select(tidy_text(cell, PLACEHOLDERS), is_given=~is_blank)

    # Most columns of a wide or long file are plain figures, which need no tidying and can be few other things.
    if cells.count() == len(cells) > 0 and cells.str.contains(_PLAIN_FIGURE).all():
        text, trial = cells.alias("text"), cells.gather_every(max(1, len(cells) // _TRIAL_ROWS))
        may_be_dated = DATE_NAME.search(name) or len(text[0]) >= len("20250314")
        typed = (_dated(name, text, trial) if may_be_dated else None) or _numbers(
            name, text, trial, is_native, usual_mark
        )
        return typed or Examined(name, "text", text)
    text, is_given = per_distinct_value(cells, tidied)
    given = (is_given & ~text.str.contains(f"{SPREADSHEET_ERROR}|{DITTO}")).arg_true()
    trial = text[given.gather_every(max(1, len(given) // _TRIAL_ROWS))]
    if is_native is not None and (is_native & text.str.contains(r"^\[\s*\{")).any():
        return Examined(name, "list", text)
    if len(trial):
        measures = text.set(~is_given, None)
        typed = _dated(name, measures, trial) or _timed(name, measures, trial) or _flags(name, measures, trial)
        if typed := typed or _numbers(name, measures, trial, is_native, usual_mark):
            return typed
    if not is_given.any() and text.str.contains("-", literal=True).all():
        return Examined(name, "empty", text.clear(len(text)))
    return Examined(name, "text" if text.count() else "empty", in_unicode(text))


def _numbers(
    name: str, text: pl.Series, trial: pl.Series, is_native: pl.Series | None, usual_mark: str
) -> Examined | None:
    if trial.str.contains(_CODE).sum() > 0.02 * len(trial) and not is_about(name, Topic.MONEY):
        return None
    if (unit := "" if trial.str.contains(_PLAIN_FIGURE).all() else _unit_of_numbers(name, trial)) is None:
        return None
    parsed = parse_numbers(text, usual_mark, is_native, unit, negative="DR")
    votes = votes_of(parsed["needs"])
    if (mark := votes.winner(".", ",") or usual_mark) != usual_mark:
        parsed = parse_numbers(text, mark, is_native, unit, negative="DR")
    kind: Kind = "whole number" if (parsed["value"] % 1 == 0).all() else "number"
    currencies = tuple(parsed["currency"].drop_nulls().unique().sort()) if parsed["currency"].count() else ()
    return Examined(name, kind, text, parsed["value"], votes, unit, currencies, parsed["has_side"].any())


def _unit_of_numbers(name: str, trial: pl.Series) -> str | None:
    """What is written beside them, if anything. None if they are not mostly numbers."""
    if not _mostly(trial.str.contains(r"\d") & (trial.str.len_chars() < 40)):
        return None
    beside = trial.str.extract(r"\d ?(%|°?[^\W\d]{2,5}(?:/\w)?|°\w|[ghl])$").mode().sort()[0] or ""
    unit = beside if beside.upper() not in ("DR", "CR") and beside and is_unit(beside) else ""
    tried = (parse_numbers(trial, mark, unit=unit, negative="DR")["value"].is_not_null() for mark in ".,")
    fits = max(tried, key=lambda found: found.sum())
    is_money = is_about(name, Topic.MONEY) and 2 * fits.sum() >= len(fits)
    # Among 101 and 102, A7 is one more code, where "six" is a slip.
    are_codes = trial.filter(~fits).str.contains(r"^[A-Z]+-?\d+$|^\d+-?[A-Z]$|^\d+-\d+$").any()
    return unit if is_money or (_mostly(fits) and not are_codes) else None


def _dated(name: str, text: pl.Series, trial: pl.Series) -> Examined | None:
    lowered = trial.str.to_lowercase().str.replace(r"(\d ?(?:[ap]m )?)[a-z]{3,4}$|[年月日]| at ", "${1}")
    # A bank may write `pending` where the day of booking will stand.
    is_enough = _mostly if not is_about(name, Topic.BOOKING) else lambda fits: 2 * fits.sum() >= len(fits)
    if not is_enough(lowered.str.contains(r"\d") & lowered.str.replace_all("[月日]", "").str.contains(ONLY_DATE_WORDS)):
        return None
    if is_about(" ".join(words_of(name)[-1:]), Topic.CODE) and trial.str.contains(_IN_PAIRS).all():
        return None
    if _mostly(trial.str.contains(r"^\d+(?:[.,]\d+)?$")):
        # Bare digits are dates only under a date's name, or where every one of them spells a date.
        are_compact = trial.str.contains(COMPACT_DATE).all() and not is_about(name, Topic.CODE, Topic.MONEY)
        are_unix = trial.str.contains(UNIX_TIME).all() and is_about(name, Topic.MOMENT)
        if not (are_compact or are_unix or DATE_NAME.search(name)):
            return None
    tried = parse_times(trial, keeps_clock=True)
    is_dated = tried["value"].is_not_null() | (tried["needs"] == Evidence.OTHER.value)
    if not is_enough(is_dated & ~trial.str.contains(r"^\d\d?:")):
        return None
    parsed = parse_times(text, keeps_clock=True)
    votes = votes_of(parsed["needs"])
    is_month_first = votes.winner("day-first", "month-first") == "month-first"
    values = (parse_times(text, order="month-first", keeps_clock=True) if is_month_first else parsed)["value"]
    has_times = (values != values.dt.truncate("1d")).any()
    short = parsed["short_date"].drop_nulls()
    return Examined(
        name,
        "time" if has_times else "date",
        text,
        values if has_times else values.dt.date(),
        votes,
        may_be_year_first=(short // 100).n_unique() == 1 < (short % 100).n_unique(),
    )


def _timed(name: str, text: pl.Series, trial: pl.Series) -> Examined | None:
    if not _mostly(trial.str.contains(r"(?i)^-?\d+:\d\d|^\d\d? ?[ap]m$|^\d+ ?h ?\d+ ?m|^P\w*T\d")):
        return None
    clocks, lengths = parse_times_of_day(text)["value"], parse_durations(text)["value"]
    if lengths.count() > clocks.count() or (lengths.count() == clocks.count() and is_about(name, Topic.DURATION)):
        return Examined(name, "duration", text, lengths) if lengths.count() >= _ENOUGH * text.count() else None
    return Examined(name, "time of day", text, clocks) if clocks.count() >= _ENOUGH * text.count() else None


def _flags(name: str, text: pl.Series, trial: pl.Series) -> Examined | None:
    """A lone letter or digit could be a grade or a count, unless both Y and N are there."""
    words = {word.lower() for word in trial.unique().head(10)}
    if words != {"y", "n"} and min(map(len, words)) < 2:
        return None
    if parse_booleans(trial.head(1))["is_bad"].any():  # This spares a long column of other words.
        return None
    parsed = parse_booleans(text)
    return None if parsed["is_bad"].any() or words == {"no"} else Examined(name, "flag", text, parsed["value"])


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
