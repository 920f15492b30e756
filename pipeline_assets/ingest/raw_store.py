"""The raw store: each record's cells as text, in Parquet files that are written once and never changed."""

from collections.abc import Callable, Iterable
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.errors import PipelineError
from pipeline_assets.home import replacing
from pipeline_assets.storage.ledger import StoredSheet, Version
from pipeline_assets.threads import map_ahead


def part_path(context: BusinessContext, feed: Feed, sheet_id: int, part: int) -> Path:
    return context.raw_store / feed.suffix / f"{sheet_id}-{part}.parquet"


def part_paths(context: BusinessContext, feed: Feed, sheets: Iterable[StoredSheet]) -> list[Path]:
    return [part_path(context, feed, sheet.sheet_id, part) for sheet in sheets for part in range(len(sheet.part_ends))]


def write_parts(
    context: BusinessContext, feed: Feed, sheet: StoredSheet, batches: Iterable[pa.Table], advance: Callable[[], object]
) -> None:
    """Stores the batches, and notes in `sheet` what was stored."""

    def write(numbered: tuple[int, pa.Table]) -> tuple[int, int]:
        part, batch = numbered
        stamped = batch.append_column("sheet_id", pl.Series([sheet.sheet_id]).new_from_index(0, len(batch)).to_arrow())
        # A column that is declared never null is quicker to write and to read.
        schema = pa.schema(
            f.with_nullable(stamped[f.name].null_count > 0 or f.name in ("text", "problem")) for f in stamped.schema
        )
        with replacing(part_path(context, feed, sheet.sheet_id, part)) as draft:
            pq.write_table(
                pa.Table.from_arrays(stamped.columns, schema=schema),
                draft,
                compression="lz4",
                use_dictionary=[name for name in batch.column_names if name != "line"],
                column_encoding={"line": "DELTA_BINARY_PACKED"},
                write_statistics=False,
                write_batch_size=len(batch),
                max_rows_per_page=len(batch),
                store_schema=False,
            )
        return batch["line"][-1].as_py(), len(batch)

    for last_line, records in map_ahead(write, enumerate(filter(len, batches))):
        sheet.part_ends.append(last_line)
        sheet.records += records
        advance()


def check_present(paths: Iterable[Path]) -> None:
    if lost := next((path for path in paths if not path.exists()), None):
        raise PipelineError(
            f"{lost} is missing. It holds raw records: restore the whole warehouse folder from a backup."
        )


def scan_parts(paths: list[Path], schema: pl.Schema | None = None) -> pl.LazyFrame:
    check_present(paths)
    return pl.scan_parquet(paths, glob=False, schema=schema, extra_columns="ignore", hive_partitioning=False)


def scan_sheet(
    context: BusinessContext, feed: Feed, sheet: StoredSheet, lines: Iterable[int] | None = None
) -> pl.LazyFrame:
    """A sheet's records, or those at some lines."""
    if lines is None:
        return scan_parts(part_paths(context, feed, [sheet]))
    lines = list(lines)
    parts = sorted({sum(end < line for end in sheet.part_ends[:-1]) for line in lines})
    return scan_parts([part_path(context, feed, sheet.sheet_id, p) for p in parts]).filter(pl.col("line").is_in(lines))


def delete_drafts(context: BusinessContext, feed: Feed) -> None:
    """Clears what a killed run left half written."""
    for path in (context.raw_store / feed.suffix).glob("*.draft"):
        path.unlink()


def delete_sheets(context: BusinessContext, feed: Feed, sheet_ids: Iterable[int]) -> None:
    for sheet_id in sheet_ids:
        for path in (context.raw_store / feed.suffix).glob(f"{sheet_id}-*.parquet"):
            path.unlink()


def miscounted_files(context: BusinessContext, feed: Feed, versions: Iterable[Version]) -> list[str]:
    """A message if the store doesn't hold as many records of these versions as were read."""
    sheets = [sheet for version in versions for sheet in version.sheets]
    paths = part_paths(context, feed, sheets)
    stored = scan_parts(paths, pl.Schema({"line": pl.Int32})).select(pl.len()).collect().item() if paths else 0
    read = sum(sheet.records for sheet in sheets)
    return [f"{read:,} records were read from {feed.folder}, but {stored:,} are stored."] if stored != read else []
