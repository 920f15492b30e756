"""Reading a batch of raw records as the types that the feed declares."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import polars as pl

from pipeline_assets.declarations.columns import (
    Boolean,
    Children,
    Choice,
    Code,
    Column,
    Day,
    Duration,
    Exact,
    Number,
    Time,
    TimeOfDay,
    Whole,
)
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.text_columns import kept_words
from pipeline_assets.readers.limits import LOST_DIGITS
from pipeline_assets.readers.values.cells import (
    SPREADSHEET_ERROR,
    per_distinct_value,
    tidy_measure,
    tidy_text,
    tidy_texts,
)
from pipeline_assets.readers.values.choices import choice_of, parse_booleans, translated
from pipeline_assets.readers.values.clocks import parse_durations, parse_times_of_day
from pipeline_assets.readers.values.numbers import exactly, parse_numbers, rounded
from pipeline_assets.readers.values.times import TIME_ONLY_DATE, parse_times
from pipeline_assets.sql import columns_in
from pipeline_assets.staging.format_inference import SourceFormat
from pipeline_assets.staging.raw_batches import RawBatch
from pipeline_assets.staging.surrogate_keys import SurrogateKeys
from pipeline_assets.storage.ledger import Source

_EXACT_IN_A_FLOAT = 1e15
_PLACES_BEFORE_A_CONVERSION = 12


@dataclass(frozen=True)
class Caster:
    context: BusinessContext
    source_format: SourceFormat
    surrogate_keys: Mapping[str, SurrogateKeys]
    """For each reference, whose value is its surrogate key."""

    def columns(self, records: RawBatch, columns: Sequence[Column]) -> dict[str, pl.DataFrame]:
        """For each: columns `value` and `is_bad`, and more by kind, as `parse_numbers` and `parse_times` give them.

        Cells that are read alike are parsed together, so that a very wide file costs no more than a long one.
        """
        sources: dict[str, list[Source]] = defaultdict(list)
        for source in self.source_format.sources:
            sources[source.column].append(source)
        alike: dict[object, list[tuple[Column, Source]]] = defaultdict(list)
        for column in columns:
            is_used = not column.convert or (column.name,) in columns_in(column.convert)
            sources[column.name] = (is_used and sources[column.name]) or [Source(column.name)]
            for source in sources[column.name]:
                alike[self._way_of_reading(column, source)].append((column, source))
        parsed: dict[Source, pl.DataFrame] = {}
        for group in alike.values():
            parsed |= zip((source for _, source in group), self._group(records, group), strict=True)
        return {column.name: reduce(_first_given, map(parsed.__getitem__, sources[column.name])) for column in columns}

    def _way_of_reading(self, column: Column, source: Source) -> object:
        """Equal for the numbers that one call can parse."""
        if not isinstance(column, Number) or source.position is None or self.source_format.meanings_in(column.name):
            return source
        kind = type(column), column.unit, bool(column.convert), getattr(column, "places", None)
        return kind, source._replace(column="", position=None)

    def _group(self, records: RawBatch, group: list[tuple[Column, Source]]) -> list[pl.DataFrame]:
        column, source = group[0]
        parse = partial(self.cells, column, source)
        if source.position is not None:
            return records.parsed([one.position for _, one in group if one.position is not None], parse)
        once = parse(pl.Series([source.constant or ""]), None)
        return [pl.DataFrame([result.new_from_index(0, len(records)) for result in once])]

    def cells(self, column: Column, source: Source, text: pl.Series, is_native: pl.Series | None) -> pl.DataFrame:
        nulls, meanings = self.source_format.nulls, self.source_format.meanings_in(column.name)
        if nulls or meanings:
            text = text.to_frame("text").select(translated(pl.col("text"), nulls, meanings)).to_series()
        match column:
            case Number():
                return self._numbers(column, source, text, is_native)
            case Day():
                return self._days(column, text)
            case Boolean():
                return parse_booleans(text)
            case TimeOfDay():
                return parse_times_of_day(text)
            case Duration():
                header = "" if source.position is None else self.source_format.header[source.position]
                return parse_durations(text, header)
        if is_native is not None and not isinstance(column, Children):
            # Objects are not text, and nor is an id that has lost digits. A list of words, such as tags, is.
            text = text.set(
                (is_native & text.str.contains(rf"^(?:\[\s*)*\{{|{LOST_DIGITS}")).fill_null(False), "#VALUE!"
            )
        parsed = per_distinct_value(text, partial(_parse_text, column))
        if surrogate_keys := self.surrogate_keys.get(column.name):
            return parsed.with_columns(value=surrogate_keys.of(parsed["value"]))
        return parsed

    def _numbers(self, column: Number, source: Source, text: pl.Series, is_native: pl.Series | None) -> pl.DataFrame:
        given, value, is_exact = self.source_format, pl.col("value"), isinstance(column, Exact)
        unit = source.unit or (column.unit if source.factor == 1 and not column.convert else "")
        mark = given.decimal if source.constant is None else "."
        numbers = parse_numbers(text, mark, is_native, unit, is_exact=is_exact, negative=given.negative)
        if source.constant is not None:
            numbers = numbers.with_columns(pl.col("needs") * 0)
        if given.nulls:  # -99.9 is the same sentinel as -99.90.
            sentinels = parse_numbers(pl.Series(given.nulls), ".", is_exact=is_exact)["value"].drop_nulls()
            numbers = numbers.with_columns(pl.when(~value.is_in(sentinels.implode())).then(value))
        if source.factor != 1 or source.offset:
            number = exactly if is_exact else pl.lit
            numbers = numbers.with_columns(value * number(source.factor) + number(source.offset or 0.0))
        if isinstance(column, Exact):
            places = max(column.places, _PLACES_BEFORE_A_CONVERSION) if column.convert else column.places
            return numbers.with_columns(rounded(value, places))
        if not isinstance(column, Whole):
            return numbers
        fits = (value == value.floor()) & (value.abs() < _EXACT_IN_A_FLOAT)
        return numbers.with_columns(pl.when(fits).then(value), is_bad=pl.col("is_bad") | ~fits.fill_null(True))

    def _days(self, column: Day, text: pl.Series) -> pl.DataFrame:
        is_utc = isinstance(column, Time) and column.utc
        times = parse_times(
            text,
            order=self.source_format.date_order,
            date_format=self.source_format.date_format,
            zone=self.source_format.timezone,
            to_zone="UTC" if is_utc else self.context.settings.timezone,
            keeps_clock=not is_utc and not self.context.has_timezone,
            latest=self.context.tomorrow if column.lies_behind else None,
        )
        if not isinstance(column, Time):
            times = times.with_columns(value="day", is_bad=pl.col("is_bad") & pl.col("day").is_null())
        if not (isinstance(column, Time) and column.on):
            has_no_day = (pl.col("written_day") == TIME_ONLY_DATE).fill_null(False)
            times = times.with_columns(pl.when(~has_no_day).then("value"), is_bad=pl.col("is_bad") | has_no_day)
        return times.drop("day", "written_day")


def _first_given(parsed: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    is_empty = parsed["value"].is_null() & ~parsed["is_bad"]
    return pl.DataFrame([other[name].zip_with(is_empty, parsed[name]) for name in parsed.columns])


def cell_text(column: Column, source_format: SourceFormat) -> pl.Expr:
    """The text that a column's value is read from."""
    cells = [_cell(source) for source in source_format.sources if source.column == column.name]
    return pl.coalesce(
        *(pl.when(tidy_text(cell, kept_words(column)).is_not_null()).then(cell) for cell in cells), pl.lit("")
    )


def _cell(source: Source) -> pl.Expr:
    return pl.lit(source.constant, pl.String) if source.position is None else pl.col(f"c{source.position}")


def _parse_text(column: Column, distinct: pl.LazyFrame) -> pl.LazyFrame:
    text = pl.col("text")
    is_empty = text.is_null()
    if isinstance(column, Choice):
        value, is_empty = choice_of(text, column.meanings), tidy_measure(text).is_null()
    elif isinstance(column, Children):
        value = pl.when(text.str.contains(r"^\[")).then(text)
    else:
        value = pl.when(~text.str.contains(SPREADSHEET_ERROR)).then(text)
        value = value.str.to_uppercase() if isinstance(column, Code) else value
    tidied = distinct.select(text.map_batches(partial(tidy_texts, keeps=kept_words(column)), pl.String))
    return tidied.select(value=value, is_bad=value.is_null() & ~is_empty)
