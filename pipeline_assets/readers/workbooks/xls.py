"""The formats of an Excel 97 workbook. No library reads its formulas, but it always holds their results."""

from collections.abc import Callable
from io import StringIO

import xlrd

from pipeline_assets.readers.workbooks.markup import Markup, telling_format


def inspect_xls(content: bytes) -> Callable[[str], Markup]:
    """Its sheets can't be larger than 65,536 rows by 256 columns, which is within the limits."""
    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, on_demand=True, ragged_rows=True, logfile=StringIO()
    )
    codes = {key: telling_format(found.format_str or "") for key, found in book.format_map.items()}
    styles = {at: shown for at, style in enumerate(book.xf_list) if (shown := codes.get(style.format_key))}

    def markup(name: str) -> Markup:
        rows = book.sheet_by_name(name).get_rows() if styles else ()
        cells = (((row, column), cell) for row, found in enumerate(rows) for column, cell in enumerate(found))
        return Markup({place: styles[cell.xf_index] for place, cell in cells if cell.xf_index in styles})

    return markup
