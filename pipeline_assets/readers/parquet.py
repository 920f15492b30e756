"""Parquet files. Their values become text like any others, so that one set of rules validates them."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline_assets.readers.limits import MAX_FILE_BYTES, MAX_PARQUET_CELLS, RefusedFile, check_size, check_width
from pipeline_assets.readers.sheets import GRID, Sheet

_CELLS_IN_A_BATCH = 1_500_000
_DAMAGE = (pa.ArrowException, OSError, UnicodeDecodeError, pl.exceptions.PolarsError)
_UNREADABLE = "It is not a readable Parquet file: it is cut off, damaged or encrypted. Export it again."


def read_parquet(path: Path) -> Sheet:
    try:
        with pq.ParquetFile(path) as file:
            facts, header = file.metadata, _flat(file.schema_arrow.empty_table()).column_names
    except _DAMAGE:
        raise RefusedFile(_UNREADABLE) from None
    check_width(len(header))
    unpacked = sum(facts.row_group(number).total_byte_size for number in range(facts.num_row_groups))
    check_size(unpacked, MAX_FILE_BYTES, "Unpacked, it", "Split it into several files.")
    if facts.num_rows * len(header) > MAX_PARQUET_CELLS:
        raise RefusedFile(f"It is over the limit of {MAX_PARQUET_CELLS:,} cells. Split it into several files.")
    return Sheet(tuple(header), _batches(path, _CELLS_IN_A_BATCH // max(len(header), 1)), GRID)


def _batches(path: Path, rows: int) -> Iterator[pl.DataFrame]:
    position = 1
    try:
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches(rows, use_threads=False):
                columns = [pl.Series("line", range(position, position + len(batch)), pl.Int32)]
                for at, values in enumerate(map(pl.Series, _flat(pa.table(batch)).columns)):
                    is_native = values.dtype not in (pl.String, pl.Categorical, pl.Binary)
                    columns += [_as_text(values).alias(f"c{at}"), (values.is_not_null() & is_native).alias(f"n{at}")]
                nothing = pl.lit(None, pl.String)
                yield pl.DataFrame(columns).with_columns(text=nothing, problem=nothing)
                position += len(batch)
    except _DAMAGE:
        raise RefusedFile(_UNREADABLE) from None


def _flat(table: pa.Table) -> pa.Table:
    """The field `amount` of a column `total` is the column `total.amount`, as in JSON."""
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def _as_text(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Duration:
        return values.dt.to_string("iso")
    if values.dtype.is_temporal():
        return values.dt.to_string()
    if values.dtype.is_nested():
        as_json = pl.struct("v").struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
        return values.to_frame("v").select(pl.when(pl.col("v").is_not_null()).then(as_json)).to_series()
    if values.dtype == pl.Binary:
        return pl.Series([cell and cell.decode(errors="backslashreplace") for cell in values], dtype=pl.String)
    return values.cast(pl.String)
