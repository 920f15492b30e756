"""Finding a table's header among its top rows: by the names that are expected, or else by its shape."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, pairwise
from typing import Literal, NamedTuple

from pipeline_assets.months import MONTH, month_start
from pipeline_assets.names import header_key
from pipeline_assets.readers.limits import PERFECT_SCORE, RefusedFile
from pipeline_assets.readers.sheets import HeaderScore
from pipeline_assets.readers.units import is_unit
from pipeline_assets.readers.values.currencies import CURRENCY

HEADER_SEARCH_ROWS = 200
_MOST_HEADER_ROWS = 3
_ROWS_THAT_SHOW_A_COLUMN = 30
_COLUMNS_THAT_SHOW_A_HEADER = 100
_LONGEST_PREAMBLE = 10
_DATE = re.compile(
    rf"\W*(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?:\d\d|\d\d?\W*(?:{MONTH})\W*\d\d|(?:{MONTH})\W*\d\d?\W+\d\d).*",
    re.I,
)
_NUMBER = re.compile(
    rf"\W*(?:[A-Z]{{3}} |[A-Z]{{1,2}}\$)?[\W\d]*\d[\W\d]*(?:[eE][-+]?\d+|[A-Z]{{3}}|{CURRENCY})?(?: ?[CD][Rr])?\W*"
)
RULE = r"^\s*[-*=_]{2,}\s*$"
"""A cell that is struck through, or is part of a line drawn across the table."""

Row = Sequence[str]
Kind = Literal["", "word", "number", "date"]


class Header(NamedTuple):
    cells: list[str]
    start: int
    end: int
    """The row after it. Equal to `start` where the table has no header."""
    points: int = 0
    """Its score; or, if it was found by shape, whether it stands out from the rows below it."""


def find_header(rows: Iterable[Row], score: HeaderScore | None, header_rows: int | None = None) -> Header:
    """Takes no more of the rows than it needs."""
    rows = iter(rows)
    if score and header_rows != 0:
        header, top = _by_names(rows, score, header_rows)
    else:
        top = list(rows)
        header = _by_shape(top, header_rows) if header_rows != 0 else _no_header(top)
    if header_rows is not None or header.start == header.end:
        return header
    below = list(islice(chain(top[header.end :], rows), 2))
    is_found = not score or header.points >= PERFECT_SCORE
    if is_found and header.start and below and _are_like_records(top[header.start - 1], below[0]):
        raise RefusedFile(
            "It has records above its header, as if the header was sorted along with them. Move the header to the "
            "top. If those rows are no records, set header_rows = 1 under [[layouts]] in pipeline.toml."
        )
    return _with_units(header, below, score)


def joined(rows: Sequence[Row]) -> list[str]:
    """One header from several rows: `North` over `Actual` is `North Actual`."""
    if len(rows) == 1:
        return list(rows[0])
    width = max(map(len, rows))
    *upper, last = ([cell.strip() for cell in row] + [""] * (width - len(row)) for row in rows)
    for row in upper:
        # A name covers the columns up to the next one. Merged cells have filled their own range already.
        if not any(left and left == right for left, right in pairwise(row)):
            for at in range(1, width):
                row[at] = row[at] or (row[at - 1] if last[at] and last[at - 1] else "")
    return [" ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*upper, last, strict=True)]


def distinct_names(header: Row) -> list[str]:
    """A name for every column: `column 3` for one that has none, and `Amount (2)` for the second `Amount`."""
    names, taken = [], set()
    for position, cell in enumerate(header, 1):
        name = first = " ".join(cell.split()) if header_key(cell) else f"column {position}"
        count = 1
        while (key := header_key(name.replace("%", "pct"))) in taken:
            count += 1
            name = f"{first[:190]} ({count})"
        names.append(name)
        taken.add(key)
    return names


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> Kind:
    if not (cell := cell.strip()[:60]):
        return ""
    return "date" if _DATE.fullmatch(cell) else "number" if _NUMBER.fullmatch(cell) else "word"


def _by_names(rows: Iterator[Row], score: HeaderScore, header_rows: int | None) -> tuple[Header, list[Row]]:
    """The first of the best, and the rows that were looked at."""
    top: list[Row] = []
    best = None
    for end, row in enumerate(rows, 1):
        top.append(row)
        for depth in [header_rows] if header_rows else range(1, _MOST_HEADER_ROWS + 1):
            if depth > end:
                break
            points = score(cells := joined(top[-depth:]))
            if best is None or points > best.points:
                best = Header(cells, end - depth, end, points)
            if points >= PERFECT_SCORE:
                return best, top
    return best or Header(joined(top) if top else [], 0, len(top)), top


def _by_shape(rows: Sequence[Row], header_rows: int | None) -> Header:
    """The fullest row of names, where titles and notes are less full, and records have figures."""
    kinds = [[kind_of(cell) for cell in row] for row in rows]
    filled = [at for at, row in enumerate(kinds) if any(row)]
    with_figures = [at for at in filled if {"number", "date"} & set(kinds[at])]
    usual = _usual_fill(rows)
    candidates: dict[int, tuple[int, bool]] = {}
    for place, at in enumerate(filled):
        below = _column_kinds(
            [kinds[n][:_COLUMNS_THAT_SHOW_A_HEADER] for n in filled[place + 1 : place + 1 + _ROWS_THAT_SHOW_A_COLUMN]]
        )
        names, figures = _against(
            rows[at][:_COLUMNS_THAT_SHOW_A_HEADER], kinds[at][:_COLUMNS_THAT_SHOW_A_HEADER], below
        )
        above = sum(n < at for n in with_figures)
        is_late = above > max(len(with_figures) - above, _LONGEST_PREAMBLE) or 0 < above == len(with_figures)
        is_like_names = names > figures or not (figures or below)
        covered = sum(map(bool, kinds[at])) + (names > 0 and not kinds[at][0])  # A report leaves its corner empty.
        if is_like_names and not is_late and covered >= max(usual / 2, min(usual, 2)):
            candidates[at] = _fill(rows[at]), names > 0
    if not candidates:
        return _no_header(rows)
    fullest, stands_out = max(candidates.values())
    # In a table of words alone, only its place tells a header that has an unnamed column from a record.
    least = fullest - (not stands_out and fullest > 2)
    last = min(at for at, (fill, _) in candidates.items() if fill >= least)
    if header_rows:
        start = last
        while last - start + 1 < header_rows and start - 1 in filled and start - 1 not in with_figures:
            start -= 1
        return Header(joined(rows[start : start + header_rows]), start, start + header_rows, stands_out)
    has_names_below = candidates.get(last + 1, (0, False))[1] and not _units(rows[last + 1 : last + 3])
    if has_names_below and _groups(rows[last], [rows[last + 1]]) and not _are_dated_alike(kinds[last + 1 : last + 3]):
        last += 1
    elif has_names_below and last + 1 not in with_figures and _describes(rows[last], rows[last + 1]):
        return Header(list(rows[last + 1]), last + 1, last + 2, stands_out)
    start = last
    while start and last - start + 1 < _MOST_HEADER_ROWS and _groups(rows[start - 1], rows[start : last + 1]):
        start -= 1
    return Header(joined(rows[start : last + 1]), start, last + 1, stands_out)


def _describes(upper: Row, names: Row) -> bool:
    """Some exports explain each column in a sentence above its name."""
    return _fill(upper) == _fill(names) and len("".join(upper)) > 2 * len("".join(names))


def _are_like_records(one: Row, other: Row) -> bool:
    """Whether two rows have a date, and more, in the same columns, and differ in kind in none."""
    kinds = [pair for pair in zip(map(kind_of, one), map(kind_of, other), strict=False) if all(pair)]
    shared = [ours for ours, theirs in kinds if ours == theirs]
    return len(shared) == len(kinds) and "date" in shared and ("number" in shared or len(shared) > 2)


def _are_dated_alike(rows: Sequence[Sequence[Kind]]) -> bool:
    """Then the upper is a record, whatever words it has in place of its figures."""
    return ("date", "date") in zip(*rows, strict=False)


def _no_header(rows: Sequence[Row]) -> Header:
    has_titles = _usual_fill(rows) > 2
    is_record = (_fill(row) > has_titles or any(kind_of(c) in ("number", "date") for c in row) for row in rows)
    start = next((at for at, found in enumerate(is_record) if found), 0)
    widths = Counter(len(row) for row in rows[start:] if any(row))
    return Header(distinct_names([""] * max(widths, key=lambda w: (widths[w], w), default=0)), start, start)


def _fill(row: Row) -> int:
    """A merged cell counts once."""
    return sum(bool(cell.strip()) and (cell != left or kind_of(cell) != "word") for left, cell in pairwise(["", *row]))


def _usual_fill(rows: Sequence[Row]) -> int:
    counts = Counter(filter(None, map(_fill, rows)))
    return max(counts, key=lambda count: (counts[count] * count, count), default=0)


def _column_kinds(rows: Sequence[Sequence[Kind]]) -> dict[int, Kind]:
    """The columns that hold mostly figures, and of which kind."""
    counts = Counter((at, kind) for row in rows for at, kind in enumerate(row) if kind)
    by_count = sorted(counts, key=counts.__getitem__)
    return {at: kind for at, kind in by_count if kind != "word" and counts[at, kind] >= counts[at, "word"]}


def _against(row: Row, kinds: Sequence[Kind], below: dict[int, Kind]) -> tuple[int, int]:
    """How many cells read as the name of a column of figures, and how many as one more figure."""
    numbers = [cell.strip() for cell, kind in zip(row, kinds, strict=True) if kind == "number"]
    whole = [int(number) for number in numbers if number.isdecimal() and len(number) <= 4]
    counts_up = len(whole) == len(numbers) > 1 and all(abs(b - a) == 1 for a, b in pairwise(whole))
    are_months = len(set(numbers)) > 1 and all("." not in number and month_start(number) for number in numbers)
    are_periods = are_months or (counts_up and (whole[0] > 1900 or len(whole) >= 7))
    names = figures = 0
    for at, kind in enumerate(kinds):
        if kind == "word":
            names += at in below and not re.match(RULE, row[at])
        elif (kind == "date" and below.get(at) == "number") or (kind == "number" and are_periods):
            names += 1
        else:
            figures += bool(kind)
    return names, figures


def _groups(upper: Row, lower: Sequence[Row]) -> bool:
    """Whether a row gives the names below it what they lack: a repeated one its group, or a blank one a name."""
    cells = [cell.strip() for cell in upper]
    names = [name.strip() for name in joined(lower)]
    if not any(cells) or (len(set(cells) - {""}) == 1 and cells[0]):
        return False  # It is blank, or a title.
    if any(cell.isdecimal() and len(cell) > len("2025") for cell in cells):
        return False  # It has ids or stamps, as a line about the export does.
    is_merged = any(left and left == right for left, right in pairwise(cells))
    has_repeats = len(set(filter(None, names))) < len(list(filter(None, names)))
    fills_a_gap = any(cell and not name for cell, name in zip(cells, names, strict=False))
    return is_merged or has_repeats or (fills_a_gap and _fill(cells) > 1 and "date" not in map(kind_of, cells))


def _with_units(header: Header, below: Sequence[Row], score: HeaderScore | None) -> Header:
    """A row of units under the names belongs to the header. A column that takes no unit keeps its bare name."""
    if not (units := _units(below)):
        return header
    cells = list(header.cells)
    for at in (at for at in units if at < len(cells)):
        with_unit = [*cells[:at], f"{cells[at]} ({units[at]})", *cells[at + 1 :]]
        cells = with_unit if score is None or score(with_unit) >= score(cells) else cells
    return header._replace(cells=cells, end=header.end + 1)


def _units(rows: Sequence[Row]) -> dict[int, str]:
    """The first row's units by column, if it has nothing else, and the second has figures under them."""
    if len(rows) < 2:
        return {}
    cells = [(cell.strip(" []()-"), kind_of(below)) for cell, below in zip(*rows, strict=False)]
    if any(cell and (kind_of(cell) != "word" or below == "word") for cell, below in cells):
        return {}
    units = {at: cell for at, (cell, below) in enumerate(cells) if cell and below == "number"}
    return units if all(map(is_unit, units.values())) else {}
