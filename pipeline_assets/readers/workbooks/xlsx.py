"""The formats, formulas and totals rows of an xlsx workbook, in its transitional or its strict form."""

import posixpath
import re
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from pipeline_assets.readers.encoding import BLOCK_BYTES
from pipeline_assets.readers.limits import check_extent
from pipeline_assets.readers.workbooks.markup import Markup, Place, column_number, sums_own_column, telling_format

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
_BUILT_IN = {"9": "0%", "10": "0.00%"}
"""The built-in formats for money name no currency: they show that of whoever opens the file."""


def inspect_xlsx(archive: ZipFile) -> Callable[[str], Markup]:
    """Refuses a sheet that is too large, before any library lays it out. Gives each sheet's markup by its name."""
    has_formulas = {part: _scan(archive, part) for part in archive.namelist() if "worksheets/" in part}
    book_part = next(iter(_related(archive, "", "officeDocument").values()), "xl/workbook.xml")
    book, parts = _tree(archive, book_part), _related(archive, book_part, "worksheet")
    styling = _tree(archive, next(iter(_related(archive, book_part, "styles").values()), ""))
    styles, struck = dict(_formats(styling)), _struck_styles(styling)
    ids = {
        sheet.get("name"): value
        for sheet in book.iterfind(".//{*}sheet")
        for name, value in sheet.items()
        if name.endswith("}id")
    }
    is_uncalculated = any(one.get("fullCalcOnLoad") in ("1", "true") for one in book.iterfind("{*}calcPr"))

    def markup(name: str) -> Markup:
        part, found = parts.get(ids.get(name, ""), ""), Markup(may_be_uncalculated=is_uncalculated)
        if part and (styles or struck or has_formulas.get(part, True)):
            _note_cells(archive, part, styles, struck, found)
        for table in (_tree(archive, table) for table in _related(archive, part, "table").values()):
            if int(table.get("totalsRowCount", 0)):
                (_, left), (bottom, right) = map(_place, table.get("ref", "").split(":"))
                check_extent(1, right - left)
                found.sums |= {(bottom, column) for column in range(left, right + 1)}
        return found

    return markup


def _tree(archive: ZipFile, part: str) -> Element:
    """Names of parts have no case."""
    names = (name for name in archive.namelist() if name.replace("\\", "/").lower() == part.lower())
    return fromstring(archive.read(name)) if (name := next(names, None)) else Element("none")


def _related(archive: ZipFile, part: str, kind: str) -> dict[str, str]:
    """The parts of one kind that a part refers to, by their ids."""
    folder, name = posixpath.split(part)
    known = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
    found = {
        one.get("Id", ""): posixpath.normpath(posixpath.join("/", folder, one.get("Target", ""))).lstrip("/").lower()
        for one in _tree(archive, posixpath.join(folder, "_rels", f"{name}.rels"))
        if one.get("Type", "").endswith(f"/{kind}")
    }
    return {key: known[target] for key, target in found.items() if target in known}


def _formats(styles: Element) -> Iterator[tuple[str, str]]:
    own = {one.get("numFmtId", ""): one.get("formatCode", "") for one in styles.iterfind("{*}numFmts/{*}numFmt")}
    for at, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        if shown := telling_format(own.get(key := style.get("numFmtId", "")) or _BUILT_IN.get(key, "")):
            yield str(at), shown


def _struck_styles(styles: Element) -> set[str]:
    lines = enumerate(font.find("{*}strike") for font in styles.iterfind("{*}fonts/{*}font"))
    fonts = {str(at) for at, line in lines if line is not None and line.get("val") not in ("0", "false")}
    return {str(at) for at, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")) if style.get("fontId") in fonts}


def _note_cells(archive: ZipFile, part: str, styles: dict[str, str], struck: set[str], markup: Markup) -> None:
    """A formula that is filled across is written in its first cell alone, and means the like in the others."""
    row, shared_sums = -1, set[str | None]()
    with archive.open(part) as sheet:
        for _, element in iterparse(sheet):
            if not element.tag.endswith("}row"):
                continue
            row, column = int(element.get("r", row + 2)) - 1, -1
            formula_tag = element.tag.removesuffix("row") + "f"
            for cell in element:
                column = column_number(name.rstrip("0123456789")) - 1 if (name := cell.get("r")) else column + 1
                if len(cell) and (shown := styles.get(cell.get("s", "0"))):
                    markup.formats[row, column] = shown
                if len(cell) and cell.get("s") in struck:
                    markup.struck.add((row, column))
                if (formula := cell.find(formula_tag)) is not None:
                    markup.formulas.add(place := (row, column))
                    if sums_own_column(formula.text, place) if formula.text else formula.get("si", "") in shared_sums:
                        markup.sums.add(place)
                        shared_sums.add(formula.get("si"))
            element.clear()


def _place(name: str) -> Place:
    letters = name.rstrip("0123456789")
    return int(name[len(letters) :]) - 1, column_number(letters) - 1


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
