"""Turning sheets of raw records into typed records and errors, in batches of bounded size."""

from collections.abc import Iterator, Sequence

import polars as pl

from pipeline_assets.declarations.columns import Day, Number, Time
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.file_versions import split_name
from pipeline_assets.ingest.raw_store import part_paths
from pipeline_assets.progress import Progress
from pipeline_assets.readers.sheets import source_text
from pipeline_assets.readers.values.cells import votes_of
from pipeline_assets.readers.values.evidence import Votes
from pipeline_assets.readers.values.times import TIME_ONLY_DATE
from pipeline_assets.sql import is_among
from pipeline_assets.staging.casting import Caster, cell_text
from pipeline_assets.staging.format_inference import SourceFormat
from pipeline_assets.staging.raw_batches import RawBatch, raw_batches
from pipeline_assets.staging.references import NO_REFERENCE
from pipeline_assets.staging.surrogate_keys import SurrogateKeys
from pipeline_assets.staging.tables import appended_after, errors_table, records_table
from pipeline_assets.staging.timestamps import Intervals, RepeatedHour, series_of
from pipeline_assets.staging.validation import Validator
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import StoredSheet
from pipeline_assets.storage.staged_sheets import StagedSheet
from pipeline_assets.threads import one_ahead

_ERRORS_IN_A_BATCH = 120_000
_TOTALS_ROW = "the line is a totals row: expected a record"

SheetToConform = tuple[StoredSheet, StagedSheet, SourceFormat]
Prepared = tuple[RawBatch, pl.DataFrame, SourceFormat]


