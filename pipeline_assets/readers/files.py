"""The way in: any supported file, as sheets of text records."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import polars as pl

from pipeline_assets.readers.archives import members, unpacked
from pipeline_assets.readers.csv import read_delimited
from pipeline_assets.readers.encoding import opening_text
from pipeline_assets.readers.forms import PDF, STATEMENT
from pipeline_assets.readers.json import read_json, read_json_lines
from pipeline_assets.readers.limits import (
    MAX_FILE_BYTES,
    MAX_LINE_BYTES,
    STATEMENT_SUFFIXES,
    TABLE_SUFFIXES,
    WORKBOOK_SUFFIXES,
    RefusedFile,
    check_size,
)
from pipeline_assets.readers.parquet import read_parquet
from pipeline_assets.readers.sheets import HeaderScore, ReadOptions, Sheet, cell_names
from pipeline_assets.readers.statements.table import format_of, read_statements
from pipeline_assets.readers.totals.marking import batches_with_totals_set_aside
from pipeline_assets.readers.turned_dates import check_not_turned

Item = TypeVar("Item")

_WORKBOOK_STARTS = (b"PK", b"\xd0\xcf\x11\xe0")
_OTHER_FORMATS = {
    r"!(?:Type:|Account\b|Option:|Clear:)": "QIF",
    r"!(?:HDR|TRNS|ACCNT)\t": "IIF",
    r"01,[^\n]*/\s*\n02,": "BAI2",
    r"<(?:[?!]|\w+(?::\w+)?(?:>\s*<|\s+[\w:]+=))": "a web page or XML",
    r"\{\\rtf": "RTF",
}
"""How text starts that has lines and commas, and is still no table."""
_SAVE_AS = "Save it as CSV, a workbook, JSON or Parquet, or download a bank's statement as OFX, CAMT, MT940 or PDF."


def read_sheets(
    path: Path, score: HeaderScore | None = None, options: ReadOptions | None = None, member: str = ""
) -> Iterator[Sheet]:
    """Raises `RefusedFile`, at once or while the batches are read. Without `score`, the header is found by shape.

    `member` names a file in a zip archive. Read each sheet's batches before asking for the next sheet.
    """
    options = options or ReadOptions()
    if not (size := path.stat().st_size):
        raise RefusedFile("It is empty (0 bytes). Export it again, or remove it.")
    check_size(size, MAX_FILE_BYTES, "It", "Split it into several files.")
    if member or path.suffix.lower() == ".gz":
        with unpacked(path, member) as copy:
            yield from read_sheets(copy, score, options)
        return
    for sheet in _without_panics(_sheets(path, score, options)):
        yield replace(sheet, batches=_without_panics(_batches(sheet, options)))


def is_readable(path: Path) -> bool:
    """Whether its name or its first lines promise a table. A PDF may as well be a letter."""
    return path.suffix.lower() in TABLE_SUFFIXES or format_of(path) is not None


def _sheets(path: Path, score: HeaderScore | None, options: ReadOptions) -> Iterator[Sheet]:
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        start = file.read(1_024)
    if re.match(rb"\s*%PDF-", start) or (suffix == ".pdf" and b"%PDF-" in start):
        from pipeline_assets.readers.pdf.document import read_pdf  # Its libraries are slow to load.

        yield from read_pdf(path, score, options)
    elif not start.startswith((*_WORKBOOK_STARTS, b"PAR1")) and (form := format_of(path)):
        yield read_statements(path, form, options)
    # Banks and shops give the extension .xls to whatever Excel will open.
    elif suffix in WORKBOOK_SUFFIXES and (suffix != ".xls" or start.startswith(_WORKBOOK_STARTS)):
        from pipeline_assets.readers.workbooks.book import read_workbook  # So are these.

        yield from read_workbook(path, score, options)
    elif suffix == ".json":
        yield read_json(path, options)
    elif suffix in (".jsonl", ".ndjson"):
        yield read_json_lines(path, options)
    elif suffix == ".parquet":
        yield read_parquet(path)
    elif suffix == ".zip":
        members(path)
        raise RefusedFile("It holds no files to read. Export it again, or remove it.")
    else:
        _check_is_delimited(path)
        yield read_delimited(path, score, options)


def _check_is_delimited(path: Path) -> None:
    suffix, start = path.suffix.lower(), opening_text(path).lstrip()
    for pattern, name in _OTHER_FORMATS.items():
        if re.match(pattern, start, re.IGNORECASE):
            raise RefusedFile(f"It is {name}, in a format that we don't read. {_SAVE_AS}")
    if suffix in (*STATEMENT_SUFFIXES, ".pdf"):
        raise RefusedFile(f"It is not what its name ({suffix}) says: it is cut off or damaged. Download it again.")
    if suffix not in TABLE_SUFFIXES:
        raise RefusedFile(f"Its format ({path.suffix or 'no extension'}) is unknown. {_SAVE_AS}")


def _batches(sheet: Sheet, options: ReadOptions) -> Iterator[pl.DataFrame]:
    if sum(map(len, sheet.header)) > MAX_LINE_BYTES // 4:
        _check_cells(pl.DataFrame({"header": sheet.header}, {"header": pl.String}))
    # These have marked their own: one by its format, and the other across its pages.
    is_marked, cells = sheet.form in (STATEMENT, PDF), cell_names(len(sheet.header))
    for batch in sheet.batches if is_marked else batches_with_totals_set_aside(sheet, options.not_totals):
        # A line of delimited text has been measured whole.
        if len(sheet.form) > 1 and batch.estimated_size() > MAX_LINE_BYTES:
            _check_cells(batch.select(cells))
        check_not_turned(batch, cells)
        yield batch


def _check_cells(cells: pl.DataFrame) -> None:
    """A list of objects is records of its own."""
    for column in (column for column in cells if (column.str.len_bytes() > MAX_LINE_BYTES).any()):
        if not column.filter(column.str.len_bytes() > MAX_LINE_BYTES).str.contains(r"^\[\s*\{").all():
            check_size(MAX_LINE_BYTES + 1, MAX_LINE_BYTES, "One of its cells", "Export it without that column.")


def _without_panics(items: Iterable[Item]) -> Iterator[Item]:
    """A panic in a library is no `Exception`, and would end the run. Each library has a class of its own for it."""
    try:
        yield from items
    except BaseException as error:
        if type(error).__name__ != "PanicException" and not isinstance(error, OverflowError):
            raise
        raise RefusedFile(
            "It holds a value that can't be read, such as a date or a duration far out of range. "
            "Mend that cell, or save the file as CSV."
        ) from None
