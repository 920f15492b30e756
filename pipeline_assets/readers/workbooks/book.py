"""Every sheet of a workbook: xlsx, xls or ods."""

import struct
import zlib
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
from xlrd.biffh import XLRDError
from xlrd.compdoc import CompDocError

from pipeline_assets.readers.limits import MAX_XLS_BYTES, MAX_XLSX_UNPACKED_BYTES, RefusedFile, check_size
from pipeline_assets.readers.sheets import GRID, HeaderScore, ReadOptions, Sheet
from pipeline_assets.readers.workbooks.grid import Grid, read_grid
from pipeline_assets.readers.workbooks.markup import Markup
from pipeline_assets.readers.workbooks.ods import inspect_ods
from pipeline_assets.readers.workbooks.tables import tables_of
from pipeline_assets.readers.workbooks.xls import inspect_xls
from pipeline_assets.readers.workbooks.xlsx import inspect_xlsx
from pipeline_assets.wording import listed

# xlrd has no one error for a damaged file, and lets the built-in ones through.
_DAMAGE = (
    *(BadZipFile, zlib.error, ParseError, CalamineError, XLRDError, CompDocError, struct.error),
    *(EOFError, RuntimeError, LookupError, ValueError, TypeError, AssertionError),
)


def read_workbook(path: Path, score: HeaderScore | None, options: ReadOptions) -> Iterator[Sheet]:
    for name, grid in _grids(path, options):
        if grid is None:
            yield Sheet((), iter(()), GRID, name, name, is_hidden=True)
        else:
            yield from tables_of(grid, name, score, options)


def _grids(path: Path, options: ReadOptions) -> Iterator[tuple[str, Grid | None]]:
    """None for a hidden sheet, unless the layout asks for it by its very name."""
    check_size(path.stat().st_size, MAX_XLSX_UNPACKED_BYTES, "It", "Save it as CSV instead.")
    content = path.read_bytes()
    try:
        markup_of, has_merges = _inspect(content)
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if not any(options.wants(sheet.name) for sheet in sheets):
            names = "" if options.is_private else f" ({listed(sheet.name for sheet in sheets)})"
            raise RefusedFile(f"None of its sheets{names} is among those that sheets names under [[layouts]].")
        for name, visibility in ((sheet.name, sheet.visible) for sheet in sheets if options.wants(sheet.name)):
            if visibility != SheetVisibleEnum.Visible and name not in options.sheets:
                yield name, None
                continue
            sheet, markup = book.get_sheet_by_name(name, load_merged_cells=has_merges), markup_of(name)
            markup.merges += sheet.merged_cell_ranges if has_merges else []
            yield name, read_grid(sheet, markup)
    except _DAMAGE:
        raise RefusedFile(
            "It is not a readable workbook: it is cut off, damaged or protected by a password. Save it again."
        ) from None


def _inspect(content: bytes) -> tuple[Callable[[str], Markup], bool]:
    """Each sheet's markup, and whether calamine can give the merged cells. The content tells the kind, not the name."""
    if not content.startswith(b"PK"):
        check_size(len(content), MAX_XLS_BYTES, "This xls workbook", "Save it as xlsx or CSV instead.")
        return inspect_xls(content), True
    archive = ZipFile(BytesIO(content))  # It is in memory, and stays open for each sheet's markup.
    unpacked = sum(part.file_size for part in archive.infolist())
    check_size(unpacked, MAX_XLSX_UNPACKED_BYTES, "Unpacked, it", "Save it as CSV instead.")
    return (inspect_ods(archive), False) if "content.xml" in archive.namelist() else (inspect_xlsx(archive), True)
