"""A sheet's cells as text, as its user sees them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

import polars as pl
from python_calamine import CalamineSheet, CellError

from pipeline_assets.readers.limits import NO_RESULT
from pipeline_assets.readers.workbooks.markup import Markup, Place

_WHOLE_FROM = 1e15


@dataclass
class Grid:
    """Its rows are the sheet's own, from the first. Its columns start at the first that is filled."""

    rows: list[list[Any]]
    """Numbers, dates and so on as Python's; None for an empty cell."""
    sums: set[Place]
    """The cells whose formula sums up their own column."""
    formulas: set[Place]
    merges: list[tuple[Place, Place]]
    struck: set[Place]


class Shown(str):
    """A number as its format shows it."""

    __slots__ = ()


class Amount(Shown):
    """One with the currency or the side that its format gives it."""

    __slots__ = ()


NUMBERS = (int, float, Amount)


def read_grid(sheet: CalamineSheet, markup: Markup) -> Grid:
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    _mark_uncalculated(rows, markup)
    for (row, column), shown in markup.formats.items():
        if row < len(rows) and column < len(rows[row]) and type(value := rows[row][column]) in (int, float):
            rows[row][column] = _formatted(value, shown)
    merges = [merge for merge in markup.merges if merge[0][0] < len(rows) and merge[0][1] < len(rows[0])]
    for (top, left), (bottom, right) in merges:
        value, right = rows[top][left], min(right + 1, len(rows[top]))
        for cells in rows[top : bottom + 1]:
            cells[left:right] = [value] * (right - left)

    margin = sheet.start[1] if sheet.start else 0

    def moved(place: Place) -> Place:
        return place[0], place[1] - margin

    return Grid(
        [cells[margin:] for cells in rows] if margin else rows,
        set(map(moved, markup.sums)),
        set(map(moved, markup.formulas)),
        [(moved(first), moved(last)) for first, last in merges if first[1] >= margin],
        set(map(moved, markup.struck)),
    )


def as_text(value: Any) -> str | None:
    match value:
        case None | str():
            return value
        case bool():
            return str(value).upper()
        case float() if _WHOLE_FROM <= abs(value) < float("inf"):
            return f"{value:.0f}" if abs(value) < 2**53 else f"{value:.14E}"
        case float():
            # Spreadsheets keep 15 digits, and the rest is the noise of binary fractions.
            return format(Decimal(digits), "f") if "e" in (digits := f"{value:.15g}") else digits
        case timedelta():
            minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
            return f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case CellError():
            return value.value
        case _:
            return str(value)


def with_lost_digits_shown(texts: pl.Series, values: Sequence[Any]) -> pl.Series:
    """A spreadsheet keeps 15 digits of what is typed. If its longer numbers all end in zero, it has cut them."""
    long = [at for at in texts.str.contains(r"^\d{16}$").arg_true() if type(values[at]) in (int, float)]
    if not long or any(values[at] % 10 for at in long):
        return texts
    return texts.scatter(long, [f"{values[at]:.14E}" for at in long])


def as_texts(rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    return [[as_text(value) or "" for value in row] for row in rows]


def _mark_uncalculated(rows: list[list[Any]], markup: Markup) -> None:
    """A program that can't work formulas out leaves their results empty, or writes 0 for them all."""
    if not markup.formulas:
        return
    height, width = (max(place[axis] for place in markup.formulas) + 1 for axis in (0, 1))
    width = max(width, len(rows[0]) if rows else 0)
    rows += [[] for _ in range(height - len(rows))]
    for cells in rows:
        cells += [None] * (width - len(cells))
    results = defaultdict(list)
    for row, column in markup.formulas:
        value = None if (row, column) in markup.without_result else rows[row][column]
        results["none" if value is None else "zero" if value == 0 else "other"].append((row, column))
    zeros_are_blanks = markup.may_be_uncalculated and not results["other"]
    for row, column in results["none"] + results["zero"] * zeros_are_blanks:
        rows[row][column] = NO_RESULT


def _formatted(value: float, shown: str) -> Any:
    if shown == "%":
        return Shown(f"{as_text(value * 100.0)}%")
    if not shown.startswith("0"):
        return Amount(f"{as_text(value)}{shown}")
    if value < 0 or value % 1 or value >= _WHOLE_FROM or len(digits := str(int(value))) > shown.count("0"):
        return value
    padded = iter(digits.zfill(shown.count("0")))
    return Shown(re.sub("0", lambda _: next(padded), shown))
