"""The one shape that every format is read into."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import fnmatchcase

import numpy as np
import polars as pl

from pipeline_assets.readers.forms import GRID as GRID

# Polars looks NumPy up on first use, and fails if two threads do that at once. So the first use is here.
pl.Series(np.empty(0))

SET_ASIDE = "set aside: "
"""Starts the `problem` of a row that is no record and no error either, such as a totals row."""
TOTALS_ROW = f"{SET_ASIDE}it is a totals row"


class ClaimKind(StrEnum):
    """What a totals row says about the records. Each is the `problem` that sets such a row aside."""

    TOTAL = TOTALS_ROW
    NAMED = f"{TOTALS_ROW}, with a name of its own"
    OPENING = f"{TOTALS_ROW}, with an opening balance"
    CLOSING = f"{TOTALS_ROW}, with a closing balance"
    CARRIED = f"{TOTALS_ROW}, with a balance that is carried to a page which the file lacks"
    SUMMARY = f"{TOTALS_ROW}, under a header of its own"
    NONE = f"{TOTALS_ROW}, with a result such as a profit or an average"


HeaderScore = Callable[[Sequence[str]], int]
"""How well a row would serve as the header."""


@dataclass(frozen=True)
class ReadOptions:
    """The layout settings that decide how a file is split into records. What is left out is told from the file."""

    encoding: str | None = None
    sheets: Sequence[str] = ()
    """Names or patterns. One that starts with `!` leaves sheets out."""
    header_rows: int | None = None
    escape: str | None = None
    short_lines: bool | None = None
    not_totals: Sequence[str] = ()
    is_private: bool = False
    """Refusals then name no sheet or array, since those may be named after people."""
    feed: str = ""
    """Its name. In JSON, another array never stands in for an empty one of that name."""

    @property
    def named_sheets(self) -> list[str]:
        return [pattern for pattern in self.sheets if not pattern.startswith("!")]

    def wants(self, sheet_name: str) -> bool:
        def fits(pattern: str) -> bool:
            return pattern == sheet_name or fnmatchcase(sheet_name.casefold(), pattern.casefold())

        is_left_out = any(fits(pattern[1:]) for pattern in self.sheets if pattern.startswith("!"))
        return (not self.named_sheets or any(map(fits, self.named_sheets))) and not is_left_out


@dataclass(frozen=True)
class Sheet:
    """One table of a file. Each batch has a row per record, and these columns:

    - `line`: where the record starts, as its user would count.
    - `c0`, `c1`...: the cells as text, in the header's order.
    - `n0`, `n1`...: only from formats with types; true where the cell was not text there.
    - `text`: the source text, unless joining the cells gives it back.
    - `problem`: why the cells can't be trusted, or why the row is set aside.
    """

    header: tuple[str, ...]
    batches: Iterator[pl.DataFrame]
    form: str
    """The delimiter, or `json`, `GRID`, `STATEMENT` or `PDF`."""
    name: str = ""
    tab: str = ""
    """The sheet's name in its workbook. The `name` of a block on it adds the block's title."""
    array: str = ""
    """Which of a JSON file's several arrays it is."""
    has_header: bool = True
    """Without one, the columns are called `column 1`, `column 2` and so on."""
    rows_above: Sequence[tuple[int, Sequence[str]]] = ()
    """The filled rows before the header, each with its line."""
    is_hidden: bool = False
    """A hidden sheet has no header and no batches."""
    merged_numbers: Mapping[int, list[int]] = field(default_factory=dict)
    """For each column in which a merged cell repeats one number over several records, the lines that repeat it."""
    struck: Mapping[int, list[int]] = field(default_factory=dict)
    """For each column, the lines whose cell is struck through."""
    warnings: Sequence[str] = ()
    """What was passed over, and might have been records."""


def cell_names(width: int) -> list[str]:
    return [f"c{position}" for position in range(width)]


def record_schema(width: int) -> dict[str, type[pl.DataType]]:
    return {"line": pl.Int32, **dict.fromkeys([*cell_names(width), "text", "problem"], pl.String)}


def is_set_aside(problem: pl.Expr) -> pl.Expr:
    return problem.str.starts_with(SET_ASIDE).fill_null(False)


def source_text(header: Sequence[str], form: str) -> pl.Expr:
    """A record as its file had it. JSON and workbooks have no lines, so theirs is written out from the cells."""
    cells = [pl.col(name) for name in cell_names(len(header))]
    if form == "json":
        pairs = [
            pl.lit(f'"{key}": ') + pl.when(f"n{position}").then(cell).otherwise('"' + cell + '"')
            for position, (key, cell) in enumerate(zip(header, cells, strict=True))
        ]
        return pl.coalesce("text", "{" + pl.concat_str(pairs, separator=", ", ignore_nulls=True) + "}")
    separator = form if len(form) == 1 else " | "
    return pl.coalesce("text", pl.concat_str([cell.fill_null("") for cell in cells], separator=separator))
