"""A last or first row that is filled in like a record and yet adds up the others, as `Razem` or `Toplam` does."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import factorial

import polars as pl

from pipeline_assets.readers.headers import kind_of
from pipeline_assets.readers.totals.cents import cents, steps_in

_FEWEST_LINES = 3
_NEAR_ROWS = 12
_ODDS = 500
"""By chance, a row adds up n others about once in `n! * steps` files."""


def rows_like_a_total(records: pl.DataFrame, cells: Sequence[str]) -> list[int]:
    """That row, and all with its label, if each adds up the rows since the one before."""
    downward = range(len(records))
    for end, rows in ((-1, downward), (0, downward[::-1])) if len(records) > _FEWEST_LINES else ():
        near = (records.tail if end else records.head)(_NEAR_ROWS).to_dict(as_series=False)
        kinds = {cell: kind_of(near[cell][end] or "") for cell in cells}
        figures = [cell for cell in cells if kinds[cell] == "number" and _stands_out(near[cell][:: end or 1])]
        words = [records[cell] for cell in cells if kinds[cell] == "word"] if figures else []
        columns = [[*map(cents, records[cell].to_list())] for cell in figures] if words else []
        for labels in map(pl.Series.to_list, words):
            places = [at for at, row in enumerate(rows) if labels[row] == labels[end]]
            if any(_close_their_groups([column[row] for row in rows], places) for column in columns):
                totals = [rows[at] for at in places]
                return [] if any(_is_a_side(column, totals) for column in words) else totals
    return []


def _stands_out(from_the_end: list[str | None]) -> bool:
    """A glance that spares most files the sums: with one sign, the rows beside a total can't come to more."""
    own, *near = map(cents, from_the_end)
    return own != 0 and (min(near) < 0 < max(near) or own in accumulate(near) or abs(sum(near)) < abs(own))


def _is_a_side(column: pl.Series, totals: list[int]) -> bool:
    """A journal's one credit adds up its debits, and is a record."""
    is_total = pl.int_range(len(column), eager=True).is_in(totals)
    own, others = set(column.filter(is_total)), set(column.filter(~is_total))
    return len(own) == len(others) == 1 and own != others and all(own | others)


def _close_their_groups(figures: list[int], totals: list[int]) -> bool:
    groups = {stop: figures[start + 1 : stop] for start, stop in pairwise([-1, *totals])}
    if any(sum(lines) != figures[stop] for stop, lines in groups.items()):
        return False
    longest = max(sum(map(bool, lines)) for lines in groups.values())
    return longest >= _FEWEST_LINES and factorial(min(longest, _NEAR_ROWS)) * steps_in(figures) >= _ODDS
