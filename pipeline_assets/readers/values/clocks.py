"""Times of day, and lengths of time."""

import re

import polars as pl

from pipeline_assets.readers.values.cells import per_distinct_value, tidy_measure
from pipeline_assets.readers.values.times import TIME_ONLY_DATE, parse_times

_FIGURE = r"[0-9]{1,9}(?:\.[0-9]+)?"
_AS_A_CLOCK = r"(?:(?<d>[0-9]{1,6}) days?,? )?(?<h>[0-9]{1,7}):(?<m>[0-5][0-9])(?::(?<s>[0-5][0-9](?:\.[0-9]+)?))?"
_WITH_UNITS = (
    rf"p?(?:(?<d>{_FIGURE}) ?d(?:ays?)?)? ?t?(?:(?<h>{_FIGURE}) ?h(?:rs?|ours?)?)? ?"
    rf"(?:(?<m>{_FIGURE}) ?m(?:ins?|inutes?)?)? ?(?:(?<s>{_FIGURE}) ?s(?:ecs?|econds?)?)?"
)
_IN_MINUTES = re.compile(r"(?i)(?<![:a-z])m(?:m|in)?:s(?:s|ec)?\b")
_SECONDS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}


def parse_times_of_day(text: pl.Series) -> pl.DataFrame:
    """Columns `value` and `is_bad`, from `08:30`, `8:30 PM` or `8 pm`."""
    cell = tidy_measure(pl.col("text")).str.replace(r"(?i)^(\d\d?) ?([ap]\.?m\.?)$", "${1}:00 ${2}")
    # A German clock has a point. A spreadsheet may show a time on its day zero.
    cell = cell.str.replace(r"^(\d\d?)\.(\d\d)$", "${1}:${2}").str.replace(r"^1(?:899-12-3[01]|904-01-01) ", "")
    times = parse_times(text.to_frame("text").select(cell).to_series(), keeps_clock=True)
    value = pl.when(pl.col("written_day") == TIME_ONLY_DATE).then(pl.col("value").dt.time())
    return times.select(value=value, is_bad=pl.col("is_bad") | (pl.col("value").is_not_null() & value.is_null()))


def parse_durations(text: pl.Series, header: str = "") -> pl.DataFrame:
    """Columns `value` and `is_bad`, from `37:15` (hours and minutes), `37:15:30`, `2h 30m` or `PT2H30M`."""
    cell = pl.col("text")
    if _IN_MINUTES.search(header):
        text = text.str.replace(r"^\s*(\d+):([0-5]\d)\s*$", "${1}m ${2}s")

    def seconds(pattern: str) -> pl.Expr:
        parts = cell.str.extract_groups(f"^-?{pattern}$").struct
        terms = [parts.field(name).cast(pl.Float64) * length for name, length in _SECONDS.items()]
        return pl.when(pl.any_horizontal(term.is_not_null() for term in terms)).then(pl.sum_horizontal(terms))

    def parse(distinct: pl.LazyFrame) -> pl.LazyFrame:
        sign = pl.when(cell.str.starts_with("-")).then(-1e6).otherwise(1e6)
        length = pl.coalesce(
            seconds(_AS_A_CLOCK), pl.when(~cell.str.contains(r"^-?p[^t]*m")).then(seconds(_WITH_UNITS))
        )
        # Python writes half an hour below zero as -1 day, 23:30:00.
        days_back = cell.str.extract(r"^-(\d+) days?, \d+:").cast(pl.Float64) * _SECONDS["d"]
        length = pl.coalesce(2 * days_back - length, length)
        value = pl.duration(microseconds=(length * sign).round().cast(pl.Int64, strict=False))
        tidied = distinct.select(tidy_measure(cell).str.to_lowercase())
        return tidied.select(value=value, is_bad=cell.is_not_null() & value.is_null())

    return per_distinct_value(text, parse)
