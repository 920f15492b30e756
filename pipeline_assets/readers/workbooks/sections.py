"""Where one table on a sheet ends, and another with other columns starts below it."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from pipeline_assets.names import header_key
from pipeline_assets.readers.headers import HEADER_SEARCH_ROWS, find_header, kind_of
from pipeline_assets.readers.workbooks.grid import as_texts

_MOST_TITLE_ROWS = 2
_IN_PLACE_OF_A_FIGURE = re.compile(r"(?i)\W*(?:n/?a|tb[acd]|none|nil|null|pending|(?:un)?paid|free|closed|x|#.*)?\W*")


def sections(rows: Sequence[Sequence[Any]]) -> list[range]:
    """A header that repeats the names of the figures, as under each month or category, goes on with the same table."""
    is_blank = [all(value in (None, "") for value in row) for row in rows]
    starts = [0]
    for gap in (at for at in range(1, len(rows)) if is_blank[at - 1] and not is_blank[at]):
        below = [row for row in as_texts(rows[gap : gap + _MOST_TITLE_ROWS + 3]) if any(row)]
        titles = next((at for at, row in enumerate(below) if len(set(row) - {""}) > 1), len(below))
        if titles + 1 < len(below) and (figures := _named_figures(*below[titles : titles + 2])):
            above = as_texts(rows[starts[-1] : gap][:HEADER_SEARCH_ROWS])
            if _is_another_table(above, figures, below[titles + 1], has_title=titles > 0):
                starts.append(gap)
    return [range(start, stop) for start, stop in pairwise([*starts, len(rows)])]


def _named_figures(names: Sequence[str], record: Sequence[str]) -> dict[int, str]:
    """The names over a record's figures, by column, if the row above it reads as a header."""
    figures = {at: names[at] for at, cell in enumerate(record) if kind_of(cell) in ("number", "date")}
    kinds = list(map(kind_of, names))
    is_a_record = "number" in kinds or ("date", "date") in zip(kinds, map(kind_of, record), strict=False)
    return {} if is_a_record or any(map(_IN_PLACE_OF_A_FIGURE.fullmatch, figures.values())) else figures


def _is_another_table(above: list[list[str]], figures: dict[int, str], record: list[str], has_title: bool) -> bool:
    header = find_header(above, None)
    records = [row for row in above[header.end :] if "number" in map(kind_of, row)]
    if not (header.points and records):
        return False
    if all(header_key(name) in map(header_key, above[header.end - 1][at : at + 1]) for at, name in figures.items()):
        return False
    return has_title or all(list(map(kind_of, row)) != list(map(kind_of, record)) for row in records)
