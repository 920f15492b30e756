"""Turning sheets of raw records into typed records and errors, in batches of bounded size."""

from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest

import polars as pl
import pyarrow as pa

from pipeline_assets.decisions.fixes import Fix
from pipeline_assets.declarations.columns import Day, Exact, Number, Time
from pipeline_assets.file_names import split_name
from pipeline_assets.ingest.raw_store import rows_set_aside
from pipeline_assets.ingest.reshaping import NOT_KEPT
from pipeline_assets.progress import Progress
from pipeline_assets.readers.values.cells import votes_of
from pipeline_assets.readers.values.evidence import Votes
from pipeline_assets.readers.values.numbers import CURRENCIES, looks_grouped
from pipeline_assets.readers.values.times import TIME_ONLY_DATE
from pipeline_assets.staging.casting import Caster
from pipeline_assets.staging.error_records import RecordsWithErrors
from pipeline_assets.staging.fixes.finding import Found, RowFinder, WrittenRows, cast_already
from pipeline_assets.staging.fixes.state import FixedRecord
from pipeline_assets.staging.fixes.values import put, with_fixes
from pipeline_assets.staging.format_inference import SourceFormat
from pipeline_assets.staging.raw_batches import RawBatch, left_out_batches, raw_batches
from pipeline_assets.staging.references import NO_REFERENCE, spacing_ignored
from pipeline_assets.staging.surrogate_keys import SurrogateKeys
from pipeline_assets.staging.tables import errors_table, key_text, left_out_table, set_aside_table
from pipeline_assets.staging.tally import Tally
from pipeline_assets.staging.timestamps import Intervals, RepeatedHour, series_of
from pipeline_assets.staging.typed_batches import Typist
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.staging.validation import mentioned_in
from pipeline_assets.storage.ledger import StoredSheet
from pipeline_assets.storage.parquet_files import ParquetFolder, as_arrow
from pipeline_assets.storage.staged_sheets import StagedSheet
from pipeline_assets.threads import map_ahead, one_ahead

_ERRORS_IN_A_BATCH = 120_000

SheetToConform = tuple[StoredSheet, StagedSheet, SourceFormat]
Prepared = tuple[RawBatch, pl.DataFrame, SourceFormat, list[Found]]


