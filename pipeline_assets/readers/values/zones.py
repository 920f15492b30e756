"""Moving times between zones by the `tzdata` package alone. Polars' own zone data lags behind it."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

import polars as pl

_DAY = timedelta(days=1)


def to_utc(clock: pl.Expr, zone: str, fold: int = 0) -> pl.Expr:
    """Null in the hour that clocks skip. In the hour that they repeat, `fold` 0 is the first time and 1 the second."""

    def offset_at(moment: datetime) -> timedelta | None:
        first, second = (moment.replace(tzinfo=_zone(zone), fold=n).utcoffset() or timedelta() for n in (0, 1))
        return None if first < second else (first, second)[fold]

    return clock if zone == "UTC" else clock - _offsets(clock, offset_at)


def from_utc(utc: pl.Expr, zone: str) -> pl.Expr:
    def offset_at(moment: datetime) -> timedelta | None:
        return moment.replace(tzinfo=UTC).astimezone(_zone(zone)).utcoffset()

    return utc if zone == "UTC" else utc + _offsets(utc, offset_at)


@cache
def _zone(name: str) -> ZoneInfo:
    """`ZoneInfo(name)` prefers the system's data, which may be older."""
    data = files("tzdata.zoneinfo").joinpath(*name.split("/"))
    if not data.is_file():
        return ZoneInfo(name)
    with data.open("rb") as file:
        return ZoneInfo.from_file(file, name)


def _offsets(moments: pl.Expr, offset_at: Callable[[datetime], timedelta | None]) -> pl.Expr:
    """Looks up each day once, and each time only on the few days when clocks change."""

    def look_up(times: pl.Series) -> pl.Series:
        days = times.dt.truncate("1d")
        distinct = days.drop_nulls().unique()
        changes = [day for day in distinct if (usual := offset_at(day)) is None or usual != offset_at(day + _DAY)]
        keys = times.zip_with(days.is_in(pl.Series(changes, dtype=days.dtype).implode()).fill_null(False), days)
        known = keys.drop_nulls().unique()
        offsets = pl.Series(list(map(offset_at, known)), dtype=pl.Duration("us"))
        return keys.replace_strict(known, offsets, default=None, return_dtype=offsets.dtype)

    return moments.map_batches(look_up, pl.Duration("us"))
