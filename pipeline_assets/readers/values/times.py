"""Dates and times in the spellings that people and spreadsheets use."""

import re
from datetime import date

import polars as pl

from pipeline_assets.months import MONTH, MONTHS
from pipeline_assets.readers.values.cells import evidence_of, per_distinct_value, tidy_measure
from pipeline_assets.readers.values.zones import from_utc, to_utc

_WEEKDAY = "(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
_DATE = (
    rf"(?:{_WEEKDAY},? )?"
    rf"(?<a>[0-9]{{1,4}}|{MONTH})(?:st|nd|rd|th)?(?: de |[-/. ]+)"
    rf"(?<b>[0-9]{{1,2}}|{MONTH})(?:st|nd|rd|th)?(?: de |[-/., ]+)(?<c>[0-9]{{1,4}})"
)
# Hours ahead of UTC. CST, IST and BST each name several zones, so they tell only that the clock is a local one.
_ZONE_NAMES = {"pst": -8, "pdt": -7, "mst": -7, "mdt": -6, "cdt": -5, "est": -5, "edt": -4, "cet": 1, "cest": 2}
_ZONE_NAMES |= {"mez": 1, "mesz": 2, "eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
_LOCAL_NAMES = ["cst", "ist", "bst"]
_ZONE = "|".join([*_ZONE_NAMES, *_LOCAL_NAMES])
_CLOCK = (
    r"(?<hour>[0-9]{1,2})[:.](?<minute>[0-9]{2})(?:[:.](?<second>[0-9]{2}(?:[.,][0-9]+)?))? ?"
    r"(?:(?<half>[ap])\.?m\.?)? ?"
    r"(?<zone>z|(?:utc|gmt)?[+-][0-9]{1,2}(?::?[0-9]{2})?|utc|gmt|" + _ZONE + ")?"
)
_FROM_AND_TO = r" [0-9]{1,2}[:.][0-9]{2}-([0-9]{1,2}):[0-9]{2}$"
"""11:00-12:00 is likelier a shift than an offset: programs write seconds, or a T."""
_MOMENT = rf"^'?{_DATE}\.?(?:(?:t|,? +(?:at )?){_CLOCK})?$"
_DATE_WORD = rf"{MONTH}|{_WEEKDAY}|[hmstz]|[ap]m|utc|gmt|de|st|nd|rd|th|kl|uhr|date"
ONLY_DATE_WORDS = rf"^\PL*(?:(?:{_DATE_WORD})(?:\PL+|$))*$"
"""Matches lower-case text that has no other letters."""
TIME_ONLY_DATE = date(1899, 12, 31)
"""The day that a time given alone is put on, as spreadsheets do."""


_LAST_SHORT_YEAR = date(2068, 12, 31)
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ](?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]Z?$"
COMPACT_DATE = r"^(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{6})?$"
UNIX_TIME = r"^1[0-9]{9}(?:[0-9]{3})?$"
"""Seconds or milliseconds since 1970, as APIs give them, from 2001 to 2033."""
_DOT_NET = r"^/Date\(([0-9]{13})(?:[+-][0-9]{4})?\)/$"
_SERIAL_ZERO = date(1899, 12, 30)
_SERIAL = r"^[1-7][0-9]{4}(?:[.,][0-9]+)?$"
"""The days from 1927 to 2118, as spreadsheets count them."""


def parse_times(
    text: pl.Series,
    *,
    order: str = "day-first",
    date_format: str = "",
    zone: str = "UTC",
    to_zone: str = "UTC",
    keeps_clock: bool = False,
    latest: date | None = None,
) -> pl.DataFrame:
    """Columns `value`, `written_day`, `is_bad`, `needs`, and `winter_value` for a time in the hour that repeats.

    `short_date` is 2514 for 25/03/14: the first and last part of a date that could start with a two-digit year.
    Times with no offset are in `zone`. Values are on the clocks of `to_zone`, but with `keeps_clock` a time with an
    offset stays on its own. `day` is the day as it is written, or its value's for a time other than midnight
    that has an offset.
    A two-digit year is the last one that puts the date on or before `latest`, which is in 2068 unless given.
    """

    def parse(distinct: pl.LazyFrame) -> pl.LazyFrame:
        is_iso = distinct.select(pl.col("text").str.contains(_ISO).all()).collect().item()
        written = _from_iso(distinct) if is_iso else _as_written(distinct.select(tidy_measure(pl.col("text"))), order)
        written = _by_format(written, date_format) if date_format else written
        return _in_zone(_in_century(written, latest or _LAST_SHORT_YEAR), zone, to_zone, keeps_clock)

    return per_distinct_value(text, parse)


