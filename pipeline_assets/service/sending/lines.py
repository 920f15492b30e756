"""A file's rows as they were read, and one row with all that has become of it."""

from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import polars as pl

from pipeline_assets.decisions.fixes import WHOLE_LINE, Fix, Place
from pipeline_assets.declarations.columns import Column, Person
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.formatting import as_text
from pipeline_assets.ingest.forget import versions_of
from pipeline_assets.ingest.raw_store import scan_sheet
from pipeline_assets.ingest.unpivoted import unpivoted_columns
from pipeline_assets.readers.sheets import SET_ASIDE, cell_names
from pipeline_assets.service.deciding.fixes import SourceRow
from pipeline_assets.service.sending.fates import Fate, fate_of
from pipeline_assets.sql import is_among, literal
from pipeline_assets.staging.fixes.offers import columns_at_fault
from pipeline_assets.staging.tables import day_of, err_sql, live_records, old_sql
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import Version

ROWS_IN_A_PART = 200


class WrittenRow(NamedTuple):
    line: int
    cells: list[str]
    is_record: bool


class WrittenSheet(NamedTuple):
    name: str
    header: list[str]
    rows: list[WrittenRow]
    column: str
    """Which of an unpivoted table's it has."""


@dataclass(frozen=True)
class FileContents:
    fate: Fate
    sheets: list[WrittenSheet]
    """Those of this part."""
    part: int
    parts: int


class Cell(NamedTuple):
    column: Column
    value: str
    """As it is staged, or as it is written if it can't be. Empty for a person, who is masked."""
    is_at_fault: bool


@dataclass(frozen=True)
class SourceLine:
    place: Place
    text: str
    origin: str | None
    cells: list[Cell]
    is_broken: bool
    counts: bool
    reason: str
    """Its open error, or why it has ended."""
    fixes: list[Fix]
    other_columns: list[str]
    """Those in which an unpivoted row has its other records."""


def file_contents(
    warehouse: Warehouse, context: BusinessContext, file: str, number: int | None, part: int
) -> FileContents:
    feed, [*_, version] = versions_of(warehouse, context, file, number)
    sizes = [sheet.records + sheet.set_aside for sheet in version.sheets]
    parts = max(1, -(-sum(sizes) // ROWS_IN_A_PART))
    part, sheets, columns = min(max(part, 1), parts), [], unpivoted_columns(version)
    skip, room = (part - 1) * ROWS_IN_A_PART, ROWS_IN_A_PART
    for sheet, size in zip(version.sheets, sizes, strict=True):
        if skip < size and room:
            cells = pl.col(cell_names(len(sheet.header))).fill_null("")
            rows = scan_sheet(context, feed, sheet).slice(skip, room).select("line", "problem", cells).collect().rows()
            written = [WrittenRow(line, own, not (why or "").startswith(SET_ASIDE)) for line, why, *own in rows]
            sheets.append(WrittenSheet(sheet.name, sheet.header, written, columns[sheet.sheet_id]))
            room -= len(rows)
        skip = max(0, skip - size)
    return FileContents(fate_of(warehouse, context, feed, version), sheets, part, parts)


def source_lines(warehouse: Warehouse, context: BusinessContext, place: Place, day: date | None) -> list[SourceLine]:
    """With no version, each that still has a record there, as when one name is used for every day's file."""
    feed, versions = versions_of(warehouse, context, place.file, place.version)
    places = _with_a_record(warehouse, feed, versions, place, day) or [place]
    return [_described(SourceRow(warehouse, context, one)) for one in places]


def _with_a_record(
    warehouse: Warehouse, feed: Feed, versions: list[Version], place: Place, day: date | None
) -> list[Place]:
    """One for each version, the latest first. Of an unpivoted row's records, one that is rejected is the likeliest."""
    columns = {sheet_id: column for version in versions for sheet_id, column in unpivoted_columns(version).items()}
    places = {
        sheet.sheet_id: replace(place, version=version.version, column=place.column or columns[sheet.sheet_id])
        for version in reversed(versions)
        for sheet in version.sheets
        if place.sheet in ("", sheet.name)
    }
    if len(places) < 2:
        return []
    found = warehouse.tuples(f"""
        select _sheet, {day_of(feed, "records")} from {live_records(feed)} as records
        where {is_among("_sheet", places)} and source_line = {place.line}
        order by _rejected desc, list_position({literal([*places])}, _sheet)""")
    likeliest = [places[sheet] for sheet, own in found if own == day] or [places[sheet] for sheet, _ in found]
    by_version = {one.version or 0: one for one in reversed(likeliest)}
    return [by_version[number] for number in sorted(by_version, reverse=True)]


def _described(row: SourceRow) -> SourceLine:
    warehouse, feed, version = row.warehouse, row.feed, row.version
    its_own = f"source_line = {row.line} and source_file = {literal(version.source_file)}"
    its_own += f" and source_version = {version.version} and coalesce(source_sheet, '') = {literal(row.sheet.name)}"
    errors = f"({err_sql(feed, in_full=True)}) where sheet_id = {row.sheet.sheet_id} and source_line = {row.line}"
    error = warehouse.value(f"select reason from {errors}") or ""
    typed = f"_sheet = {row.sheet.sheet_id} and source_line = {row.line}"
    counts = bool(warehouse.value(f"select not _rejected from {live_records(feed)} where {typed}"))
    ending = "" if counts or error else warehouse.value(f"select reason from ({old_sql(feed)}) where {its_own}")
    records = TypedStore(warehouse, row.context, feed).records([row.sheet.sheet_id])
    [staged] = warehouse.rows(f"from {records} where source_line = {row.line}")
    at_fault, cells = columns_at_fault(feed, error), []
    for column in map(feed.column, row.fixable):
        value = as_text(staged[column.name]) or (row.text(column.name) if column.name in at_fault else "")
        cells.append(Cell(column, "" if isinstance(column, Person) else value, column.name in at_fault))
    is_broken = row.is_broken and not any(fix.values for fix in row.fixes)
    text, reason = row.text(WHOLE_LINE), error or ending or ""
    others = [column for column in row.by_column if column != row.place.column]
    return SourceLine(row.place, text, version.origin, cells, is_broken, counts, reason, row.fixes, others)
