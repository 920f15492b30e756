"""Rows that stand twice in one sheet, in the same order, as when a block is pasted twice."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

FEWEST_ROWS = 4
"""Different ones. Two customers may well buy the same three things."""
_LONG_SHEET = 50
_MOST_DISTANCES = 5
_MOST_CHANCE = 0.01


class Paste(NamedTuple):
    """Positions among the sheet's records."""

    original: int
    copy: int
    rows: int


def pastes_in(hashes: np.ndarray) -> list[Paste]:
    """Takes a hash of each record. The more equal rows the sheet has otherwise, the longer a block has to be."""
    equal = len(hashes) - pl.Series(hashes).n_unique()
    # Where two customers' rows can be equal, a long sheet has more equal rows than those of one block.
    fewest = equal if equal == FEWEST_ROWS - 1 and len(hashes) > _LONG_SHEET else FEWEST_ROWS
    if equal < fewest:
        return []
    found = []
    for paste in (paste for distance in _distances(hashes, fewest) for paste in _blocks(hashes, distance, fewest)):
        copy = slice(paste.copy, paste.copy + paste.rows)
        others = pl.Series(np.delete(hashes, copy))
        chance = len(hashes) * (1 - others.n_unique() / len(others)) ** paste.rows
        if len(set(hashes[copy])) >= fewest and chance < _MOST_CHANCE:
            found.append(paste)
    return found


def _distances(hashes: np.ndarray, fewest: int) -> list[int]:
    """Those at which a few rows most often come again."""
    windows = hashes[fewest - 1 :]
    for back in range(1, fewest):
        windows = windows * np.uint64(31) + hashes[fewest - 1 - back :][: len(windows)]
    if pl.Series(windows).n_unique() == len(windows):
        return []
    order = np.argsort(windows, kind="stable")
    distances, counts = np.unique(np.diff(order)[np.diff(windows[order]) == 0], return_counts=True)
    return list(map(int, distances[np.argsort(-counts, kind="stable")[:_MOST_DISTANCES]]))


def _blocks(hashes: np.ndarray, distance: int, fewest: int) -> Iterator[Paste]:
    """Rows that go on repeating for longer than that distance are a routine, such as a daily round."""
    edges = np.flatnonzero(np.diff(np.r_[False, hashes[distance:] == hashes[:-distance], False]))
    starts, lengths = edges[::2], np.diff(edges)[::2]
    for at in np.flatnonzero((lengths >= fewest) & (lengths <= distance)):
        yield Paste(int(starts[at]), int(starts[at]) + distance, int(lengths[at]))
