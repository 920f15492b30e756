"""A feed's typed records: Parquet files that each hold a batch of sheets, and the views that read them."""

from collections.abc import Collection, Iterable
from functools import partial
from typing import TYPE_CHECKING

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import is_among, literal, quoted
from pipeline_assets.staging.aliases import aliases_in, with_aliases
from pipeline_assets.staging.ended import without_ended
from pipeline_assets.staging.references import create_lookup, meanings_sql, surrogate_key_column
from pipeline_assets.staging.tables import (
    create_tables,
    ended_records,
    live_records,
    snapshot_changes,
    snapshot_changes_sql,
    typed_schema,
)
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.parquet_files import (
    ParquetFolder,
    Survey,
    TypedFile,
    as_arrow,
    read_typed_files,
    save_typed_files,
    with_known_nulls,
)
from pipeline_assets.storage.partition_state import UNDATED
from pipeline_assets.storage.staged_sheets import StagedSheet

if TYPE_CHECKING:
    import pyarrow as pa

ROW_GROUP = 122_880
FULL_FILE = 3 * ROW_GROUP
FILES_IN_A_GROUP = 64
MOST_SMALL_FILES = 12
"""Each run adds a file, and each file costs every query a little. So small ones are joined when there are this many."""


class TypedStore:
    def __init__(self, warehouse: Warehouse, context: BusinessContext, feed: Feed) -> None:
        self.warehouse, self.context, self.feed = warehouse, context, feed
        self.folder = ParquetFolder.typed(context, feed)
        self.files = read_typed_files(warehouse, feed)
        self._written: set[str] = set()

    def create_tables(self) -> None:
        create_tables(self.warehouse, self.feed)
        for reference in self.feed.references:
            create_lookup(self.warehouse, self.context, self.feed, reference)

    def survey(self) -> Survey:
        return self.folder.survey(self.warehouse, {file.name: file.checksum for file in self.files}, self._written)

    def discard_damaged(self) -> set[int]:
        """Returns the sheets that have to be read again."""
        damaged = self.survey().damaged
        lost = {sheet_id for file in self.files if file.name in damaged for sheet_id in file.sheet_ids}
        self.files = [file for file in self.files if file.name not in damaged]
        return lost

    def add(self, records: "pa.Table") -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq
        from pyarrow import compute

        content = pa.BufferOutputStream()
        dated = [field.name for field in records.schema if pa.types.is_temporal(field.type)]
        pq.write_table(
            with_known_nulls(records),
            content,
            row_group_size=ROW_GROUP,
            compression="lz4",
            use_dictionary=[name for name in records.column_names if name not in ("source_line", "_sheet")],
            column_encoding={"source_line": "DELTA_BINARY_PACKED"},
            write_statistics=["_sheet", *dated],
            write_batch_size=ROW_GROUP,
            max_rows_per_page=ROW_GROUP,
            store_schema=False,
        )
        sheet_ids = list(dict.fromkeys(compute.run_end_encode(records["_sheet"].combine_chunks()).values.to_pylist()))
        name, checksum = self.folder.write(str(sheet_ids[0]), memoryview(content.getvalue()))
        self.files.append(TypedFile(name, checksum, len(records), sheet_ids))
        self._written.add(name)

    def drop(self, sheet_ids: Collection[int]) -> None:
        dropped = set(sheet_ids)
        for file in [file for file in self.files if not dropped.isdisjoint(file.sheet_ids)]:
            if dropped.issuperset(file.sheet_ids):
                self.files.remove(file)
            else:
                self._rewrite([file], without=dropped)

    def records(self, sheet_ids: Iterable[int]) -> str:
        """A subquery of these sheets' records, with what their references stand for."""
        wanted = set(sheet_ids)
        return self.with_meanings(self._scan(self._files_of(wanted), wanted))

    def save(self, sheets: Collection[StagedSheet]) -> None:
        """Notes the files, and points the views at those that they need."""
        warehouse, feed = self.warehouse, self.feed
        if len(small := [file for file in self.files if file.rows < FULL_FILE]) >= MOST_SMALL_FILES:
            self._join(small)
        save_typed_files(warehouse, feed, self.files)
        self.survey().save(warehouse)
        in_force = {sheet.sheet_id for sheet in sheets if sheet.is_in_force}
        named = partial(with_aliases, feed=feed, aliases=aliases_in(self.context, feed))
        live = f"select records.* from {named(self.with_meanings(self._scan_by_days(sheets, in_force)))} as records"
        live += without_ended(warehouse, feed, [sheet for sheet in sheets if sheet.is_in_force])
        ended = self.records(sheet.sheet_id for sheet in sheets if sheet.merged_as and not sheet.is_in_force)
        warehouse.execute(f"""
            create or replace view {live_records(feed)} as {live} {"" if feed.keeps_invalid else "where not _rejected"};
            create or replace view {ended_records(feed)} as select _sheet, source_line, _rejected from {ended}""")
        if feed.withdraws == "all":
            changes = snapshot_changes_sql(feed, named(self.records(s.sheet_id for s in sheets if s.merged_as)))
            warehouse.execute(f"create or replace view {snapshot_changes(feed)} as {changes}")

    def _files_of(self, sheet_ids: set[int]) -> list[TypedFile]:
        return [file for file in self.files if not sheet_ids.isdisjoint(file.sheet_ids)]

    def _scan(self, files: list[TypedFile], sheet_ids: set[int]) -> str:
        schema = typed_schema(self.feed)
        if not files:
            return f"select {', '.join(f'null::{kind} as {quoted(name)}' for name, kind in schema.items())} limit 0"
        held = {sheet_id for file in files for sheet_id in file.sheet_ids}
        kept, others = sorted(held & sheet_ids), sorted(held - sheet_ids)
        scope = is_among("_sheet", kept) if len(kept) < len(others) else f"not {is_among('_sheet', others)}"
        lengths = [quoted(name) for name, kind in schema.items() if kind == "INTERVAL"]
        restored = ", ".join(f"to_microseconds({name}) as {name}" for name in lengths)
        columns = f"* replace ({restored})" if restored else "*"
        return f"select {columns} from {self.folder.scan_sql(file.name for file in files)} where {scope}"

    def _scan_by_days(self, sheets: Iterable[StagedSheet], sheet_ids: set[int]) -> str:
        """Many files are read in groups that each state their days, so that a query of a day opens few of them."""
        files, days = self._files_of(sheet_ids), {sheet.sheet_id: sheet.days for sheet in sheets}
        if not self.feed.day or len(files) <= FILES_IN_A_GROUP:
            return self._scan(files, sheet_ids)
        scans = []
        for start in range(0, len(files), FILES_IN_A_GROUP):
            group = files[start : start + FILES_IN_A_GROUP]
            held = {day for file in group for sheet_id in file.sheet_ids for day in days.get(sheet_id, ())}
            span = f"{quoted(self.feed.day)} between {literal(min(held))} and {literal(max(held))}"
            scans.append(f"from ({self._scan(group, sheet_ids)}) where {'true' if UNDATED in held else span}")
        return " union all ".join(scans)

    def with_meanings(self, typed: str) -> str:
        feed = self.feed
        joins = "".join(f" join ({meanings_sql(feed, c)}) using ({surrogate_key_column(c)})" for c in feed.references)
        return f"(select * from ({typed}){joins})"

    def _join(self, small: list[TypedFile]) -> None:
        batch: list[TypedFile] = []
        for file in small:
            batch.append(file)
            if sum(file.rows for file in batch) >= FULL_FILE or (file is small[-1] and len(batch) > 1):
                self._rewrite(batch, without=set())
                batch = []

    def _rewrite(self, files: list[TypedFile], without: set[int]) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq
        from pyarrow import compute

        contents = (pa.BufferReader(self.folder.read(file.name, file.checksum)) for file in files)
        records = pa.concat_tables((pq.ParquetFile(c).read() for c in contents), promote_options="default")
        self.files = [file for file in self.files if file not in files]
        self.add(records.filter(compute.invert(compute.is_in(records["_sheet"], as_arrow(without)))))
