"""Times whose meaning depends on the other records of their file."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import timedelta

import polars as pl

from pipeline_assets.declarations.feeds import Feed

DEFAULT_INTERVAL_SECONDS = 600
_GAPS_THAT_SETTLE_AN_INTERVAL = 11


def series_of(feed: Feed) -> pl.Expr:
    """Identifies the series, such as a turbine's readings, that a parsed record belongs to."""
    others = [c.name for c in feed.read if c.name in feed.key and c is not feed.stamp]
    return pl.struct("sheet_id", *others).hash().alias("series")


class RepeatedHour:
    """In the hour that autumn repeats, a series' first reading at a time is summer time, and its second winter time."""

    def __init__(self) -> None:
        self._seen: set[tuple[object, ...]] = set()

    def settle(self, parsed: pl.DataFrame, feed: Feed, name: str, winter: pl.Series) -> pl.Series:
        positions, repeats = winter.is_not_null().arg_true(), []
        for position, reading in zip(positions, parsed[positions].select(series_of(feed), name).rows(), strict=True):
            if reading in self._seen:
                repeats.append(position)
            self._seen.add(reading)
        return parsed[name].clone().scatter(repeats, winter.gather(repeats)) if repeats else parsed[name]


class Intervals:
    """How long a sheet's readings are, by which a stamp at a reading's end is moved to its start."""

    def __init__(self, feed: Feed, name: str, batches: Iterable[pl.DataFrame]) -> None:
        self._feed, self._name = feed, name
        by_series: dict[int, Counter[int]] = {}
        for batch in batches:
            times = batch.select(series_of(feed), name).drop_nulls().unique().sort("series", name)
            gaps = times.select("series", gap=pl.col(name).diff().over("series").dt.total_seconds()).drop_nulls()
            for series, gap, count in gaps.group_by("series", "gap").len().iter_rows():
                by_series.setdefault(series, Counter())[gap] += count
        self._pooled = sum(by_series.values(), Counter())
        self._own = {series: gap for series, gaps in by_series.items() if (gap := _settled(gaps))}
        self.settled = _settled(self._pooled)

    def to_starts(self, parsed: pl.DataFrame, usual: int | None) -> pl.DataFrame:
        fallback = self.settled or usual or _commonest(self._pooled) or DEFAULT_INTERVAL_SECONDS
        seconds = series_of(self._feed).replace_strict(self._own, default=fallback) if self._own else pl.lit(fallback)
        return parsed.with_columns(pl.col(self._name) - seconds * timedelta(seconds=1))


def _commonest(gaps: Mapping[int, int]) -> int | None:
    return min(gaps, key=lambda gap: (-gaps[gap], gap), default=None)


def _settled(gaps: Counter[int]) -> int | None:
    return _commonest(gaps) if gaps.total() >= _GAPS_THAT_SETTLE_AN_INTERVAL else None
