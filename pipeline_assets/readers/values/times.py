"""Dates and times in the spellings that people and spreadsheets use."""

from datetime import date
from typing import Literal

import polars as pl

from pipeline_assets.readers.values.cells import needs, per_distinct_value, tidy_measure

# English, Portuguese, Spanish, Danish and German.
_MONTH_NAMES = [
    "jan january janeiro ene enero januar",
    "feb february fev fevereiro febrero februar",
    "mar march março marco marzo marts mär mrz märz",
    "apr april abr abril",
    "may mai maio mayo maj",
    "jun june junho junio juni",
    "jul july julho julio juli",
    "aug august ago agosto",
    "sep sept september set setembro septiembre",
    "oct october out outubro octubre okt oktober",
    "nov november novembro noviembre",
    "dec december dez dezembro dic diciembre dezember",
]
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
MONTH = "|".join(_MONTHS)
_WEEKDAY = "(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
_DATE = (
    rf"(?:{_WEEKDAY},? )?"
    rf"(?<a>[0-9]{{1,4}}|{MONTH})(?:st|nd|rd|th)?(?: de |[-/. ]+)"
    rf"(?<b>[0-9]{{1,2}}|{MONTH})(?:st|nd|rd|th)?(?: de |[-/., ]+)(?<c>[0-9]{{1,4}})"
)
_CLOCK = (
    r"(?<hour>[0-9]{1,2})[:.](?<minute>[0-9]{2})(?:[:.](?<second>[0-9]{2}(?:[.,][0-9]+)?))? ?"
    r"(?:(?<half>[ap])\.?m\.?)? ?"
    r"(?<zone>z|(?:utc|gmt)?[+-][0-9]{1,2}(?::?[0-9]{2})?|utc|gmt)?"
)
_MOMENT = rf"^{_DATE}(?:(?:t|,? +){_CLOCK})?$"
_DATE_WORD = rf"{MONTH}|{_WEEKDAY}|[hmstz]|[ap]m|utc|gmt|de|st|nd|rd|th|kl|uhr"
ONLY_DATE_WORDS = rf"^\PL*(?:(?:{_DATE_WORD})(?:\PL+|$))*$"
"""Matches lower-case text that has no other letters."""
TIME_ONLY_DATE = date(1899, 12, 31)
"""The day that a time given alone is put on, as spreadsheets do."""


def parse_times(
    text: pl.Series, *, order: str = "day-first", date_format: str = "", zone: str = "UTC", to_zone: str = "UTC"
) -> pl.DataFrame:
    """Columns `value`, `written_day`, `is_bad`, `needs`, and `winter_value` for a time in the hour that repeats.

    `short_date` is 2514 for 25/03/14: the first and last part of a date that could start with a two-digit year.
    Times with no offset are in `zone`. Values are on the clocks of `to_zone`.
    """

    def parse(distinct: pl.LazyFrame) -> pl.LazyFrame:
        written = _as_written(distinct.select(tidy_measure(pl.col("text"))), order)
        return _in_zone(_by_format(written, date_format) if date_format else written, zone, to_zone)

    return per_distinct_value(text, parse)


