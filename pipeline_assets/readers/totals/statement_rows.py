"""A statement's opening balance, turnover and closing balance, where they are dated like its lines, in any language."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import polars as pl

from pipeline_assets.readers.headers import kind_of
from pipeline_assets.readers.sheets import ClaimKind
from pipeline_assets.readers.totals.cents import cents, steps_in
from pipeline_assets.readers.totals.subtotals import MOST_ROWS
from pipeline_assets.readers.totals.table import DOUBTFUL_TOTAL

_STEPS_BEYOND_CHANCE, _STEPS_FOR_A_DOUBT, _STEPS_IN_A_BANK_FILE = 2_000, 200, 10
"""A few rows fit two sums by chance about once in `steps ** 2 / 50` files. Few sales have money going both ways."""
_FEWEST_LINES = 2
_WORD = re.compile(r"(?<!\S)[^\s\d]+(?!\S)")
"""Unlike a code, it has no digit."""


class _Places(NamedTuple):
    opening: int
    turnovers: range
    """One row, or one for money in and one for money out."""
    closing: int
    lines: range


def statement_rows(batch: pl.DataFrame, cells: Sequence[str], worded: Sequence[str]) -> dict[int, str]:
    """The problem of each such row. There may be one statement for each account or currency, one after another."""
    rows = _Rows(batch, cells, worded)
    for starts in rows.ways_to_divide():
        found: dict[int, str] = {}
        idle = []  # An account with no lines has only its two balances.
        for start, stop in reversed(list(pairwise(starts))):
            if stop - start == 2:
                idle.append(start)
            elif not (own := rows.special_in(range(start, stop))) and not found:
                break
            else:
                found |= own
        if found:
            return found | rows.like(found, [row for start in idle for row in (start, start + 1)])
    return rows.ends_alone() if len(batch) <= MOST_ROWS else {}


class _Rows:
    def __init__(self, batch: pl.DataFrame, cells: Sequence[str], worded: Sequence[str]) -> None:
        self.batch, self.count = batch, len(batch)
        self.columns = {cell: batch[cell] for cell in cells}
        ends = {cell: {kind_of(column[at] or "") for at in (0, -1)} for cell, column in self.columns.items()}
        named = (self.columns[cell] for cell in worded if ends[cell] == {"word"})
        self.labels = [column for column in named if _WORD.search(f"{column[0]} {column[-1]}")]
        figures = [cell for cell in cells if ends[cell] <= {"number", ""} and not _counts_up(self.columns[cell])]
        sided = (pair for pair in pairwise(figures) if any("" in ends[cell] or 0 in self._ends(cell) for cell in pair))
        self.amounts = [*((cell,) for cell in figures if "number" in ends[cell]), *sided] if self.labels else []
        """The columns that may hold the amounts: one, or debits beside credits."""

    def ways_to_divide(self) -> Iterator[list[int]]:
        """As one statement, or as one up to each row that is labelled like the last."""
        yield [0, self.count]
        for label in self.labels if self.amounts else ():
            stops = [0, *(np.flatnonzero((label == label[-1]).to_numpy()) + 1).tolist()]
            sizes = (stop - start for stop, start in pairwise(reversed(stops)))
            if len(stops) > 2 and next((size for size in sizes if size != 2), 0) > _FEWEST_LINES + 2:
                yield stops

    def like(self, special: dict[int, str], rows: Sequence[int]) -> dict[int, str]:
        """Those that have the label of one of the special rows, in the column that tells most of those apart."""
        label = max(self.labels, key=lambda column: column[list(special)].n_unique())
        kinds = {label[row]: kind for row, kind in special.items()}
        return {row: kinds[label[row]] for row in rows if label[row] in kinds}

    def special_in(self, block: range) -> dict[int, str]:
        """The turnover adds up the lines, and leads from the opening balance to the closing one."""
        rows = {row: self.batch.row(row, named=True) for row in (*block[:4], *block[-4:])} if self.amounts else {}
        arrangements = list(_arrangements(block))
        for cells in self.amounts:
            edges = {at: [figure for cell in cells if (figure := cents(row[cell]))] for at, row in rows.items()}
            for places in arrangements:
                opening, closing = sum(edges[places.opening]), sum(edges[places.closing])
                turnovers = [figure for row in places.turnovers for figure in edges[row]]
                if not 0 < len(turnovers) <= 2 or not _leads(opening, turnovers, closing):
                    continue
                if not self._are_labelled(special := [places.opening, *places.turnovers, places.closing], places.lines):
                    continue
                lines = self._all_figures(cells, places.lines)
                adds_up = sum(lines) == sum(turnovers) or sum(map(abs, lines)) == sum(map(abs, turnovers))
                fewest = _STEPS_IN_A_BANK_FILE if self._goes_both_ways(cells, places, lines) else _STEPS_FOR_A_DOUBT
                if adds_up and (steps := steps_in([opening, closing, *lines])) >= fewest:
                    if steps < _STEPS_BEYOND_CHANCE:
                        return dict.fromkeys(special, DOUBTFUL_TOTAL)
                    ends = {places.opening: ClaimKind.OPENING.value, places.closing: ClaimKind.CLOSING.value}
                    return dict.fromkeys(places.turnovers, ClaimKind.NONE.value) | ends
        return {}

    def ends_alone(self) -> dict[int, str]:
        """With no turnover, the first row could be an opening balance, or a record in the last row's total."""
        ends, between = [0, self.count - 1], range(1, self.count - 1)
        for cell in (cells[0] for cells in self.amounts if len(cells) == 1 and len(between) >= _FEWEST_LINES):
            if "-" in "".join(filter(None, self.columns[cell].to_list())) and self._are_labelled(ends, between):
                (first, last), lines = self._ends(cell), self._all_figures([cell], between)
                if abs(last - first) == abs(sum(lines)) > 0 and steps_in([first, *lines]) >= _STEPS_BEYOND_CHANCE:
                    return dict.fromkeys(ends, DOUBTFUL_TOTAL)
        return {}

    def _goes_both_ways(self, cells: Sequence[str], places: _Places, lines: list[int]) -> bool:
        """By its signs, by its two columns, or by two turnovers under one label."""
        has_two = len(places.turnovers) > 1 and self._share_a_label(places)
        return min(lines) < 0 or len(cells) > 1 or has_two

    def _share_a_label(self, places: _Places) -> bool:
        one, other = places.turnovers
        return any(label[one] == label[other] and (label == label[one]).sum() == 2 for label in self.labels)

    def _ends(self, cell: str) -> list[int]:
        return [cents(self.columns[cell][at]) for at in (0, -1)]

    def _all_figures(self, cells: Sequence[str], rows: range) -> list[int]:
        return [cents(text) for cell in cells for text in self.columns[cell][rows.start : rows.stop].to_list()]

    def _are_labelled(self, special: list[int], lines: range) -> bool:
        """Whether, in some column, they have words that no line has, and the two balances differ in theirs."""
        return any(
            label[special[0]] != label[special[-1]]
            and not any((label[lines.start : lines.stop] == (label[row] or "")).any() for row in special)
            for label in self.labels
        )


def _counts_up(column: pl.Series) -> bool:
    """As records' numbers do, of which 1 and 2 make 3."""
    return {later - earlier for earlier, later in pairwise(map(cents, column.head(5).to_list()))} in ({100}, {-100})


def _arrangements(block: range) -> Iterator[_Places]:
    """Around the lines, either way up, or all together above or below them."""
    for size in (size for size in (1, 2) if len(block) >= size + 2 + _FEWEST_LINES):
        yield _Places(block[0], block[-1 - size : -1], block[-1], block[1 : -1 - size])
        yield _Places(block[-1], block[1 : 1 + size], block[0], block[1 + size : -1])
        yield _Places(block[0], block[1 : 1 + size], block[1 + size], block[2 + size :])
        yield _Places(block[-2 - size], block[-1 - size : -1], block[-1], block[: -2 - size])


def _leads(opening: int, turnovers: list[int], closing: int) -> bool:
    """Any of them may be written without its sign."""
    moves = map(sum, product(*((figure, -figure) for figure in turnovers)))
    return any(abs(opening + moved) == abs(closing) for moved in moves)
