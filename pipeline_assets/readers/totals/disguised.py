"""Rows that are filled in like records and yet add up others, under a label such as `Razem`, `All` or `Week 11`."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import prod

import polars as pl

from pipeline_assets.readers.headers import kind_of
from pipeline_assets.readers.totals.cents import FEWEST_STEPS, cents, steps_in
from pipeline_assets.readers.totals.subtotals import closed_runs

_FEWEST_LINES = 3
_NEAR_ROWS = _MOST_COLUMNS = 12
_ODDS_FOR_A_TOTAL, _ODDS_FOR_SUBTOTALS = 3_000, 100_000


def rows_like_a_total(records: pl.DataFrame, cells: Sequence[str]) -> list[int]:
    """Those that each add up the rows since the one before, going down or going up."""
    if len(records) <= _FEWEST_LINES:
        return []
    kinds = {cell: {kind_of(records[cell][at] or "") for at in (0, -1)} for cell in cells}
    worded = [cell for cell in cells if "word" in kinds[cell]]
    amounts = [cell for cell in cells if "number" in kinds[cell]][:_MOST_COLUMNS] if worded else []
    for column in map(records.get_column, amounts):
        near = column.head(_NEAR_ROWS).to_list(), column.tail(_NEAR_ROWS).to_list()[::-1]
        ends = [[*map(cents, texts)] for texts in near]
        for step, (start, end) in ((1, ends), (-1, ends[::-1])):
            if _has_a_subtotal(start) or _may_be_a_total(*end):
                words = [records[cell].to_list()[::step] for cell in worded[:_MOST_COLUMNS]]
                if totals := _totals([*map(cents, column.to_list()[::step])], words):
                    return [range(len(records))[::step][at] for at in totals]
    return []


def _has_a_subtotal(figures: list[int]) -> bool:
    """This and the next are glances at a few rows, which spare most files the sums. Ids that count up have none."""
    sums = zip(accumulate(figures), figures[1:], strict=False)
    return any(made == figure and steps_in(figures[: at + 2]) > _NEAR_ROWS for at, (made, figure) in enumerate(sums))


def _may_be_a_total(last: int, *near: int) -> bool:
    return last != 0 and (min(near) < 0 < max(near) or last in accumulate(near) or abs(sum(near)) < abs(last))


def _totals(figures: list[int], words: list[list[str | None]]) -> list[int]:
    for labels in words:
        groups = dict(_groups(figures, labels))
        long = [lines for lines in groups.values() if len(lines) > 1]
        # One total of the whole file has one place to stand. Any other could have come anywhere, and needs more.
        is_of_all = list(groups) == [len(figures) - 1]
        # A pattern that comes round again, such as shifts 1, 2 and 3, tells nothing more each time.
        telling = {tuple(lines) for lines in long if steps_in([*lines, sum(lines)]) >= FEWEST_STEPS}
        odds = prod(_odds(lines, is_of_all) for lines in telling) if 2 * len(telling) > len(long) else 0
        if sum(map(len, long)) >= _FEWEST_LINES and odds >= (_ODDS_FOR_A_TOTAL if is_of_all else _ODDS_FOR_SUBTOTALS):
            split = [({row[at] for at in groups}, {x for at, x in enumerate(row) if at not in groups}) for row in words]
            # A journal's one credit adds up its debits, and is a record. It names its accounts too.
            has_sides = any(len(own) == len(rest) == 1 and own != rest and all(own | rest) for own, rest in split)
            if not (has_sides and len(words) > 1) and any(own.isdisjoint(rest) for own, rest in split):
                return list(groups)
    return []


def _odds(lines: Sequence[int], are_all: bool) -> float:
    """Against the next row's being their sum. Lines of both signs keep a small sum, which many rows could meet."""
    steps = steps_in([*lines, sum(lines)])
    return steps / 10 if min(lines) < 0 < max(lines) else steps * len(lines) ** 2 if are_all else steps


def _groups(figures: list[int], labels: list[str | None]) -> Iterator[tuple[int, list[int]]]:
    """Each total's place, with its lines. Two rows are often equal, so the total of one line needs a total's label."""
    known, given = {labels[-1]}, ((at, figure) for at, figure in enumerate(figures) if figure)
    for at, lines in closed_runs(given, lambda at, length: length > 1 or labels[at] in known):
        known.add(labels[at])
        yield at, lines