def _from_iso(distinct: pl.LazyFrame) -> pl.LazyFrame:
    """What `_as_written` gives, by a shorter way, for the form that machines write."""
    text = pl.col("text")
    return distinct.with_columns(
        written=text.str.head(19)
        .str.replace(" ", "T", literal=True)
        .str.to_datetime("%FT%T", time_unit="us", strict=False),
        offset=pl.when(text.str.ends_with("Z")).then(pl.duration(minutes=0)),
        is_local=False,
        has_short_year=False,
        short_date=pl.lit(None, pl.Int16),
        needs=pl.lit(0, pl.UInt8),
    )


def _as_written(distinct: pl.LazyFrame, order: str) -> pl.LazyFrame:
    """Adds `written`, `offset`, `is_local`, `has_short_year`, `short_date` and `needs`."""
    a, b, c, hour, minute, second, half, zone = map(pl.col, ["a", "b", "c", "hour", "minute", "second", "half", "zone"])
    spelled_out = (
        pl.col("text")
        .str.to_lowercase()
        .str.replace(r"^([0-9]{8})([0-9]{6})$", "${1}t${2}")
        .str.replace(rf"^([0-9]{{1,2}})({MONTH})([0-9]{{2}})", "${1} ${2} ${3}")
        .str.replace(r"^([0-9]{4})年 ?([0-9]{1,2})月 ?([0-9]{1,2})日", "${1}-${2}-${3}")
        .str.replace(r"^([0-9]{4}):?([0-9]{2}):?([0-9]{2})(t| |$)", "${1}-${2}-${3}${4}")
        .str.replace(r"t([0-9]{2})([0-9]{2})([0-9]{2})", "t${1}:${2}:${3}")
        .str.replace(r"^([0-9]{1,2}:)", f"{TIME_ONLY_DATE} ${{1}}")
    )
    year_first = a.str.contains("^[0-9]{4}$")
    day_first = pl.when(year_first).then(_date(a, b, c)).otherwise(_date(c, b, a))
    other_way = pl.when(year_first).then(_date(a, b, c)).otherwise(_date(c, a, b))
    has_month_name = a.is_in(list(MONTHS)) | b.is_in(list(MONTHS))
    named = pl.when(has_month_name).then(pl.coalesce("day_first", "other_way"))

    hours, minutes = hour.cast(pl.Int64), minute.cast(pl.Int64)
    to_the_microsecond = second.str.head(len("59.999999"))  # Rounding the rest could move it to the next day.
    seconds = to_the_microsecond.str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)
    hours = pl.when(half.is_null()).then(hours).when(hours <= 12).then(hours % 12 + 12 * (half == "p"))
    clock = hours * 3600 + minutes * 60 + seconds
    since_midnight = pl.when(hour.is_null()).then(0).when(minutes < 60, seconds < 60, clock <= 86400).then(clock)
    is_shift = pl.col("text").str.extract(_FROM_AND_TO).cast(pl.Int64) >= hours
    day = pl.col("other_way" if order == "month-first" else "day_first")
    short_year_first = pl.when(a.str.contains("^[0-9]{2}$"), ~has_month_name, c.str.len_bytes() <= 2).then(
        _date(a, b, c)
    )
    if order == "year-first":
        day = pl.coalesce(
            short_year_first,
            pl.when(pl.col("day_first") == pl.col("other_way"), year_first | (c.str.len_bytes() != 2)).then(day),
        )
    written = day.cast(pl.Datetime("us")) + pl.duration(microseconds=(since_midnight * 1e6).round().cast(int))
    serial = pl.col("text").str.extract(_SERIAL, 0).str.replace(",", ".", literal=True).cast(pl.Float64)
    from_serial = pl.lit(_SERIAL_ZERO, pl.Datetime("us")) + pl.duration(seconds=(serial * 86400).round().cast(int))
    ticks = pl.col("text").str.replace(_DOT_NET, "${1}").str.extract(UNIX_TIME, 0).str.pad_end(13, "0").cast(pl.Int64)
    return (
        distinct.with_columns(parts=spelled_out.str.extract_groups(_MOMENT))
        .unnest("parts")
        .with_columns(day_first=day_first, other_way=other_way)
        .with_columns(day_first=pl.coalesce(named, "day_first"), other_way=pl.coalesce(named, "other_way"))
        .select(
            "text",
            written=pl.coalesce(written, from_serial, (ticks * 1000).cast(pl.Datetime("us"))),
            offset=_offset(pl.when(ticks.is_null()).then(zone).otherwise(pl.lit("z"))),
            is_local=(zone.is_in(_LOCAL_NAMES) | is_shift).fill_null(False),
            has_short_year=(~year_first & (c.str.len_bytes() < 4)).fill_null(False),
            short_date=pl.when(short_year_first.is_not_null(), c.str.len_bytes() == 2).then(a + c).cast(pl.Int16),
            needs=evidence_of(pl.col("day_first"), pl.col("other_way")),
        )
    )


