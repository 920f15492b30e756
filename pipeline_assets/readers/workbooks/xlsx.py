"""The formats and formulas of an xlsx workbook. openpyxl is slow, so it reads only workbooks that have some."""

import re
import warnings
from collections.abc import Callable
from functools import cache
from html import unescape
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from pipeline_assets.readers.encoding import BLOCK_BYTES
from pipeline_assets.readers.limits import check_extent
from pipeline_assets.readers.workbooks.markup import Markup, column_number, telling_format

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
_BUILT_IN_PERCENT = re.compile(r'numFmtId="(?:9|10)"')

# They are about parts that only a writer would lose, such as data validation.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


def inspect_xlsx(content: bytes, archive: ZipFile) -> Callable[[str], Markup]:
    """Refuses a sheet that is too large, before any library lays it out. Gives each sheet's markup by its name."""
    has_formulas = [_scan(archive, part) for part in archive.namelist() if "worksheets/" in part]
    styles, workbook = (_text(archive, f"xl/{part}.xml") for part in ("styles", "workbook"))
    codes = map(unescape, re.findall(r'formatCode="([^"]*)"', styles))
    if not (any(has_formulas) or any(map(telling_format, codes)) or _BUILT_IN_PERCENT.search(styles)):
        return lambda _: Markup()

    @cache
    def book() -> Any:
        from openpyxl import load_workbook

        return load_workbook(BytesIO(content), read_only=True, keep_links=False)

    def markup(name: str) -> Markup:
        found = Markup(may_be_uncalculated=bool(re.search(r'fullCalcOnLoad="(?:1|true)"', workbook)))
        sheet = book()[name]
        sheet.reset_dimensions()  # Some writers state too few rows.
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.value is not None):
            place = cell.row - 1, cell.column - 1
            if cell.data_type == "f":
                found.formulas[place] = cell.value if isinstance(cell.value, str) else ""
            if shown := telling_format(cell.number_format or ""):
                found.formats[place] = shown
        return found

    return markup


def _text(archive: ZipFile, part: str) -> str:
    return archive.read(part).decode(errors="replace") if part in archive.namelist() else ""


def _scan(archive: ZipFile, name: str) -> bool:
    """Checks a sheet's extent, and tells whether it has a formula."""
    width = height = 0
    has_formulas, tail = False, b""
    with archive.open(name) as part:
        while data := part.read(BLOCK_BYTES):
            if cells := _FILLED_CELL.findall(data := tail + data):
                letters, rows = zip(*cells, strict=True)
                width = max(width, *(column_number(column.decode()) for column in set(letters)))
                height = max(height, *map(int, set(rows)))
            has_formulas, tail = has_formulas or bool(_FORMULA.search(data)), data[-200:]
    check_extent(height, width)
    return has_formulas
