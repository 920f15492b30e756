"""What a file's name says: that it is clutter, corrects another or is a copy, and on which day it was made."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import datetime
from functools import cache

from pipeline_assets.months import MONTHS

_CORRECTED = re.compile(r"[-_ ]+corrected(?:[-_ ]*(\d{1,4}))?$", re.IGNORECASE)
_COPY_WORD = r"(?:copy|kopie|cópia|copia|fix(?:ed)?|final|new|old|edit(?:ed)?|updated?|revised|backup|bak|v\d+)"
_COPY_MARKS = re.compile(rf"^(?:copy of|kopie von|cópia de) |\s*\(\d+\)|[-_ ]+{_COPY_WORD}(?: \d+)?(?![^\W_])")
_DATE = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:([-_. ])(\d\d?)(?:\2(\d\d?))?|(\d\d)(\d\d))"
    r"(?:[-_ T]+(\d\d)[-_.:h]?(\d\d)(?:[-_.:]?(\d\d))?)?(?!\d)"
)
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-_.])(\d\d?)\2((?:19|20)\d\d)(?!\d)")
_DAY = r"(?<!\d)(\d\d?)(?:st|nd|rd|th)?(?!\d)"
_WITH_A_MONTH = re.compile(rf"(?:{_DAY}[-_. ]*)?([^\W\d_]+)(?:[-_. ]*{_DAY})?[-_., ]*(20\d\d)(?!\d)")
_ALSO_WORDS = ("out", "set", "ago", "marco")
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx", "icon\r")
_UNFINISHED = (".part", ".partial", ".crdownload", ".filepart", ".tmp", ".draft")


def is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER or name.lower().endswith(_UNFINISHED)


@cache
def split_name(source_file: str) -> tuple[str, int]:
    """A file's name without folder, extension or `-corrected`, and how many times over it is corrected."""
    name = re.sub(r"(?i)(?<=\w)\.gz$", "", source_file.rpartition("/")[2])
    stem, corrections = name.rpartition(".")[0] or name, 0
    while found := _CORRECTED.search(stem):
        stem, corrections = stem[: found.start()], corrections + max(1, int(found[1] or 1))
    return stem, corrections


def original_name(source_file: str) -> str:
    """Without folder, extension and the marks of a copy or a correction."""
    return _COPY_MARKS.sub("", split_name(source_file)[0].casefold()).strip()


def are_named_as_copies(one: str, other: str) -> bool:
    """Such as `sales.csv` and `sales (1).csv`. One name in two folders is not a sign of a copy."""
    stems = [split_name(name)[0].casefold() for name in (one, other)]
    is_one_folder = one.rpartition("/")[0] == other.rpartition("/")[0]
    return (is_one_folder or stems[0] != stems[1]) and original_name(one) == original_name(other)


def are_named_as_a_series(one: str, other: str) -> bool:
    """In one folder, and with one name but for a date or a copy's mark."""

    def series(path: str) -> tuple[str, str]:
        stem = original_name(path)
        return path.rpartition("/")[0], _YEAR_LAST.sub("", _DATE.sub("", stem.upper())).strip("-_ .")

    return series(one) == series(other)


def name_pattern(source_file: str) -> str:
    """The same for files that are named alike, digits aside."""
    return re.sub(r"\d+", "#", source_file.casefold())


@cache
def date_in_name(source_file: str) -> datetime | None:
    """The last date in a name, as in `export-2025-02-10.csv`. One that reads two ways is no date."""
    name, dates = split_name(source_file)[0], []
    for year, _, month, day, compact_month, compact_day, hour, minute, second in _DATE.findall(name):
        parts = [year, month or compact_month, day or compact_day or 1]
        dates += _valid(*parts, hour or 0, minute or 0, second or 0) or _valid(*parts)
    for first, _, middle, year in _YEAR_LAST.findall(name):
        readings = {*_valid(year, middle, first), *_valid(year, first, middle)}
        dates += readings if len(readings) == 1 else []
    return max(dates, default=None)


@cache
def end_of_named_period(source_file: str) -> datetime | None:
    """The last second of the day or month that a name spells, as `stock 31 May 2025` and `stock May 2025` do."""
    ends = []
    for before, word, after, year in _WITH_A_MONTH.findall(split_name(source_file)[0].lower()):
        if (month := MONTHS.get(word)) and word not in _ALSO_WORDS:
            ends += _valid(year, month, after or before or monthrange(int(year), month)[1], 23, 59, 59)
    return max(ends, default=None)


def _valid(*parts: str | int) -> list[datetime]:
    with suppress(ValueError):
        return [datetime(*map(int, parts))]  # type: ignore[arg-type]
    return []
