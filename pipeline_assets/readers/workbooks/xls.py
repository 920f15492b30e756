"""The formats and formulas of an Excel 97 workbook."""

import re
import struct
from collections.abc import Callable, Iterator
from io import StringIO
from typing import Any

import xlrd
from xlrd.biffh import XL_BOF, XL_EOF, XL_FORMAT, XL_FORMULA, XL_SHRFMLA
from xlrd.formula import FMLA_TYPE_CELL, FMLA_TYPE_SHARED, decompile_formula

from pipeline_assets.readers.workbooks.markup import Markup, Place, sums_own_column, telling_format

_FIRST_OWN_FORMAT = 164
_EXCEL_95 = 50
_EMPTY_TEXT = (3, 0xFFFF)
"""The first byte and the last two of a formula's result."""
_SEE_SHARED = b"\x01"
_ARITHMETIC = re.compile(r"(?:SUM\(|ROUND\(|[A-Z]{1,2}\d+|[-+*/^$:,.()\d ])*")


def inspect_xls(content: bytes) -> Callable[[str], Markup]:
    """Its sheets can't be larger than 65,536 rows by 256 columns, which is within the limits."""
    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, on_demand=True, ragged_rows=True, logfile=StringIO()
    )
    # Where the file doesn't spell a built-in format out, xlrd gives it a dollar sign.
    is_spelled = {struct.unpack_from("<H", data)[0] for kind, data in _records(book, book.base) if kind == XL_FORMAT}
    codes = {
        key: telling_format(code if key in is_spelled or key >= _FIRST_OWN_FORMAT else code.replace("$", ""))
        for key, code in ((key, found.format_str or "") for key, found in book.format_map.items())
    }
    styles = {at: shown for at, style in enumerate(book.xf_list) if (shown := codes.get(style.format_key))}

    struck_fonts = {at for at, font in enumerate(book.font_list) if font.struck_out}
    struck = {at for at, style in enumerate(book.xf_list) if style.font_index in struck_fonts}

    def markup(name: str) -> Markup:
        found = Markup()
        for row, cells in enumerate(book.sheet_by_name(name).get_rows() if styles or struck else ()):
            found.formats |= {(row, at): styles[c.xf_index] for at, c in enumerate(cells) if c.xf_index in styles}
            found.struck.update((row, at) for at, cell in enumerate(cells) if cell.xf_index in struck)
        if book.biff_version >= _EXCEL_95:
            _note_formulas(book, name, found)
        return found

    return markup


def _note_formulas(book: Any, name: str, markup: Markup) -> None:
    """xlrd keeps only their results, but can spell a formula out from its record."""
    place, shared = (0, 0), dict[Place, bool]()
    for kind, data in _records(book, book._sh_abs_posn[book.sheet_names().index(name)]):
        if kind == XL_FORMULA:
            row, column, first, last, size = struct.unpack_from("<HH2xB5xH6xH", data)
            place, tokens = (row, column), data[22 : 22 + size]
            formula = "" if tokens.startswith(_SEE_SHARED) else _spelled(book, data[22:], size, FMLA_TYPE_CELL, place)
            is_sum = (
                sums_own_column(formula, place) if formula else shared.get(struct.unpack_from("<xHH", tokens.ljust(5)))
            )
            markup.sums.update([place] if is_sum else [])
            # A program that can't work formulas out writes empty text for each, which no arithmetic gives.
            if (first, last) != _EMPTY_TEXT:
                markup.formulas.add(place)
            elif _ARITHMETIC.fullmatch(formula) and re.search(r"[-+*/(]", formula):
                markup.formulas.add(place)
                markup.without_result.add(place)
        elif kind == XL_SHRFMLA:  # It follows the first of the cells that share it.
            formula = _spelled(book, data[10:], struct.unpack_from("<8xH", data)[0], FMLA_TYPE_SHARED, place)
            shared[place] = sums_own_column(formula, place)
            markup.sums.update([place] if shared[place] else [])


def _spelled(book: Any, tokens: bytes, size: int, kind: int, place: Place) -> str:
    try:
        return str(decompile_formula(book, tokens, size, kind, *place) or "")
    except Exception:  # It knows only the commoner functions, and has no one error for the rest.
        return ""


def _records(book: Any, position: int) -> Iterator[tuple[int, bytes]]:
    """Those of the workbook, or of one sheet, which may have a chart's records inside it."""
    depth = 0
    while position + 4 <= len(book.mem):
        kind, size = struct.unpack_from("<HH", book.mem, position)
        if not (depth := depth + (kind == XL_BOF) - (kind == XL_EOF)):
            return
        yield kind, book.mem[position + 4 : position + 4 + size]
        position += 4 + size
