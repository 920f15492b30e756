"""The raw store: each record's cells as text, in Parquet files that are written once and never changed."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.readers.sheets import SET_ASIDE, is_set_aside
from pipeline_assets.storage.ledger import Part, StoredSheet, Version
from pipeline_assets.storage.parquet_files import DamagedFile, ParquetFolder, with_known_nulls
from pipeline_assets.threads import map_ahead


def write_parts(
    context: BusinessContext,
    feed: Feed,
    batches: Iterable[tuple[StoredSheet, pl.DataFrame]],
    advance: Callable[[], object],
) -> None:
    """Stores each batch, and notes in its sheet what was stored."""
    folder = ParquetFolder.raw(context, feed)

    def write(job: tuple[StoredSheet, pl.DataFrame]) -> tuple[StoredSheet, pl.DataFrame, Part]:
        sheet, batch = job
        ids = pl.Series("sheet_id", [sheet.sheet_id]).new_from_index(0, len(batch))
        return sheet, batch, _write_part(folder, sheet, batch.hstack([ids]))

    for sheet, batch, part in map_ahead(write, (job for job in batches if len(job[1]))):
        set_aside = int(batch["problem"].str.starts_with(SET_ASIDE).sum()) if batch["problem"].count() else 0
        sheet.parts.append(part)
        sheet.records += len(batch) - set_aside
        sheet.set_aside += set_aside
        advance()


def rewrite_parts(
    context: BusinessContext, feed: Feed, sheet: StoredSheet, change: Callable[[pl.DataFrame], pl.DataFrame]
) -> bool:
    """Stores anew each part that `change` gives back as another table, and says whether there was one."""
    folder, before = ParquetFolder.raw(context, feed), list(sheet.parts)
    for position, part in enumerate(before):
        with suppress(DamagedFile):  # Nothing can be read from it, and every run names it.
            if (changed := change(batch := pl.DataFrame(read_part(folder, part)))) is not batch:
                sheet.parts[position] = _write_part(folder, sheet, changed)
    return sheet.parts != before


def read_part(folder: ParquetFolder, part: Part, as_dictionaries: list[str] | None = None) -> pa.Table:
    content = pa.BufferReader(folder.read(part.name, part.checksum))
    return pq.ParquetFile(content, read_dictionary=as_dictionaries).read(use_threads=False)


def scan_sheet(
    context: BusinessContext, feed: Feed, sheet: StoredSheet, lines: Iterable[int] | None = None
) -> pl.LazyFrame:
    """A sheet's records, or those at some lines."""
    folder, parts, wanted = ParquetFolder.raw(context, feed), sheet.parts, None if lines is None else list(lines)
    if wanted is not None:
        parts = [parts[at] for at in sorted({sum(part.last_line < line for part in parts[:-1]) for line in wanted})]
    contents = [folder.read(part.name, part.checksum) for part in parts]
    records = pl.scan_parquet(contents, hive_partitioning=False)
    return records if wanted is None else records.filter(pl.col("line").is_in(wanted))


def rows_set_aside(context: BusinessContext, feed: Feed, sheet: StoredSheet) -> pl.DataFrame:
    """Columns `sheet_id`, `line` and `problem`."""
    rows = scan_sheet(context, feed, sheet).select("sheet_id", "line", "problem")
    return rows.filter(is_set_aside(pl.col("problem"))).collect()


def miscounted_files(context: BusinessContext, feed: Feed, versions: Iterable[Version]) -> list[str]:
    """A message if the store doesn't hold as many records of these versions as were read."""
    sheets, folder = [sheet for version in versions for sheet in version.sheets], ParquetFolder.raw(context, feed)
    stored = sum(pq.read_metadata(folder.path / part.name).num_rows for sheet in sheets for part in sheet.parts)
    read = sum(sheet.records + sheet.set_aside for sheet in sheets)
    return [f"{read:,} records were read from {feed.folder}, but {stored:,} are stored."] if stored != read else []


def _write_part(folder: ParquetFolder, sheet: StoredSheet, batch: pl.DataFrame) -> Part:
    content = pa.BufferOutputStream()
    pq.write_table(
        with_known_nulls(batch.to_arrow(compat_level=pl.CompatLevel.newest()), "text", "problem"),
        content,
        compression="lz4",
        use_dictionary=[name for name in batch.columns if name not in ("line", "sheet_id")],
        column_encoding={"line": "DELTA_BINARY_PACKED"},
        write_statistics=False,
        write_batch_size=len(batch),
        max_rows_per_page=len(batch),
        store_schema=False,
    )
    name, checksum = folder.write(f"{sheet.sheet_id}-{batch['line'][0]}", memoryview(content.getvalue()))
    return Part(name, batch["line"][-1], checksum)
