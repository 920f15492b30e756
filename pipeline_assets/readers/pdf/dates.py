"""Dates as statements print them, and the year of those that have none."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from itertools import product

import polars as pl

from pipeline_assets.months import MONTH, month_start
from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets.readers.values.times import parse_times

_DAY, _NAME, _YEAR = r"(?:[12]\d|3[01]|0?[1-9])", rf"(?:{MONTH})(?![^\W\d])\.?", r"(?:19|20)?\d\d"
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
_DAY_AND_MONTH = rf"{_WEEKDAY}(?:{_DAY}(?:st|nd|rd|th|\.)?[-/ ]?{_NAME}|{_NAME}[-/ ]?{_DAY}(?:st|nd|rd|th)?)"
_WITH_A_YEAR = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_DAY}[-/.]{_DAY}[-/.]{_YEAR}|(?:{_DAY_AND_MONTH})(?:, ?|[-/ ]|(?<!\d)){_YEAR}"
)
DAY_DOT_MONTH = r"(?:[0-2]\d|3[01])\.(?:0[1-9]|1[012])\.?"
_WITHOUT = re.compile(rf"(?i){_DAY_AND_MONTH}|{_DAY}[-/]{_DAY}|{DAY_DOT_MONTH}")
DATE = re.compile(rf"(?i)(?:(?:{_WITH_A_YEAR})(?:,? \d\d?:\d\d(?::\d\d)?)?|{_WITHOUT.pattern[4:]})(?![\d])")
_IN_TEXT = re.compile(rf"(?i)(?<![\w.,/-])(?:{_WITH_A_YEAR}|({_NAME} (?:19|20)\d\d))(?![\d:]|[.,]\d)")
_DAYS_OF_A_MONTH = re.compile(rf"(?i)({_NAME}) ({_DAY}) ?[-–] ?({_DAY}),? (\d{{4}})")
_ORDERS = ("day-first", "month-first")
_LEAP_YEAR = 2000
_NEAR = timedelta(62)
"""How far a statement's own dates lie from its lines', and how far a line may be out of their order."""


def with_years(cells: Sequence[str], surroundings: Iterable[Sequence[str]]) -> list[str]:
    """The dates of a table, in its order. The first of the surroundings that dates the statement gives their years."""
    cells = [cell.rstrip("*") for cell in cells]  # A star marks a date as that of posting.
    places = [at for at, cell in enumerate(cells) if _WITHOUT.fullmatch(cell)]
    if not places:
        return list(cells)
    bare = [cells[at].rstrip(".") for at in places]
    for texts in [*surroundings, cells]:
        spelt_out = (_DAYS_OF_A_MONTH.sub(r"\1 \2, \4 \1 \3, \4", text) for text in texts)
        if readings := _best_readings(bare, [found for text in spelt_out for found in _IN_TEXT.finditer(text)]):
            break
    if len({tuple(day.year for day in reading) for reading in readings}) != 1:
        raise RefusedFile(
            "Its dates have no year, and it prints no period that tells which. Download it as OFX, CAMT, MT940 or CSV."
        )
    # If the order of day and month is open, it is left to the rules for any file's dates.
    dated = [
        str(day) if len(readings) == 1 else f"{text}/{day.year}" for text, day in zip(bare, readings[0], strict=True)
    ]
    given = dict(zip(places, dated, strict=True))
    return [given.get(at, cell) for at, cell in enumerate(cells)]


def _best_readings(bare: list[str], printed: list[re.Match[str]]) -> list[list[date]]:
    """Those that lie between the printed dates, and that most of those lie near."""
    months = [start + timedelta(14) for found in printed if found[1] and (start := month_start(found[1]))]
    scored: dict[tuple[date, ...], tuple[int, ...]] = {}
    for order in _ORDERS:
        days = _parsed([f"{text}/{_LEAP_YEAR}" for text in bare], order)
        anchors = {*months, *_parsed([found[0] for found in printed if not found[1]], order)}
        years = {anchor.year + shift for anchor in anchors for shift in (-1, 0, 1) if 1900 < anchor.year < 2100}
        for year, rises in product(years, (True, False)) if len(days) == len(bare) else ():
            reading = _unwound(days, year, rises)
            first, last = min(reading) - _NEAR, max(reading) + _NEAR
            if near := sum(first <= anchor <= last for anchor in anchors):
                is_spanned = len(anchors) > 1
                inside = is_spanned and all(min(anchors) <= day <= max(anchors) for day in reading)
                is_late = is_spanned and max(reading) > max(anchors) + _NEAR
                scored.setdefault(tuple(reading), (inside, near, len(anchors), not is_late, rises))
    return [list(reading) for reading, score in scored.items() if score == max(scored.values())]


def _parsed(texts: list[str], order: str) -> list[date]:
    spaced = (
        pl.Series(texts, dtype=pl.String)
        .str.replace(r"^(\p{L}+)(\d)", "${1} ${2}")
        .str.replace(r"(\d)(\p{L}{3})", "${1} ${2}")
    )
    return parse_times(spaced, order=order)["day"].drop_nulls().to_list() if texts else []


def _unwound(days: list[date], first_year: int, rises: bool) -> list[date]:
    """The year turns where the dates would otherwise go far back."""
    dated = [_in_year(days[0], first_year)]
    for day in days[1:]:
        last = dated[-1]
        around = [_in_year(day, last.year + shift) for shift in (-1, 0, 1)]
        onward = (one for one in (around if rises else around[::-1]) if (last - one if rises else one - last) < _NEAR)
        dated.append(next(onward))
    return dated


def _in_year(day: date, year: int) -> date:
    return date(min(max(year, 1000), 9000), day.month, 1) + timedelta(day.day - 1)
