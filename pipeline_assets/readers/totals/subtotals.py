"""Finding subtotals by arithmetic alone, in reports that label them like any other row."""

from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, product
from typing import NamedTuple

import numpy as np

LEAST_COLUMNS = 4
MOST_ROWS = 5_000
_COLUMNS_COMPARED = 6
"""The last columns of a report are often shares and averages, which don't add up."""


def rows_that_add_up(figures: np.ndarray, known: set[int]) -> set[int]:
    """The rows that equal, in every column, the sum of two or more rows just above or just below them.

    Each round leaves out what the last one found, so that a grand total is found after its subtotals.
    """
    cents = _cents(figures[:, :_COLUMNS_COMPARED])
    found: set[int] = set()
    rows = [row for row in np.flatnonzero(cents.any(axis=1)).tolist() if row not in known]
    while new := _one_round(cents, [row for row in rows if row not in found]):
        found |= new
    return found


def rows_counted_twice(figures: np.ndarray, known: set[int]) -> set[int]:
    """The last row is a total. If the others add up to more, the subtotals without which they add up to it exactly."""
    cents = _cents(figures)
    cents = cents[:, cents[-1] != 0]
    rows = [row for row in np.flatnonzero(cents[:-1].any(axis=1)).tolist() if row not in known]
    # It may be the total of the last section alone, which starts below a heading or another total.
    made = cents[rows[::-1]].cumsum(axis=0)[::-1]
    if (made[[at == 0 or row - 1 in known for at, row in enumerate(rows)]] == cents[-1]).any():
        return set()
    # A subtotal is below its rows or above them, and a group may have a single row.
    for shortest, order in product((2, 1), (rows, rows[::-1])):
        found = _closing_a_run(cents, order, shortest)
        if found and (cents[[row for row in rows if row not in found]].sum(axis=0) == cents[-1]).all():
            return found
    return set()


class Groups(NamedTuple):
    """What a walk down the table makes of the rows that may be subtotals."""

    closing: dict[int, int]
    """Those that add up the rows since the last one, each with how many those are."""
    stale: list[int]
    """Those that don't, though the next adds up the rows since. An edit has left them behind."""
    loose: list[int]
    """Those that no later one tells of."""


def groups_of(figures: np.ndarray, rows: list[int], suspects: set[int], known: set[int]) -> Groups:
    """`rows` are in the order to walk in. The `known` totals are among them, and end a group whatever they say."""
    cents = _cents(figures)
    values = list(_side_by_side(cents[:, cents[sorted(suspects)].any(axis=0)], rows))
    sums, start, passed = [0, *accumulate(values)], 0, list[int]()
    groups = Groups({}, [], [])
    for at, row in ((at, row) for at, row in enumerate(rows) if row in suspects or row in known):
        if at > start and values[at] == sums[at] - sums[start] != 0:
            groups.closing[row] = at - start
        elif passed and at > passed[-1] + 2 and values[at] == sums[at] - sums[passed[-1] + 1] != 0:
            groups.closing[row] = at - passed[-1] - 1
            groups.stale.extend(rows[one] for one in passed)
        elif row in known:
            groups.loose.extend(rows[one] for one in passed)
        else:
            passed.append(at)
            continue
        start, passed = at + 1, []
    groups.loose.extend(rows[one] for one in passed)
    return groups


def closed_runs(
    figures: Iterable[tuple[int, int]], may_close: Callable[[int, int], bool]
) -> Iterator[tuple[int, list[int]]]:
    """Takes rows with their figures. Gives each that equals the sum of those since the last such row, with theirs.

    `may_close` takes a row and the length of its run.
    """
    run, made = list[int](), 0
    for row, figure in figures:
        if figure == made and may_close(row, len(run)):
            yield row, run
            run, made = [], 0
        else:
            run.append(figure)
            made += figure


def _closing_a_run(cents: np.ndarray, rows: list[int], shortest: int) -> set[int]:
    """In every column. One of the runs must be longer than a row."""
    figures = zip(rows, _side_by_side(cents, rows), strict=True)
    runs = dict(closed_runs(figures, lambda _, length: length >= shortest))
    return set(runs) if any(len(run) > 1 for run in runs.values()) else set()


def _side_by_side(cents: np.ndarray, rows: list[int]) -> Iterator[int]:
    """Each row as one long number, so that its columns add up at once."""
    return (sum(cell << 64 * at for at, cell in enumerate(cells)) for cells in cents[rows].tolist())


def _cents(figures: np.ndarray) -> np.ndarray:
    return np.asarray(np.round(np.nan_to_num(figures).clip(-1e12, 1e12) * 100), np.int64)


def _one_round(cents: np.ndarray, rows: list[int]) -> set[int]:
    values = cents[rows]
    sums = np.vstack([np.zeros((1, cents.shape[1]), np.int64), values.cumsum(axis=0)])
    places = {total.tobytes(): at for at, total in enumerate(sums)}
    found = set()
    for at, own in enumerate(values):
        start, stop = places.get((sums[at] - own).tobytes(), at), places.get((sums[at + 1] + own).tobytes(), 0)
        if any(_is_no_chance(own, run) for run in (values[start:at], values[at + 1 : stop])):
            found.add(rows[at])
    return found


def _is_no_chance(total: np.ndarray, run: np.ndarray) -> bool:
    """Rent that is the same each month, or a tax in proportion to a price, agrees in all columns if it does in one."""
    return (
        len(run) > 1 and len(set(total.tolist()) - {0}) >= LEAST_COLUMNS and np.linalg.matrix_rank(run, rtol=0.01) > 1
    )