def _date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    full_year = pl.when(year.str.len_bytes() == 4).then(year).when(year.str.len_bytes() == 2).then("20" + year)
    month = month.replace({name: str(number) for name, number in MONTHS.items()})
    return pl.concat_str(full_year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)


def _offset(zone: pl.Expr) -> pl.Expr:
    parts = zone.str.extract_groups(r"([+-])([0-9]{1,2}?):?([0-9]{2})?$").struct
    sign = pl.when(parts[0] == "-").then(-1).otherwise(1)
    minutes = parts[1].cast(pl.Int64).fill_null(0) * 60 + parts[2].cast(pl.Int64).fill_null(0)
    named = zone.replace_strict(_ZONE_NAMES, default=0, return_dtype=pl.Int64) * 60
    return pl.when(zone.is_not_null()).then(pl.duration(minutes=sign * minutes + named))


def _by_format(written: pl.LazyFrame, date_format: str) -> pl.LazyFrame:
    """The user's format goes first. Cells that it doesn't fit still read, if only one way is possible."""
    text, fits = pl.col("text"), pl.col("formatted").is_not_null()
    formatted = text.str.to_datetime(date_format.replace(".%f", "%.f"), strict=False, time_unit="us")
    formatted = formatted.dt.replace_time_zone(None)
    offset = pl.lit(None, pl.Duration("us"))
    if re.search("%:?z|%s", date_format):
        # Polars has taken the offset off already. It goes back on, to give the clock as it is written.
        offset = _offset(text.str.extract(r"[:\d ]([+-]\d\d:?\d\d)(?:\D*)$").fill_null("z"))
        formatted += offset
    return written.with_columns(formatted=formatted).select(
        "text",
        written=pl.coalesce("formatted", pl.when(pl.col("needs") == 0).then("written")),
        offset=pl.when(fits).then(offset).otherwise("offset"),
        is_local=~fits & pl.col("is_local"),
        has_short_year=pl.when(fits).then("%y" in date_format).otherwise("has_short_year"),
        needs=pl.col("needs") * 0,
        short_date=pl.lit(None, pl.Int16),
    )


def _in_century(times: pl.LazyFrame, latest: date) -> pl.LazyFrame:
    written = pl.col("written")
    is_ahead = pl.col("has_short_year") & (written.dt.date() > latest)
    return times.with_columns(pl.when(is_ahead).then(written.dt.offset_by("-100y")).otherwise(written))


def _in_zone(times: pl.LazyFrame, zone: str, to_zone: str, keeps_clock: bool) -> pl.LazyFrame:
    written, offset = pl.col("written"), pl.col("offset")
    is_sane = written.dt.year().is_between(1000, 9998) & (offset.dt.total_hours().abs().fill_null(0) <= 14)
    plain = pl.when(offset.is_null()).then(written)
    summer, winter = (plain if zone == to_zone else from_utc(to_utc(plain, zone, fold), to_zone) for fold in (0, 1))
    placed = written if keeps_clock else from_utc(pl.when(~pl.col("is_local")).then(written - offset), to_zone)
    return (
        times.with_columns(pl.when(is_sane).then(written))
        .with_columns(value=pl.when(offset.is_null()).then(summer).otherwise(placed), winter=winter)
        .select(
            "value",
            "needs",
            "short_date",
            written_day=written.dt.date(),
            day=pl.when(offset.is_null() | (written == written.dt.truncate("1d")))
            .then(written)
            .otherwise("value")
            .dt.date(),
            is_bad=pl.col("text").is_not_null() & pl.col("value").is_null(),
            winter_value=pl.when(pl.col("winter") != pl.col("value")).then("winter"),
        )
    )
