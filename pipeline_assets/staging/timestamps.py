"""Times whose meaning depends on the other records of their file."""

from collections.abc import Iterable, Mapping
from datetime import timedelta

import polars as pl

from pipeline_assets.declarations.columns import Time
from pipeline_assets.declarations.feeds import Feed

_GAPS_THAT_SETTLE_AN_INTERVAL = 11


def series_of(feed: Feed, synonyms: Mapping[str, Mapping[int, int]]) -> pl.Expr:
    """Identifies the series, such as a turbine's readings, that a parsed record belongs to.

    `synonyms` maps each reference's surrogate keys to one for each record, so that an id and a serial are one series.
    """
    others = [name for name in feed.key if feed.column(name) in feed.read and feed.column(name) is not feed.stamp]
    named = (pl.col(name).replace(synonyms[name]) if synonyms.get(name) else pl.col(name) for name in others)
    return pl.struct("sheet_id", *named).hash().alias("series")


class RepeatedHour:
    """Tells summer from winter time in the hour that autumn repeats. Without a sign of either, it is summer time."""

    def __init__(self, feed: Feed, series: pl.Expr) -> None:
        self._feed, self._series = feed, series
        self._seen: dict[tuple[object, ...], int] = {}
        """The values, hashed, of the first record of each series at each time in that hour."""

    def settle(self, parsed: pl.DataFrame, details: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
        if not (stamp := self._feed.stamp):
            return parsed
        for column in (column for column in self._feed.read if isinstance(column, Time)):
            if not (winter := details[column.name]["winter_value"]).count():
                continue
            if column is not stamp:  # An end that would come before its start is in winter time.
                is_winter = (pl.col(column.name) < pl.col(stamp.name)) & winter.is_not_null()
                parsed = parsed.with_columns(pl.when(is_winter).then(winter).otherwise(column.name).alias(column.name))
            else:
                parsed = self._with_second_readings_in_winter(parsed, stamp, winter)
        return parsed

    def _with_second_readings_in_winter(self, parsed: pl.DataFrame, stamp: Time, winter: pl.Series) -> pl.DataFrame:
        """In a log, an equal record is only a repeat. In a series, two readings may well be equal."""
        positions, repeats = winter.is_not_null().arg_true(), []
        values = pl.struct(column.name for column in self._feed.read).hash().alias("_values")
        records = parsed[positions].select(self._series, stamp.name, values).rows()
        for position, (series, time, content) in zip(positions, records, strict=True):
            if (series, time) not in self._seen:
                self._seen[series, time] = content
            elif stamp.interval_seconds or content != self._seen[series, time]:
                repeats.append(position)
        return (
            parsed.with_columns(parsed[stamp.name].clone().scatter(repeats, winter.gather(repeats)))
            if repeats
            else parsed
        )


class Intervals:
    """How long a sheet's readings are, by which a stamp at a reading's end is moved to its start.

    It is the commonest gap of the series that day, or else of the series, of the sheet, or of the feed's other files.
    """

    def __init__(self, stamp: Time, series: pl.Expr, batches: Iterable[pl.DataFrame]) -> None:
        name, self._declared = stamp.name, stamp.interval_seconds
        self._time = pl.col(name)
        self._place = [series, (self._time - timedelta(seconds=1)).dt.date().alias("day")]
        gap = self._time.diff().over("series").dt.total_seconds()
        counts = [
            batch.select(*self._place, name)
            .drop_nulls()
            .unique()
            .sort("series", name)
            .group_by("series", "day", gap.alias("gap"))
            .len()
            .drop_nulls()
            for batch in batches
        ]
        schema = {"series": pl.UInt64, "day": pl.Date, "gap": pl.Int64, "len": pl.UInt32}
        self._gaps = pl.concat([pl.DataFrame(schema=schema), *counts]).with_columns(sheet=True)
        self._by_day, self._by_series = self._commonest("series", "day"), self._commonest("series")
        self.settled: int | None = next(iter(self._commonest("sheet")["gap"]), None)

    def to_starts(self, parsed: pl.DataFrame, usual: int | None) -> pl.DataFrame:
        """A stamp whose interval nothing tells is a bad value."""
        fallback = self.settled or usual or next(iter(self._commonest("sheet", least=1)["gap"]), self._declared)
        seconds = (
            parsed.select(self._place)
            .join(self._by_day, on=["series", "day"], how="left", maintain_order="left")
            .join(self._by_series, on="series", how="left", maintain_order="left")
            .select(pl.coalesce("gap", "gap_right", pl.lit(fallback, pl.Int64)))
        )
        return parsed.with_columns(self._time - pl.duration(seconds=pl.lit(seconds.to_series())))

    def _commonest(self, *group: str, least: int = _GAPS_THAT_SETTLE_AN_INTERVAL) -> pl.DataFrame:
        counts = self._gaps.group_by(*group, "gap").agg(pl.sum("len")).filter(pl.sum("len").over(group) >= least)
        return counts.group_by(group).agg(_commonest_gap())


def usual_interval(intervals: Iterable[int]) -> int | None:
    """The commonest of the intervals that a feed's sheets have."""
    counts = pl.Series("gap", list(intervals), pl.Int64).value_counts(name="len")
    seconds: int | None = counts.select(_commonest_gap()).item()
    return seconds


def _commonest_gap() -> pl.Expr:
    """The shorter on a tie."""
    return pl.col("gap").filter(pl.col("len") == pl.max("len")).min()
