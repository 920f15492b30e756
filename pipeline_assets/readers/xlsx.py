"""Excel workbooks, every sheet of them."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import fastexcel
import polars as pl

from pipeline_assets.readers.encoding import BLOCK_BYTES
from pipeline_assets.readers.limits import (
    MAX_XLSX_CELLS,
    MAX_XLSX_UNPACKED_BYTES,
    RefusedFile,
    check_size,
    check_width,
)
from pipeline_assets.readers.sheets import HEADER_SEARCH_ROWS, HeaderScore, Sheet, cell_names, find_header
from pipeline_assets.readers.xlsx_percentages import column_number, percent_cells

_ERRORS = {"NA": "#N/A", "Div0": "#DIV/0!", "Name": "#NAME?", "Null": "#NULL!", "Num": "#NUM!", "Ref": "#REF!"}
_DAMAGE = (BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, ParseError, fastexcel.FastExcelError)
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def read_workbook(path: Path, score: HeaderScore | None) -> Iterator[Sheet]:
    try:
        with ZipFile(path) as archive:
            _check_unpacked_size(archive)
            book = fastexcel.read_excel(path.read_bytes())
            for name in book.sheet_names:
                if sheet := _sheet(book, archive, name, score):
                    yield sheet
    except _DAMAGE:
        raise RefusedFile(
            "It is not a readable .xlsx workbook: it is cut off, damaged or protected by a password. Save it again."
        ) from None


def _check_unpacked_size(archive: ZipFile) -> None:
    """The reader sets memory aside for the whole grid, so one far-off cell in a tiny file could take it all."""
    unpacked = sum(part.file_size for part in archive.infolist())
    check_size(unpacked, MAX_XLSX_UNPACKED_BYTES, "Unpacked, it", "Save it as CSV instead.")
    for name in (name for name in archive.namelist() if "worksheets/" in name):
        width = height = 0
        with archive.open(name) as part:
            tail = b""
            while data := part.read(BLOCK_BYTES):
                if cells := _FILLED_CELL.findall(tail + data):
                    letters, rows = zip(*cells, strict=True)
                    width = max(width, *(column_number(column.decode()) for column in set(letters)))
                    height = max(height, *map(int, set(rows)))
                tail = data[-200:]
        check_width(width)
        if width * height > MAX_XLSX_CELLS:
            raise RefusedFile(
                f"A sheet spans {height:,} rows by {width:,} columns, over the limit of {MAX_XLSX_CELLS:,} cells. "
                "Clear any stray cell far from the table, or save it as CSV."
            )


def _sheet(book: fastexcel.ExcelReader, archive: ZipFile, name: str, score: HeaderScore | None) -> Sheet | None:
    grid = _text_grid(book, name)
    if grid.is_empty():
        return None
    top = grid.head(HEADER_SEARCH_ROWS).fill_null("").rows()
    _, header_row = find_header(top, score)
    # Asked for booleans, the reader gives a value for a number and none for text.
    flags = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="boolean")
    numbers, first_column = flags.to_polars(), flags.available_columns()[0].absolute_index
    for column, rows in percent_cells(archive, name).items():
        if 0 <= (position := column - first_column) < grid.width:
            is_percent = pl.int_range(pl.len()).is_in(rows) & numbers.to_series(position).is_not_null()
            grid = grid.with_columns(_as_shown(pl.nth(position), is_percent))
    records = (
        grid.with_columns(column.is_not_null().alias(f"n{position}") for position, column in enumerate(numbers))
        .with_row_index("line", offset=1)
        .slice(header_row + 1)
        .filter(pl.any_horizontal(pl.col(grid.columns).str.strip_chars() != ""))
        .with_columns(pl.col("line").cast(pl.Int32), text=pl.lit(None, pl.String), problem=pl.lit(None, pl.String))
    )
    return Sheet(top[header_row], iter([records.to_arrow()]), "xlsx", name)


def _as_shown(cell: pl.Expr, is_percent: pl.Expr) -> pl.Expr:
    points = (cell + "e2").cast(pl.Float64, strict=False).cast(pl.String).str.strip_suffix(".0")
    return pl.when(is_percent & points.is_not_null()).then(points + "%").otherwise(cell)


def _text_grid(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """Every cell as text. The reader leaves error cells empty and lists them apart, so they are put back."""
    batch, errors = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_arrow_with_errors()
    grid = pl.DataFrame(batch)
    grid.columns = cell_names(grid.width)
    shown: dict[int, dict[int, str]] = {}
    for error in errors.errors if errors else ():
        row, column = error.offset_position
        kind = re.search(r"Error\((\w+)\)", error.detail)
        shown.setdefault(column, {})[row] = _ERRORS.get(kind[1] if kind else "", "#VALUE!")
    return grid.with_columns(
        grid.to_series(column).scatter(list(cells), list(cells.values())) for column, cells in shown.items()
    )
