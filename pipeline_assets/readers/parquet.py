"""Parquet files. Their values become text like any others, so that one set of rules validates them."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline_assets.readers.limits import MAX_FILE_BYTES, MAX_PARQUET_CELLS, RefusedFile, check_size, check_width
from pipeline_assets.readers.sheets import GRID, Sheet

_CELLS_IN_A_BATCH = 1_500_000
_TICKS_IN_A_DAY = {"day": 1, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}
_CALENDAR = (-719_162, 2_932_896)
"""The days from 1970 to the start of the year 1, and to the end of 9999."""
_DAMAGE = (pa.ArrowException, OSError, UnicodeDecodeError, pl.exceptions.PolarsError)
_UNREADABLE = "It is not a readable Parquet file: it is cut off, damaged or encrypted. Export it again."


def read_parquet(path: Path) -> Sheet:
    try:
        with pq.ParquetFile(path, arrow_extensions_enabled=True) as file:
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
        with pq.ParquetFile(path, arrow_extensions_enabled=True) as file:
            for batch in file.iter_batches(rows, use_threads=False):
                columns = [pl.Series("line", range(position, position + len(batch)), pl.Int32)]
                for at, column in enumerate(_flat(pa.table(batch)).columns):
                    values = pl.Series(_in_plain_types(column))
                    is_native = values.dtype not in (pl.String, pl.Categorical, pl.Binary) or pa.types.is_decimal(
                        column.type
                    )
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


def _in_plain_types(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """Polars has no UUID, and no decimal of over 38 digits."""
    if isinstance(column.type, pa.UuidType):
        return pa.array([value and str(value) for value in column.to_pylist()], pa.string())
    if isinstance(column.type, pa.BaseExtensionType):
        return column.cast(column.type.storage_type)
    return column.cast(pa.string()) if pa.types.is_decimal256(column.type) else column


def _as_text(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Duration:
        return values.dt.to_string("iso")
    if values.dtype in (pl.Date, pl.Datetime):
        # Databases write infinity as their last or first moment. Like any day beyond the calendar, it is a bad value.
        days = values.to_physical() // _TICKS_IN_A_DAY[getattr(values.dtype, "time_unit", "day")]
        is_beyond = (
            ~days.is_between(*_CALENDAR) | (values.to_physical().cast(pl.Int128).abs() >= 2**63 - 1)
        ).fill_null(False)
        return values.set(is_beyond, None).dt.to_string().set(is_beyond, "infinity")
    if values.dtype.is_temporal():
        return values.dt.to_string()
    if values.dtype.is_nested():
        as_json = pl.struct("v").struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
        return values.to_frame("v").select(pl.when(pl.col("v").is_not_null()).then(as_json)).to_series()
    if values.dtype == pl.Binary:
        return pl.Series([cell and cell.decode(errors="backslashreplace") for cell in values], dtype=pl.String)
    return values.cast(pl.String)
