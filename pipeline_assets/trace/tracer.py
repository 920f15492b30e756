"""Choosing rows of a table, and tracing them."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.sql import (
    UnparsableSql,
    all_of,
    literal,
    parse_expression,
    quoted,
    quoted_list,
    unparse_expression,
)
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.staged_sheets import read_staged_sheets
from pipeline_assets.trace.follow import Follower, Scratch, scratch_space
from pipeline_assets.trace.records import SheetRecords, SourceLines
from pipeline_assets.trace.tables import Tables, Traceable

_SAMPLE_FILES = 50


@dataclass(frozen=True)
class TraceRequest:
    table: str
    where: str = "true"
    rows: int = 10
    is_sample: bool = False
    columns: Sequence[str] = ()
    """Trace these figures only, instead of the whole row."""
    most_records: int | None = None
    """How many records of each feed to read the text of, for each row."""
    with_context: bool = False


@dataclass(frozen=True)
class TracedRow:
    values: Row
    sheets: list[SheetRecords]
    doubts: list[str]
    """Why the records may not be exactly those that it is made of."""


@dataclass(frozen=True)
class Trace:
    rows: list[TracedRow]
    context_left_out: list[str]
    """The feeds of which further records may have chosen or labelled the rows."""


def trace_rows(
    warehouse: Warehouse, context: BusinessContext, steps: Mapping[str, Traceable], request: TraceRequest
) -> Trace:
    tables = Tables(warehouse, steps)
    schema = tables.schema(request.table)
    for column in (column for column in request.columns if column not in schema):
        raise UsageError(f"{request.table} has no column {column}. {suggest(column, schema)}")
    scan, pointer = tables.scan_of_rows(request.table, request.columns or schema)
    if pointer is None:
        raise UsageError(f"{request.table} holds no records to trace.")
    with scratch_space(warehouse) as scratch:
        picked = _Picker(tables, scratch, request).pick(scan)
        follower = Follower(tables, scratch, request.with_context)
        follower.start(pointer, picked)
        sheets = SourceLines(context, follower).by_root(request.most_records)
        rows = warehouse.rows(f"select {quoted_list(schema)} from {picked} order by _root")
    traced = [TracedRow(row, sheets.get(at, []), list(follower.doubts[at])) for at, row in enumerate(rows, start=1)]
    return Trace(traced, sorted(follower.context_left_out))


class _Picker:
    def __init__(self, tables: Tables, scratch: Scratch, request: TraceRequest) -> None:
        self.tables, self.scratch, self.request, self.name = tables, scratch, request, request.table
        try:
            self.where = unparse_expression(parse_expression(request.where))
        except UnparsableSql as error:
            raise UsageError(f"--where takes one SQL condition. {error}") from None
        tables.schema(f"from {self.name} where {self.where}")  # A mistake in it is shown without our own SQL.

    def pick(self, scan: str) -> str:
        """A table of the chosen rows, numbered in `_root`."""
        if self.tables.is_numbered(self.name) and (alike := self.tables.repeatable_columns(self.name)):
            # Numbering a large table is slow, so only rows like the chosen ones are numbered.
            chosen = self.scratch.table(self._chosen(f"from {self.name}"))
            scope = self.scratch.bounds(chosen, [(f"{self.name}.{quoted(column)}", column) for column in alike])
            same = all_of(f"{self.name}.{quoted(c)} is not distinct from chosen.{quoted(c)}" for c in alike)
            rows = f"""
                from ({scan}) as {self.name} semi join {chosen} as chosen on {same}
                where {scope} and {self.where} order by {quoted_list(alike)} limit {self.request.rows}"""
        else:
            rows = self._chosen(scan)
        return self.scratch.table(
            f"select * exclude (_row_id), row_number() over () as _root, 1 as _times from ({rows})"
        )

    def _chosen(self, scan: str) -> str:
        matching, most = f"from ({scan}) as {self.name} where {self.where}", self.request.rows
        if not self.request.is_sample:
            key = self.tables.steps[self.name].table.key if self.tables.is_model(self.name) else ()
            return f"{matching} {f'order by {quoted_list(key)}' if key else ''} limit {most}"
        # From as many different files as there are, without sorting a large table.
        of_files: list[str] = []
        for scope in self._files_at_random():
            rows = self.scratch.table(f"{matching} and {scope} order by random() limit {most}")
            if self.scratch.warehouse.value(f"select exists (from {rows})"):
                of_files.append(f"select *, rowid as _turn from {rows}")
            if len(of_files) == most:
                break
        if not of_files:
            return f"{matching} order by random() limit {most}"
        return f"select * exclude (_turn) from ({' union all '.join(of_files)}) order by _turn limit {most}"

    def _files_at_random(self) -> list[str]:
        """For each of some files, a condition for its rows."""
        if "source_file" not in self.tables.schema(self.name):
            return []
        days_of = {
            sheet.source_file: sheet.days
            for feed in {feed.suffix: feed for feed in self.tables.feeds_of(self.name)}.values()
            for sheet in read_staged_sheets(self.scratch.warehouse, feed).values()
            if sheet.records
        }
        day, scopes = self.tables.steps[self.name].table.day, []
        for file in random.sample(sorted(days_of), min(len(days_of), max(_SAMPLE_FILES, self.request.rows))):
            scopes.append(f"source_file = {literal(file)}")
            if day and (days := days_of[file]):
                nearby = f"{quoted(day)} between {literal(min(days))} and {literal(max(days))}"
                scopes[-1] += f" and ({nearby} or {quoted(day)} is null)"
        return scopes
