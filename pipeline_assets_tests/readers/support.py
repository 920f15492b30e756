import io
import zipfile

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


def ods(rows):
    names = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text", "style")
    )
    hidden = (
        '<style:style style:name="h" style:family="table"><style:table-properties table:display="false"/></style:style>'
    )
    line = '<style:text-properties style:text-line-through-style="solid"/>'
    struck = f'<style:style style:name="struck" style:family="table-cell">{line}</style:style>'
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {names}><office:automatic-styles>{hidden}{struck}</office:automatic-styles>"
            f'<office:body><office:spreadsheet><table:table table:name="Synthetic">{body}</table:table>'
            f'<table:table table:name="Draft" table:style-name="h">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return file.getvalue()


def ods_cell(shown, kind="string", more=""):
    return f'<table:table-cell office:value-type="{kind}" {more}><text:p>{shown}</text:p></table:table-cell>'
