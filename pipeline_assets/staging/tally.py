"""What is counted and summed of typed records on their way to the store, so that nothing has to read them back."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import date
from functools import reduce
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from pipeline_assets.declarations.columns import Number
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.staging.pasted import Paste, pastes_in
from pipeline_assets.staging.references import surrogate_key_column
from pipeline_assets.staging.tables import own_columns, typed_schema
from pipeline_assets.storage.partition_state import UNDATED

SheetDay = tuple[int, date]
_MOST_HASHES = 1 << 20
"""As many rows as a spreadsheet holds."""
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_NO_DAY = -(2**31)


class Tally:
    """It takes the batches in their order, in which each sheet's records follow one another."""

    def __init__(self, feed: Feed, synonyms: Mapping[str, Mapping[int, int]]) -> None:
        self.feed = feed
        self.rows: Counter[SheetDay] = Counter()
        self.sums: dict[SheetDay, Counter[str]] = defaultdict(Counter)
        """Of the records that are not rejected: `rows`, and for each watched column `<name> count` and `<name> sum`."""
        self.in_range = {
            c.name for c in own_columns(feed) if isinstance(c, Number) and (c.allowed or c.name in feed.watched)
        }
        """The columns of numbers in which no such record has a value that is out of range, or missing."""
        self.may_repeat: set[int] = set()
        """The sheets in which a key may repeat."""
        self.pastes: dict[int, list[Paste]] = {}
        """By sheet, in a feed with no key."""
        self._keys = _keys(feed, synonyms)
        self._sheet_id, self._hashes = 0, list[np.ndarray]()

    def add(self, typed: pa.Table) -> None:
        feed = self.feed
        needed = {"_sheet", "_rejected", feed.day, *self.in_range, *(key.meta.root_names()[0] for key in self._keys)}
        records = pl.DataFrame(typed.select([name for name in typed.column_names if name in needed]))
        starts, places, groups = _runs(records["_sheet"], records[feed.day] if feed.day else None)

        def by_place(values: np.ndarray) -> list[Any]:
            return list(map(float, np.bincount(groups, np.add.reduceat(values, starts))))

        rows = np.bincount(groups, np.diff(starts, append=len(records))).astype(int).tolist()
        self.rows.update(dict(zip(places, rows, strict=True)))
        rejected = records["_rejected"].arg_true()[: 0 if feed.keeps_invalid else None].to_numpy()
        sums = {"rows": _less(rows, groups, starts, rejected)}
        for name in list(self.in_range):
            column = feed.column(name)
            if not (records[name].count() or column.required):
                continue
            numbers = records[name].cast(pl.Float64).to_numpy(writable=True)
            numbers[rejected] = np.nan
            empty = np.flatnonzero(np.isnan(numbers))
            ends = (np.fmin.reduce(numbers), np.fmax.reduce(numbers)) if len(empty) < len(numbers) else (None, None)
            if (column.required and len(empty) > len(rejected)) or not column.allows_all_between(*ends):
                self.in_range.remove(name)
            elif name in feed.watched:
                numbers[empty] = 0
                sums |= {f"{name} count": _less(rows, groups, starts, empty), f"{name} sum": by_place(numbers)}
        for at, place in enumerate(places):
            self.sums[place].update({name: totals[at] for name, totals in sums.items()})
        if not feed.key:
            values = pl.DataFrame(typed.drop_columns(["_sheet", "source_line"]))
            self._probe(values.hash_rows().to_numpy(), records["_sheet"], rejected[:0])
        elif self._keys:
            self._probe(reduce(_mixed, map(_numbered, records.select(self._keys))), records["_sheet"], rejected)
        else:
            self.may_repeat.update(sheet_id for sheet_id, _ in places)

    def measures(self, day: date, sheet_ids: Iterable[int]) -> dict[str, tuple[int, float | None]]:
        """Over these sheets' records of a day: each column in range, with its empty values and its mean."""
        sums = Counter[str]()
        for sheet_id in sheet_ids:
            sums.update(self.sums.get((sheet_id, day), ()))
        counts = {name: sums[f"{name} count"] for name in self.in_range}
        return {name: (sums["rows"] - n, sums[f"{name} sum"] / n if n else None) for name, n in counts.items()}

    def _probe(self, hashes: np.ndarray, sheet_ids: pl.Series, rejected: np.ndarray) -> None:
        """Takes hashes of the keys, or with no key of whole records. A sheet may go on in the next batch."""
        start = 0
        for length, sheet_id in sheet_ids.rle().struct.unnest().select("len", "value").iter_rows():
            if sheet_id != self._sheet_id:
                self.finish()
                self._sheet_id = sheet_id
            if sum(map(len, self._hashes)) > _MOST_HASHES:
                self.may_repeat.add(sheet_id)
            else:
                own = rejected[(rejected >= start) & (rejected < start + length)] - start
                self._hashes.append(np.delete(hashes[start : start + length], own))
            start += length

    def finish(self) -> None:
        """For when the last sheet has had all its records."""
        if not self._hashes:
            return
        hashes, self._hashes = np.concatenate(self._hashes), []
        if not self.feed.key:
            self.pastes[self._sheet_id] = pastes_in(hashes)
        elif pl.Series(hashes).n_unique() < len(hashes):
            self.may_repeat.add(self._sheet_id)


def _keys(feed: Feed, synonyms: Mapping[str, Mapping[int, int]]) -> list[pl.Expr]:
    """None, if a part of the key is looked up. An id and a serial of one record are one key."""
    names = {name: name for name in feed.key} | {c.name: surrogate_key_column(c) for c in feed.references}
    if any(names[name] not in typed_schema(feed) for name in feed.key):
        return []
    others = {name: {a: b for a, b in synonyms.get(name, {}).items() if a != b} for name in feed.key}
    return [pl.col(names[name]).replace(others[name]) if others[name] else pl.col(names[name]) for name in feed.key]


def _numbered(values: pl.Series) -> np.ndarray:
    """Equal values get equal numbers. Only a rejected record has an empty one."""
    physical = values.to_physical()
    is_whole = physical.dtype in (pl.Int32, pl.Int64)
    return (physical.fill_null(0) if is_whole else values.hash()).to_numpy().astype(np.uint64)


def _mixed(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.asarray(one * _ODD_MULTIPLIER + other)


def _runs(sheet_ids: pl.Series, days: pl.Series | None) -> tuple[np.ndarray, list[SheetDay], np.ndarray]:
    """Records mostly come in long runs of one day: where each starts, the sheets' days, and which each run is of."""
    ids = sheet_ids.to_numpy()
    numbers = np.zeros(len(ids), np.int32) if days is None else days.to_physical().fill_null(_NO_DAY).to_numpy()
    starts = np.flatnonzero(np.r_[True, (ids[1:] != ids[:-1]) | (numbers[1:] != numbers[:-1])])
    sheets = np.cumsum(np.r_[True, np.diff(ids[starts]) != 0])
    _, firsts, groups = np.unique((sheets << 32) + numbers[starts], return_index=True, return_inverse=True)
    dates = [None] * len(firsts) if days is None else days[starts[firsts]]
    return starts, [(int(sheet), day or UNDATED) for sheet, day in zip(ids[starts[firsts]], dates, strict=True)], groups


def _less(rows: list[int], groups: np.ndarray, starts: np.ndarray, positions: np.ndarray) -> list[Any]:
    """Each place's rows, without those at these positions."""
    left_out = np.bincount(groups[np.searchsorted(starts, positions, "right") - 1], minlength=len(rows))
    return list(map(int, rows - left_out))
