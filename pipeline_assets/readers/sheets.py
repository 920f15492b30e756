"""The one shape that every format is read into."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl
import pyarrow as pa

from pipeline_assets.readers.limits import PERFECT_SCORE

HEADER_SEARCH_ROWS = 200
_FIGURE = re.compile(r"[\W\d]*\d[\W\d]*")

HeaderScore = Callable[[Sequence[str]], int]
"""How well a row would serve as the header."""


@dataclass(frozen=True)
class Sheet:
    """One table of a file. Each batch has a row per record, and these columns:

    - `line`: where the record starts, as its user would count.
    - `c0`, `c1`...: the cells as text, in the header's order.
    - `n0`, `n1`...: only from formats with types; true where the cell was not text there.
    - `text`: the source text, unless joining the cells gives it back.
    - `problem`: why the cells can't be trusted, if so.
    """

    header: tuple[str, ...]
    batches: Iterator[pa.Table]
    form: str
    """The delimiter, or `json` or `xlsx`."""
    name: str = ""


def cell_names(width: int) -> list[str]:
    return [f"c{position}" for position in range(width)]


def record_schema(width: int) -> dict[str, type[pl.DataType]]:
    return {"line": pl.Int32, **dict.fromkeys([*cell_names(width), "text", "problem"], pl.String)}


def source_text(header: Sequence[str], form: str) -> pl.Expr:
    """A record as its file had it. JSON and xlsx have no lines, so theirs is written out from the cells."""
    cells = [pl.col(name) for name in cell_names(len(header))]
    if form == "json":
        pairs = [
            pl.lit(f'"{key}": ') + pl.when(f"n{position}").then(cell).otherwise('"' + cell + '"')
            for position, (key, cell) in enumerate(zip(header, cells, strict=True))
        ]
        return pl.coalesce("text", "{" + pl.concat_str(pairs, separator=", ", ignore_nulls=True) + "}")
    separator = " | " if form == "xlsx" else form
    return pl.coalesce("text", pl.concat_str([cell.fill_null("") for cell in cells], separator=separator))


def find_header(rows: Iterable[Sequence[str]], score: HeaderScore | None) -> tuple[int, int]:
    """The best score among the rows, and the position of the first row that has it."""
    best = (0, 0)
    for position, points in enumerate(map(score, rows) if score else _scores_by_shape(list(rows))):
        if points > best[0]:
            best = (points, position)
        if points >= PERFECT_SCORE:
            break
    return best


def _scores_by_shape(rows: Sequence[Sequence[str]]) -> list[int]:
    """With no names to look for, a header is about as full as the usual row, where titles are not."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    counts = Counter(count for count in filled if count)
    usual = max(counts, key=lambda count: (counts[count] * count, count), default=0)
    points = usual * counts[usual] + 1 if usual > 1 else 1

    def fits(row: Sequence[str], count: int) -> bool:
        has_unnamed_column = count == usual - 1 > 1 and len(row) >= usual and not any(map(_FIGURE.fullmatch, row))
        return count >= max(usual, 1) or has_unnamed_column

    return [points if fits(row, count) else 0 for row, count in zip(rows, filled, strict=True)]
