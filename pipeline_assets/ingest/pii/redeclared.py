"""Applying a private feed's declaration of today to what was stored under an earlier one, without the file."""

from contextlib import suppress

import polars as pl

from pipeline_assets.declarations.columns import Note, Person
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.layouts import aliases_of
from pipeline_assets.ingest.pii.mask_key import MASK
from pipeline_assets.ingest.raw_store import scan_sheet
from pipeline_assets.names import header_key
from pipeline_assets.storage.ledger import Source, StoredSheet
from pipeline_assets.storage.parquet_files import DamagedFile


def follow_renamed_columns(feed: Feed, sheet: StoredSheet) -> bool:
    """A column finds its cells by the name that they were stored under. False if some are left without one."""
    declared, stored = {column.name for column in feed.columns}, {source.column for source in sheet.sources}
    lacking = [column for column in feed.columns if column.name not in stored and not column.derive]
    by_header = {header_key(header): column.name for column in lacking for header in aliases_of(column)}

    def renamed(source: Source) -> Source:
        names = [source.column, *([] if source.position is None else [sheet.header[source.position]])]
        found = (by_header[key] for key in map(header_key, names) if key in by_header)
        return source if source.column in declared else source._replace(column=next(found, source.column))

    sheet.sources = list(map(renamed, sheet.sources))
    now = {source.column for source in sheet.sources}
    return now <= declared or all(column.name in now for column in feed.read)


def has_personal_data(context: BusinessContext, feed: Feed, sheet: StoredSheet) -> bool:
    """Whether it was stored before one of its columns was a `Person` or a `Note`."""
    kinds = {column.name: column for column in feed.columns}
    cells_kept = [source.column for source in sheet.sources if source.constant is None]
    if sheet.header != cells_kept or any(isinstance(kinds.get(name), Note) for name in cells_kept):
        return True
    people = [source for source in sheet.sources if isinstance(kinds.get(source.column), Person)]
    cells = [pl.col(f"c{s.position}") if s.constant is None else pl.lit(s.constant) for s in people]
    with suppress(DamagedFile):  # Nothing can be read from it, and every run names it.
        if cells and sheet.parts:
            is_bare = pl.any_horizontal(~cell.str.contains(f"{MASK}|^$") for cell in cells)
            return bool(scan_sheet(context, feed, sheet).select(is_bare.any()).collect().item())
    return False