class Conformer:
    """Polars reads the text of one batch while DuckDB judges and stores the batch before."""

    def __init__(
        self,
        warehouse: Warehouse,
        context: BusinessContext,
        feed: Feed,
        jobs: Sequence[SheetToConform],
        rows_before: int,
    ) -> None:
        self.warehouse, self.context, self.feed, self.jobs = warehouse, context, feed, jobs
        self.sheets = {staged.sheet_id: staged for _, staged, _ in jobs}
        self.surrogate_keys = {
            reference.name: SurrogateKeys(warehouse, feed, reference) for reference in feed.references
        }
        self.series = series_of(
            feed, {name: surrogate_keys.synonyms for name, surrogate_keys in self.surrogate_keys.items()}
        )
        self.repeated_hour = RepeatedHour(feed, self.series)
        self.validator = Validator(context, feed)
        self.names_file = "source_name" in self.validator.records_sql()
        self._rows_searched = rows_before

    def run(self, progress: Progress) -> None:
        """Also notes in each staged sheet what its values say of its dialect."""
        total, done = sum(stored.records for stored, _, _ in self.jobs), 0
        records_sql, with_errors = self.validator.records_sql(), list[pl.DataFrame]()
        # DuckDB can't tell a batch's size, and would build its hash tables from the batch, not from the lookups.
        self.warehouse.execute("set disabled_optimizers = 'build_side_probe_side,join_order'")
        for records, parsed, source_format in one_ahead(self._prepared()):
            for surrogate_keys in self.surrogate_keys.values():
                surrogate_keys.save(self.warehouse)
            self._insert(records_table(self.feed), records_sql, parsed)
            with_errors += self._has_errors(records, parsed, source_format)
            done += len(records)
            if sum(map(len, with_errors)) > _ERRORS_IN_A_BATCH:
                self._insert_errors(with_errors)
            progress(f"Staging {self.feed.folder}", done, total)
        self._insert_errors(with_errors)
        self.warehouse.execute("reset disabled_optimizers")

    def _insert_errors(self, with_errors: list[pl.DataFrame]) -> None:
        if with_errors:
            self._insert(
                errors_table(self.feed), self.validator.errors_sql(), pl.concat(with_errors, how="diagonal_relaxed")
            )
            with_errors.clear()

    def _insert(self, table: str, validation_sql: str, batch: pl.DataFrame) -> None:
        """A flag that no record has goes in as a constant, so that DuckDB drops the work that depends on it."""
        unset = {c.name: "false" for c in batch if c.dtype == pl.Boolean and not c.any()}
        unset |= {"_problem": "null::varchar"} if not batch["_problem"].count() else {}
        constants = "".join(f", {value} as {name}" for name, value in unset.items())
        with self.warehouse.viewing("batch_values", batch.drop(unset)):
            self.warehouse.execute(
                f"insert into {table} with batch as (select *{constants} from batch_values) from ({validation_sql})"
            )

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
        return raw_batches(part_paths(self.context, self.feed, sheets), len(sheets[0].header))

    def _prepare(self, records: RawBatch, source_format: SourceFormat, intervals: Intervals | None = None) -> Prepared:
        parsed, details = self._parse(records, source_format, [column.name for column in self.feed.read])
        problems = records.problems()
        self._count_needs(records.places["sheet_id"], problems, details)

        totals = [
            pl.lit(detail["is_total"])
            for detail in details.values()
            if "is_total" in detail and detail["is_total"].any()
        ]
        totals_row = pl.when(pl.any_horizontal(False, *totals)).then(pl.lit(_TOTALS_ROW))
        parsed = parsed.with_columns(
            _problem=pl.coalesce(pl.lit(problems, pl.String), totals_row), _in_repeated_hour=False
        )
        parsed = self.repeated_hour.settle(parsed, details)
        if intervals:
            parsed = intervals.to_starts(parsed, source_format.usual_interval)
        parsed = parsed.with_columns(pl.col(name).fill_null(NO_REFERENCE) for name in self.surrogate_keys)
        if self.names_file:
            names = {sheet_id: split_name(sheet.source_file)[0] for sheet_id, sheet in self.sheets.items()}
            parsed = parsed.with_columns(source_name=pl.col("sheet_id").replace_strict(names))
        return records, parsed, source_format

    def _parse(
        self, records: RawBatch, source_format: SourceFormat, names: Sequence[str]
    ) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
        """The values as the judge takes them, and all that was learnt of each column."""
        columns = [column for column in self.feed.read if column.name in names]
        parser = Caster(self.feed, source_format, self.context.settings.timezone, self.surrogate_keys)
        details = {column.name: parser.column(records, column) for column in columns}
        parsed = records.places.with_columns(
            *(detail["value"].alias(name) for name, detail in details.items()),
            *(detail["is_bad"].alias(f"{name}__bad") for name, detail in details.items()),
        )
        for column in columns:
            if isinstance(column, Time) and column.on in details:
                time = pl.col(column.name)
                on_its_day = pl.when(time.dt.date() == TIME_ONLY_DATE).then(
                    pl.col(column.on).dt.combine(time.dt.time())
                )
                parsed = parsed.with_columns(on_its_day.otherwise(time).alias(column.name))
        return parsed, details

    def _count_needs(self, sheet_ids: pl.Series, problems: pl.Series | None, details: dict[str, pl.DataFrame]) -> None:
        runs = sheet_ids.rle().struct.unnest().select("value", "len", start=pl.col("len").cum_sum() - pl.col("len"))
        for column in (column for column in self.feed.read if isinstance(column, Day | Number)):
            needs = details[column.name]["needs"]
            if problems is not None:
                needs *= problems.is_null()  # A broken line's cells may be in the wrong columns, so they have no say.
            if not needs.max():
                continue
            for sheet_id, length, start in runs.iter_rows():
                sheet = self.sheets[sheet_id]
                counts = sheet.date_needs if isinstance(column, Day) else sheet.number_needs
                counts[:] = Votes.total([counts, votes_of(needs.slice(start, length))])

    def _has_errors(self, records: RawBatch, parsed: pl.DataFrame, source_format: SourceFormat) -> list[pl.DataFrame]:
        """The few records that need reasons, if any, with the text that the reasons quote."""
        with_errors = self.warehouse.frame(f"""
            select rowid, _sheet as sheet_id, source_line from {records_table(self.feed)}
            where _has_errors and {appended_after(self._rows_searched)}
                and {is_among("_sheet", records.places["sheet_id"].rle().struct.field("value"))}""")
        if with_errors.is_empty():
            return []
        self._rows_searched = max(with_errors.drop_in_place("rowid")) + 1
        nearby = records.places.with_row_index().filter(
            pl.col("source_line").is_in(with_errors["source_line"].implode())
        )
        positions = nearby.join(with_errors, on=with_errors.columns, how="semi", maintain_order="left")["index"]
        texts = records.rows(positions).with_columns(
            *(cell_text(column, source_format).alias(f"{column.name}__text") for column in self.feed.read),
            _source_text=source_text(source_format.header, source_format.form),
        )
        return [parsed[positions].hstack(texts.select("^.*__text$", "_source_text"))]
