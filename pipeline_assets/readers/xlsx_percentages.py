"""Finding the cells that a workbook shows as percentages. Of one that shows 14%, fastexcel gives only 0.14."""

import posixpath
import re
from collections import defaultdict
from xml.etree import ElementTree
from zipfile import ZipFile

_STYLES = "xl/styles.xml"
_BUILT_IN_FORMATS = {"9", "10"}
_LITERAL_TEXT = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


def percent_cells(archive: ZipFile, sheet_name: str) -> dict[int, list[int]]:
    """For each column that has any, their rows. Both count from 0."""
    found: dict[int, list[int]] = defaultdict(list)
    if _STYLES not in archive.namelist() or not (styles := _percent_styles(_xml(archive, _STYLES))):
        return found
    with archive.open(_part_of(archive, sheet_name)) as part:
        row = 0
        for _, element in ElementTree.iterparse(part):
            if element.tag.endswith("}row"):
                # A row or a cell that gives no place follows the one before.
                row, column = int(element.get("r", row + 1)), 0
                for cell in element:
                    column = column_number(cell.get("r", "").rstrip("0123456789")) or column + 1
                    if cell.get("s", "0") in styles and len(cell):
                        found[column - 1].append(row - 1)
                element.clear()
    return found


def column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def _percent_styles(styles: ElementTree.Element) -> set[str]:
    codes = {f.get("numFmtId"): f.get("formatCode", "") for f in styles.iterfind("{*}numFmts/{*}numFmt")}
    formats = (_BUILT_IN_FORMATS - codes.keys()) | {
        n for n, code in codes.items() if "%" in _LITERAL_TEXT.sub("", code)
    }
    return {str(n) for n, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")) if style.get("numFmtId") in formats}


def _part_of(archive: ZipFile, sheet_name: str) -> str:
    sheets = {sheet.get("name"): sheet for sheet in _xml(archive, "xl/workbook.xml").iterfind("*/{*}sheet")}
    # The namespace of the id differs between strict workbooks and others.
    attributes = {name.rpartition("}")[2]: value for name, value in sheets[sheet_name].items()}
    targets = {link.get("Id"): link.attrib["Target"] for link in _xml(archive, "xl/_rels/workbook.xml.rels")}
    return posixpath.normpath(posixpath.join("/xl", targets[attributes["id"]])).lstrip("/")


def _xml(archive: ZipFile, part: str) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read(part))
