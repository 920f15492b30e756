"""Looking for a new fix's row in the sheets that are staged already, so that only those with it are typed again."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta

from pipeline_assets.decisions.fixes import Fix
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import words_in
from pipeline_assets.staging.fixes.finding import RowFinder, WrittenRows
from pipeline_assets.staging.format_inference import SourceFormat
from pipeline_assets.staging.raw_batches import raw_batches
from pipeline_assets.storage.ledger import StoredSheet
from pipeline_assets.storage.parquet_files import ParquetFolder
from pipeline_assets.storage.partition_state import UNDATED
from pipeline_assets.storage.staged_sheets import StagedSheet


def written_rows(
    context: BusinessContext, feed: Feed, sheets: Sequence[StoredSheet], source_format: SourceFormat
) -> Iterator[WrittenRows]:
    batches = raw_batches(ParquetFolder.raw(context, feed), sheets)
    return (WrittenRows(context, feed, records, source_format) for records in batches)


def sheets_with_rows(
    context: BusinessContext, feed: Feed, fixes: Sequence[Fix], sheets: Iterable[tuple[StoredSheet, SourceFormat]]
) -> set[int]:
    alike: dict[SourceFormat, list[StoredSheet]] = {}
    for sheet, source_format in sheets:
        alike.setdefault(source_format, []).append(sheet)
    finder = RowFinder(feed, fixes)
    batches = (rows for source_format, own in alike.items() for rows in written_rows(context, feed, own, source_format))
    return {found.sheet_id for rows in batches for found in finder.found_in(rows)}


def on_their_days(feed: Feed, fixes: Sequence[Fix], sheets: Iterable[StagedSheet]) -> set[int]:
    """The sheets that may have these fixes' rows, as far as their days tell."""
    sources = {feed.day, *words_in(feed.column(feed.day).derive)} if feed.day else set()
    dated = [column for column in feed.read if column.name in sources]
    try:
        [column] = (column for column in dated if not column.convert and len(dated) == 1)
        days = {date.fromisoformat(fix.row[column.name][:10]) for fix in fixes}
    except (ValueError, KeyError):  # Some row is not known by its day.
        return {sheet.sheet_id for sheet in sheets}
    # The day of a time may be that of another zone.
    near = {UNDATED, *(day + timedelta(shift) for day in days - {date.min, date.max} for shift in (-1, 0, 1))}
    return {sheet.sheet_id for sheet in sheets if not near.isdisjoint(sheet.days)}