class Conformer:
    """Three batches are under way at once: Polars casts one, DuckDB validates the one before, and a third is stored."""

    def __init__(
        self,
        store: TypedStore,
        jobs: Sequence[SheetToConform],
        fixes: Sequence[Fix] = (),
        passed_over: Collection[tuple[int, str]] = (),
    ) -> None:
        """`passed_over` has each sheet and fix whose rows only look the same."""
        self.store, self.jobs, self.passed_over = store, jobs, passed_over
        self.finder, self.fixed = RowFinder(store.feed, fixes), list[FixedRecord]()
        self.warehouse, self.context, self.feed = warehouse, context, feed = store.warehouse, store.context, store.feed
        self.sheets = {staged.sheet_id: staged for _, staged, _ in jobs}
        self.surrogate_keys = {
            column.name: SurrogateKeys(warehouse, feed, column, spacing_ignored(context, feed, column))
            for column in feed.references
        }
        synonyms = {name: keys.synonyms for name, keys in self.surrogate_keys.items()}
        self.series, self.tally = series_of(feed, synonyms), Tally(feed, synonyms)
        self.repeated_hour = RepeatedHour(feed, self.series)
        self._reads_file_name = "source_name" in mentioned_in(context, feed)
        self.typist = Typist(warehouse, context, feed)
        self._currencies: dict[str, dict[int, int]] = {}

    def run(self, progress: Progress) -> None:
        """Also notes in each staged sheet its days, and what its values say of its format."""
        for _ in map_ahead(self.store.add, self._validated(progress), ahead=2):
            pass
        pa.default_memory_pool().release_unused()  # The merge has an allocator of its own, and would add to the peak.
        if aside := [rows_set_aside(self.context, self.feed, stored) for stored, _, _ in self.jobs if stored.set_aside]:
            with self.warehouse.viewing("rows_set_aside", rows_aside := pl.concat(aside)):
                self.warehouse.execute(f"insert into {set_aside_table(self.feed)} from rows_set_aside")
            if rows_aside["problem"].str.starts_with(NOT_KEPT).any():
                self._note_keys_left_out()
        for (sheet_id, day), rows in sorted(self.tally.rows.items()):
            self.sheets[sheet_id].days.append(day)
            self.sheets[sheet_id].day_rows.append(rows)
        self.tally.finish()
        for sheet_id, pastes in self.tally.pastes.items():
            self.sheets[sheet_id].pastes = list(map(list, pastes))
        for name, firsts in self._currencies.items():
            for sheet_id, currency in firsts.items():
                self.sheets[sheet_id].currencies.append(f"{name} {CURRENCIES.categories[currency]}")
        ahead = f"select sheet_id, min(good_from) from {errors_table(self.feed)} where good_from is not null group by 1"
        for sheet_id, day in (row for row in self.warehouse.tuples(ahead) if row[0] in self.sheets):
            self.sheets[sheet_id].recheck_on = day

    def faults_of(self, record: RawBatch, source_format: SourceFormat) -> list[tuple[str, str]]:
        """The column and reason of each test that one record fails with its fixes. Nothing is stored."""
        _, parsed, _, _ = self._prepare(record, source_format)
        self._typed(parsed)
        (errors := RecordsWithErrors(self.feed)).pick(pl.Series([0]), record, parsed, source_format)
        return self.typist.faults(errors.take_all())

    def _note_keys_left_out(self) -> None:
        """Each such row is typed like a record, since its key may be converted or looked up."""
        feed, folder = self.feed, ParquetFolder.raw(self.context, self.feed)
        for stored, _, source_format in self.jobs if feed.key else ():
            for rows in left_out_batches(folder, stored):
                parsed = self._parse(rows, source_format, [column.name for column in feed.read])[0]
                typed = self._typed(self._for_validator(parsed, None, source_format))
                with self.warehouse.viewing("typed_left_out", pl.DataFrame(typed)):
                    self.warehouse.execute(f"""
                        insert into {left_out_table(feed)} select _sheet, source_line, {key_text(feed)}
                        from {self.store.with_meanings("from typed_left_out")} as records""")

    def _typed(self, parsed: pl.DataFrame) -> pa.Table:
        for keys in self.surrogate_keys.values():
            keys.save(self.warehouse)
        return self.typist.typed(parsed)

    def _validated(self, progress: Progress) -> Iterator[pa.Table]:
        total, done = sum(stored.records for stored, _, _ in self.jobs), 0
        typist, errors = self.typist, RecordsWithErrors(self.feed)
        for records, parsed, source_format, found in one_ahead(self._prepared()):
            typed = self._typed(parsed)
            errors.pick(pl.Series(typed["_has_errors"]).arg_true(), records, parsed, source_format)
            if len(errors) > _ERRORS_IN_A_BATCH:
                typist.insert_errors(errors.take_all())
            done += len(records)
            progress(f"Staging {self.feed.folder}", done, total)
            self.tally.add(typed)
            at = as_arrow(one.position for one in found)
            days = typed[self.feed.day].take(at).to_pylist() if found and self.feed.day else [None] * len(found)
            self.fixed += [FixedRecord(*one[1:3], one.fix.id, day) for one, day in zip(found, days, strict=True)]
            yield typed
        if len(errors):
            typist.insert_errors(errors.take_all())

    def _prepared(self) -> Iterator[Prepared]:
        alike: dict[SourceFormat, list[StoredSheet]] = {}
        for stored, _, source_format in self.jobs:
            alike.setdefault(source_format, []).append(stored)
        for source_format, sheets in alike.items():
            if not (source_format.stamps_mark_end and (stamp := self.feed.stamp)):
                yield from (self._prepare(records, source_format) for records in self._batches(sheets))
                continue
            for sheet in sheets:
                keys = (self._parse(records, source_format, self.feed.key)[0] for records in self._batches([sheet]))
                intervals = Intervals(stamp, self.series, keys)
                self.sheets[sheet.sheet_id].own_interval = intervals.settled
                yield from (self._prepare(records, source_format, intervals) for records in self._batches([sheet]))

    def _batches(self, sheets: Sequence[StoredSheet]) -> Iterator[RawBatch]:
        return raw_batches(ParquetFolder.raw(self.context, self.feed), sheets)

    def _prepare(self, records: RawBatch, source_format: SourceFormat, intervals: Intervals | None = None) -> Prepared:
        parsed, details = self._parse(records, source_format, [column.name for column in self.feed.read])
        problems = records.problems()
        self._count_votes(records.places["sheet_id"], problems, details)
        rows = WrittenRows(self.context, self.feed, records, source_format, cast_already(self.feed, details))
        found = [one for one in self.finder.found_in(rows) if (one.sheet_id, one.fix.id) not in self.passed_over]
        parsed = self._with_money_checked(self._for_validator(parsed, problems, source_format), details)
        parsed = self.repeated_hour.settle(parsed, details)
        if intervals:
            parsed = intervals.to_starts(parsed, source_format.usual_interval)
        if found:
            parsed = self._with_fixes(parsed, details, sorted(found, key=lambda one: one.fix.at))
        self._count_signs(parsed)
        return records, parsed, source_format, found

    def _with_fixes(self, parsed: pl.DataFrame, details: dict[str, pl.DataFrame], found: list[Found]) -> pl.DataFrame:
        """A time that is written with no date moves with its day."""
        parsed = with_fixes(parsed, found, self.context, self.feed, self.surrogate_keys)
        for column in (column for column in self.feed.read if isinstance(column, Time) and column.on in details):
            days, times = (
                {one.position for one in found if name in one.fix.values} for name in (column.on, column.name)
            )
            if at := sorted(days - times):
                moved = parsed[at].with_columns(details[column.name]["value"][at].alias(column.name))
                parsed = parsed.with_columns(put(parsed[column.name], at, _on_its_day(moved, column)[column.name]))
        return parsed

    def _for_validator(
        self, parsed: pl.DataFrame, problems: pl.Series | None, source_format: SourceFormat
    ) -> pl.DataFrame:
        in_own_unit = {s.column for s in source_format.sources if s.unit and self.feed.column(s.column).unit}
        converted = (column.name for column in self.feed.read if column.convert)
        parsed = parsed.with_columns(
            *(pl.lit(name in in_own_unit).alias(f"{name}__is_converted") for name in converted),
            *(pl.col(name).fill_null(NO_REFERENCE) for name in self.surrogate_keys),
            _problem=pl.lit(problems, pl.String),
        )
        if self._reads_file_name:
            names = {sheet_id: split_name(sheet.source_file)[0] for sheet_id, sheet in self.sheets.items()}
            parsed = parsed.with_columns(source_name=pl.col("sheet_id").replace_strict(names))
        return parsed

    def _parse(
        self, records: RawBatch, source_format: SourceFormat, names: Sequence[str]
    ) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
        """The values as the validator takes them, and all that was learnt of each column."""
        columns = list(map(self.feed.column, (name for name in names if not self.feed.column(name).derive)))
        caster = Caster(self.context, source_format, self.surrogate_keys)
        details = caster.columns(records, columns)
        values = (detail["value"].alias(name) for name, detail in details.items())
        flags = (detail["is_bad"].alias(f"{name}__bad") for name, detail in details.items())
        parsed = records.places.hstack([*values, *flags])
        for column in columns:
            if isinstance(column, Time) and column.on in details:
                parsed = _on_its_day(parsed, column)
        return parsed, details

    def _with_money_checked(self, parsed: pl.DataFrame, details: dict[str, pl.DataFrame]) -> pl.DataFrame:
        """Notes DR and CR. In a column with no unit, an amount in another currency than its sheet's first is bad."""
        for name, detail in ((name, detail) for name, detail in details.items() if "has_side" in detail):
            if detail["has_side"].any():
                for sheet_id in parsed["sheet_id"].filter(detail["has_side"] & parsed["_problem"].is_null()).unique():
                    self.sheets[sheet_id].has_sides = True
            if detail["currency"].count():
                currency = detail["currency"].to_physical()
                written = parsed.select("sheet_id", currency=currency).drop_nulls()
                firsts = dict(written.unique("sheet_id", keep="first").iter_rows()) | self._currencies.get(name, {})
                self._currencies[name] = firsts
                is_other = pl.col("sheet_id").replace_strict(firsts, default=None) != currency
                parsed = parsed.with_columns(pl.col(f"{name}__bad") | is_other.fill_null(False))
        return parsed

    def _count_signs(self, parsed: pl.DataFrame) -> None:
        sides = [side for column in self.feed.signed for side in (pl.col(column.name) > 0, pl.col(column.name) < 0)]
        counts = (side.sum().alias(f"_{at}") for at, side in enumerate(sides))
        for sheet_id, *found in parsed.group_by("sheet_id").agg(counts).iter_rows() if sides else ():
            sheet = self.sheets[sheet_id]
            sheet.sign_counts = [*map(sum, zip_longest(sheet.sign_counts, found, fillvalue=0))]

    def _count_votes(self, sheet_ids: pl.Series, problems: pl.Series | None, details: dict[str, pl.DataFrame]) -> None:
        runs = sheet_ids.rle().struct.unnest().select("value", "len", start=pl.col("len").cum_sum() - pl.col("len"))
        for column in (column for column in self.feed.read if isinstance(column, Day | Number)):
            needs = details[column.name]["needs"]
            if problems is not None:
                needs *= problems.is_null()  # A broken line's cells may be in the wrong columns, so they have no say.
            short_dates = details[column.name]["short_date"] if isinstance(column, Day) else needs.clear()
            has_short_dates = bool(short_dates.count())
            for sheet_id, length, start in runs.iter_rows() if needs.max() or has_short_dates else ():
                sheet = self.sheets[sheet_id]
                votes = sheet.date_votes if isinstance(column, Day) else sheet.number_votes
                votes[:] = Votes.total([votes, own := votes_of(needs.slice(start, length))])
                if isinstance(column, Number) and own.doubtful and not (own.usual or own.other):
                    numbers, own_needs = details[column.name].slice(start, length), needs.slice(start, length)
                    may_be_money = isinstance(column, Exact) and not column.unit
                    sheet.looks_grouped |= looks_grouped(numbers, own_needs, sheet.decimal, may_be_money)
                if has_short_dates:
                    found = short_dates.slice(start, length).drop_nulls().unique()
                    sheet.short_dates = sorted({*sheet.short_dates, *found})


def _on_its_day(parsed: pl.DataFrame, column: Time) -> pl.DataFrame:
    time = pl.col(column.name)
    on_its_day = pl.when(time.dt.date() == TIME_ONLY_DATE).then(pl.col(column.on).dt.combine(time.dt.time()))
    return parsed.with_columns(on_its_day.otherwise(time).alias(column.name))
