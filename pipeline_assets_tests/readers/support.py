import io

import polars as pl
import xlsxwriter

from pipeline_assets.readers.files import read_sheets
from pipeline_assets.readers.sheets import ReadOptions, cell_names


def tables(folder, content, name="file.csv", score=None, **options):
    """Each sheet with its records, as (line, cells, problem). Without a score, the header is found by shape."""
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [
        (
            sheet,
            [
                (row["line"], [row[cell] for cell in cell_names(len(sheet.header))], row["problem"])
                for batch in sheet.batches
                for row in pl.DataFrame(batch).iter_rows(named=True)
            ],
        )
        for sheet in read_sheets(path, score, ReadOptions(**options))
    ]


def read(folder, content, name="file.csv", **options):
    """The records of a file whose header has the columns a, b and c."""
    found = tables(folder, content, name, lambda cells: len({"a", "b", "c"} & set(map(str.strip, cells))), **options)
    return [record for _, records in found for record in records]


def workbook(fill, **options):
    """The xlsx file that `fill(book)` writes."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy"} | options) as book:
        fill(book)
    return file.getvalue()


def page(book, rows, name=None):
    sheet = book.add_worksheet(name)
    for number, row in enumerate(rows):
        sheet.write_row(number, 0, row)
    return sheet
