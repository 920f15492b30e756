"""Reading a batch of raw records as the types that the feed declares."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import polars as pl

from pipeline_assets.declarations.columns import Choice, Code, Column, Day, Exact, Number, Time, Whole
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.readers.values.cells import SPREADSHEET_ERROR, per_distinct_value, tidy_measure, tidy_text
from pipeline_assets.readers.values.choices import choice_of
from pipeline_assets.readers.values.numbers import parse_numbers
from pipeline_assets.readers.values.times import MONTH, TIME_ONLY_DATE, parse_times
from pipeline_assets.sql import words_in
from pipeline_assets.staging.format_inference import SourceFormat
from pipeline_assets.staging.raw_batches import RawBatch
from pipeline_assets.staging.surrogate_keys import SurrogateKeys
from pipeline_assets.storage.ledger import Source

_PERIOD = rf"(?:{MONTH}|q[1-4]|\d+|grand|sub|geral|general|daily|day|week|month|quarter|year|for|of|d[aeo])"
_TOTALS = rf"(?i)^\W*(?:{_PERIOD}\W*)*(?:totals?|totais|i alt|စုစုပေါင်း)(?:\W+{_PERIOD})*\W*$"
_EXACT_IN_A_FLOAT = 1e15


@dataclass(frozen=True)
class Caster:
    feed: Feed
    source_format: SourceFormat
    timezone: str
    surrogate_keys: Mapping[str, SurrogateKeys]
    """For each reference, whose value is its surrogate key."""

    def column(self, records: RawBatch, column: Column) -> pl.DataFrame:
        """Columns `value` and `is_bad`, and more by kind: see `parse_numbers` and `parse_times`."""
        is_used = not column.convert or column.name in words_in(column.convert.replace(f".{column.name}", ""))
        sources = [source for source in self.source_format.sources if source.column == column.name and is_used]
        parsed, *others = (self._source(records, column, source) for source in sources or [Source(column.name)])
        for other in others:
            is_empty = parsed["value"].is_null() & ~parsed["is_bad"]
            parsed = pl.DataFrame([other[name].zip_with(is_empty, parsed[name]) for name in parsed.columns])
        return parsed

    def _source(self, records: RawBatch, column: Column, source: Source) -> pl.DataFrame:
        parse = partial(self._cells, column, source)
        if source.position is not None:
            return records.parsed(source.position, parse)
        once = parse(pl.Series([source.constant or ""]), None)
        return pl.DataFrame([result.new_from_index(0, len(records)) for result in once])

    def _cells(self, column: Column, source: Source, text: pl.Series, is_native: pl.Series | None) -> pl.DataFrame:
        if isinstance(column, Number):
            unit = column.unit if source.factor == 1 and not column.convert else ""
            numbers = parse_numbers(
                text, self.source_format.decimal if source.constant is None else ".", is_native, unit
            )
            return _fit_numbers(numbers, column, source)
        if isinstance(column, Day):
            return _parse_days(text, column, self.source_format, self.timezone)
        if is_native is not None and self.source_format.form == "json":
            # An array or an object is not text.
            text = text.set((is_native & text.str.contains(r"^[\[{]")).fill_null(False), "#VALUE!")
        parsed = per_distinct_value(
            text, lambda distinct: _parse_text(distinct, column, column.name in self.feed.identity)
        )
        if surrogate_keys := self.surrogate_keys.get(column.name):
            return parsed.with_columns(value=surrogate_keys.of(parsed["value"]))
        return parsed


def cell_text(column: Column, source_format: SourceFormat) -> pl.Expr:
    """The text that a column's value is read from."""
    cells = [_cell(source) for source in source_format.sources if source.column == column.name]
    return pl.coalesce(*(pl.when(tidy_text(cell).is_not_null()).then(cell) for cell in cells), pl.lit(""))


def _cell(source: Source) -> pl.Expr:
    return pl.lit(source.constant, pl.String) if source.position is None else pl.col(f"c{source.position}")


def _fit_numbers(numbers: pl.DataFrame, column: Number, source: Source) -> pl.DataFrame:
    value = pl.col("value")
    if source.constant is not None:
        numbers = numbers.with_columns(pl.col("needs") * 0)
    if source.factor != 1:
        numbers = numbers.with_columns(value * source.factor)
    if isinstance(column, Whole):
        fits = (value == value.floor()) & (value.abs() < _EXACT_IN_A_FLOAT)
    elif isinstance(column, Exact):
        fits = value.abs() < _EXACT_IN_A_FLOAT / 10**column.places
    else:
        return numbers
    return numbers.with_columns(pl.when(fits).then(value), is_bad=pl.col("is_bad") | ~fits.fill_null(True))


def _parse_days(text: pl.Series, column: Day, source_format: SourceFormat, timezone: str) -> pl.DataFrame:
    is_utc = isinstance(column, Time) and column.utc
    times = parse_times(
        text,
        order=source_format.date_order,
        date_format=source_format.date_format,
        zone=source_format.timezone,
        to_zone="UTC" if is_utc else timezone,
    )
    if not isinstance(column, Time):
        times = times.with_columns(value="written_day", is_bad=pl.col("is_bad") & pl.col("written_day").is_null())
    if isinstance(column, Time) and column.on:
        return times
    has_no_day = (pl.col("written_day") == TIME_ONLY_DATE).fill_null(False)
    return times.with_columns(pl.when(~has_no_day).then("value"), is_bad=pl.col("is_bad") | has_no_day)


def _parse_text(distinct: pl.LazyFrame, column: Column, names_the_record: bool) -> pl.LazyFrame:
    text = pl.col("text")
    if isinstance(column, Choice):
        value = choice_of(text, column.meanings)
        is_empty = tidy_measure(text).is_null()
    else:
        value = pl.when(~text.str.contains(SPREADSHEET_ERROR)).then(text)
        value = value.str.to_uppercase() if isinstance(column, Code) else value
        is_empty = text.is_null()
    return distinct.select(tidy_text(text)).select(
        value=value,
        is_bad=value.is_null() & ~is_empty,
        is_total=text.str.contains(_TOTALS).fill_null(False) & names_the_record,
    )
