"""The formats, formulas and merged cells of an OpenDocument spreadsheet, which calamine leaves out."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import product
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from pipeline_assets.readers.limits import check_extent
from pipeline_assets.readers.values.currencies import is_currency
from pipeline_assets.readers.workbooks.markup import SIDES, Markup, sums_own_column

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_VALUE_TYPE = f"{_OFFICE}value-type"


def inspect_ods(archive: ZipFile) -> Callable[[str], Markup]:
    """Refuses a sheet that is too large: a few bytes can repeat a cell a billion times."""
    sheets: dict[str, Markup] = defaultdict(Markup)
    signed: dict[str, set[int]] = defaultdict(set)  # The columns whose Dr and Cr only show their numbers' own signs.
    name, row, width, struck = "", 0, 0, set[str | None]()
    with archive.open("content.xml") as content:
        for event, element in iterparse(content, events=("start", "end")):
            if (event, element.tag) == ("start", f"{_TABLE}table"):
                name, row, width = element.get(f"{_TABLE}name", ""), 0, 0
            elif (event, element.tag) == ("end", f"{_STYLE}style"):
                if any(own.get(f"{_STYLE}text-line-through-style", "none") != "none" for own in element):
                    struck.add(element.get(f"{_STYLE}name"))
            elif (event, element.tag) == ("end", f"{_TABLE}table-row"):
                rows, column = range(row, row + _count(element, "rows-repeated")), 0
                for cell in element:
                    columns = range(column, column + _count(cell, "columns-repeated"))
                    if len(cell) or _VALUE_TYPE in cell.attrib or f"{_TABLE}formula" in cell.attrib:
                        check_extent(rows.stop, width := max(width, columns.stop))
                        _note(sheets[name], cell, rows, columns, signed[name])
                        if cell.get(f"{_TABLE}style-name") in struck:
                            sheets[name].struck.update(product(rows, columns))
                    column = columns.stop
                row = rows.stop
                element.clear()
    for name, markup in sheets.items():
        for place in [place for place in markup.formats if place[1] in signed[name]]:
            markup.formats[place] = re.sub(" [CD]r$", "", markup.formats[place])
    return sheets.__getitem__


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _note(markup: Markup, cell: Element, rows: range, columns: range, signed: set[int]) -> None:
    own = (text for paragraph in cell.iterfind("{*}p") for text in paragraph.itertext())  # Not its comment's.
    kind, shown = cell.get(_VALUE_TYPE), "".join(own).strip()
    if kind == "percentage":
        markup.formats |= dict.fromkeys(product(rows, columns), "%")
    elif kind == "float" and re.fullmatch(r"0\d+", shown):
        markup.formats |= dict.fromkeys(product(rows, columns), "0" * len(shown))
    elif kind in ("float", "currency") and (words := re.findall(r"[^-−+\d\s.,'()]+", shown)):
        currency = next(filter(is_currency, [cell.get(f"{_OFFICE}currency", ""), *words]), None)
        sides = [word.title() for word in words if word.title() in SIDES]
        if sides and cell.get(f"{_OFFICE}value", "").startswith("-"):
            signed.add(columns[0])
        markup.formats |= dict.fromkeys(product(rows, columns), "".join(f" {w}" for w in (currency, *sides) if w))
    # A formula whose result is empty text has an empty paragraph and no type.
    if (formula := cell.get(f"{_TABLE}formula")) and (kind or not len(cell)):
        as_in_excel = re.sub(r"^\w+:|\[\.|\]|(?<=:)\.", "", formula).replace(";", ",")
        markup.formulas.update(product(rows, columns))
        markup.sums.update(place for place in product(rows, columns) if sums_own_column(as_in_excel, place))
    down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
    if down * across > 1:
        markup.merges.append(((rows[0], columns[0]), (rows[0] + down - 1, columns[0] + across - 1)))