def _as_written(distinct: pl.LazyFrame, order: str) -> pl.LazyFrame:
    """Adds `written`, `offset` and `needs`."""
    a, b, c, hour, minute, second, half, zone = map(pl.col, ["a", "b", "c", "hour", "minute", "second", "half", "zone"])
    spelled_out = (
        pl.col("text")
        .str.to_lowercase()
        .str.replace(r"^([0-9]{4})([0-9]{2})([0-9]{2})(t| |$)", "${1}-${2}-${3}${4}")
        .str.replace(r"t([0-9]{2})([0-9]{2})([0-9]{2})", "t${1}:${2}:${3}")
        .str.replace(r"^([0-9]{1,2}:)", f"{TIME_ONLY_DATE} ${{1}}")
    )
    year_first = a.str.contains("^[0-9]{4}$")
    day_first = pl.when(year_first).then(_date(a, b, c)).otherwise(_date(c, b, a))
    other_way = pl.when(year_first).then(_date(a, b, c)).otherwise(_date(c, a, b))
    has_month_name = a.is_in(list(_MONTHS)) | b.is_in(list(_MONTHS))
    named = pl.when(has_month_name).then(pl.coalesce("day_first", "other_way"))

    hours, minutes = hour.cast(pl.Int64), minute.cast(pl.Int64)
    seconds = second.str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)
    hours = pl.when(half.is_null()).then(hours).when(hours <= 12).then(hours % 12 + 12 * (half == "p"))
    clock = hours * 3600 + minutes * 60 + seconds
    since_midnight = pl.when(hour.is_null()).then(0).when(minutes < 60, seconds < 60, clock <= 86400).then(clock)
    day = pl.col("other_way" if order == "month-first" else "day_first")
    short_year_first = pl.when(a.str.contains("^[0-9]{2}$"), ~has_month_name, c.str.len_bytes() <= 2).then(
        _date(a, b, c)
    )
    if order == "year-first":
        day = pl.coalesce(
            short_year_first, pl.when(pl.col("day_first") == pl.col("other_way"), c.str.len_bytes() != 2).then(day)
        )
    return (
        distinct.with_columns(parts=spelled_out.str.extract_groups(_MOMENT))
        .unnest("parts")
        .with_columns(day_first=day_first, other_way=other_way)
        .with_columns(day_first=pl.coalesce(named, "day_first"), other_way=pl.coalesce(named, "other_way"))
        .select(
            "text",
            written=day.cast(pl.Datetime("us")) + pl.duration(microseconds=(since_midnight * 1e6).round().cast(int)),
            offset=_offset(zone),
            short_date=pl.when(short_year_first.is_not_null(), c.str.len_bytes() == 2).then(a + c).cast(pl.Int16),
            needs=needs(pl.col("day_first"), pl.col("other_way")),
        )
    )


def _date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    century = pl.when(year.str.len_bytes() == 4).then(pl.lit("")).when(year.str.len_bytes() == 2)
    full_year = century.then(pl.when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19"))) + year
    month = month.replace({name: str(number) for name, number in _MONTHS.items()})
    return pl.concat_str(full_year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)


def _offset(zone: pl.Expr) -> pl.Expr:
    parts = zone.str.extract_groups(r"([+-])([0-9]{1,2}?):?([0-9]{2})?$").struct
    sign = pl.when(parts[0] == "-").then(-1).otherwise(1)
    minutes = parts[1].cast(pl.Int64).fill_null(0) * 60 + parts[2].cast(pl.Int64).fill_null(0)
    return pl.when(zone.is_not_null()).then(pl.duration(minutes=sign * minutes))


def _by_format(written: pl.LazyFrame, date_format: str) -> pl.LazyFrame:
    """The user's format goes first. Cells that it doesn't fit still read, if only one way is possible."""
    formatted = pl.col("text").str.to_datetime(date_format.replace(".%f", "%.f"), strict=False, time_unit="us")
    offset = pl.duration(minutes=0) if "%z" in date_format or "%s" in date_format else None
    fits = pl.col("formatted").is_not_null()
    return written.with_columns(formatted=formatted.dt.replace_time_zone(None)).select(
        "text",
        written=pl.coalesce("formatted", pl.when(pl.col("needs") == 0).then("written")),
        offset=pl.when(fits).then(offset).otherwise("offset"),
        needs=pl.col("needs") * 0,
        short_date=pl.lit(None, pl.Int16),
    )


def _in_zone(times: pl.LazyFrame, zone: str, to_zone: str) -> pl.LazyFrame:
    written, offset = pl.col("written"), pl.col("offset")

    def moved(moment: pl.Expr, source: str, ambiguous: Literal["earliest", "latest"] = "earliest") -> pl.Expr:
        if source == to_zone:
            return moment
        placed = moment.dt.replace_time_zone(source, ambiguous=ambiguous, non_existent="null")
        return placed.dt.convert_time_zone(to_zone).dt.replace_time_zone(None)

    summer, winter = moved(written, zone), moved(written, zone, "latest")
    value = pl.when(offset.is_null()).then(summer).otherwise(moved(written - offset, "UTC"))
    is_sane = written.dt.year().is_between(1000, 9998) & (offset.dt.total_hours().abs().fill_null(0) <= 14)
    return times.with_columns(value=pl.when(is_sane).then(value)).select(
        "value",
        "needs",
        "short_date",
        written_day=pl.when(is_sane).then(written.dt.date()),
        is_bad=pl.col("text").is_not_null() & pl.col("value").is_null(),
        winter_value=pl.when(offset.is_null(), winter != summer).then(winter),
    )
