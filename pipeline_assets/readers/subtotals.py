"""Finding subtotals by arithmetic alone, in reports that label them like any other row."""

import numpy as np

LEAST_COLUMNS = 4
MOST_ROWS = 5_000
_COLUMNS_COMPARED = 6
"""The last columns of a report are often shares and averages, which don't add up."""


def rows_that_add_up(figures: np.ndarray, known: set[int]) -> set[int]:
    """The rows that equal, in every column, the sum of two or more rows just above or just below them.

    Each round leaves out what the last one found, so that a grand total is found after its subtotals.
    """
    cents = np.round(np.nan_to_num(figures[:, :_COLUMNS_COMPARED]).clip(-1e12, 1e12) * 100).astype(np.int64)
    found: set[int] = set()
    rows = [row for row in np.flatnonzero(cents.any(axis=1)).tolist() if row not in known]
    while new := _one_round(cents, [row for row in rows if row not in found]):
        found |= new
    return found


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
