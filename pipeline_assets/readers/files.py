"""The way in: any supported file, as sheets of text records."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pipeline_assets.readers.archives import members, unpacked
from pipeline_assets.readers.csv import read_delimited
from pipeline_assets.readers.json import read_json, read_json_lines
from pipeline_assets.readers.limits import MAX_FILE_BYTES, TABLE_SUFFIXES, WORKBOOK_SUFFIXES, RefusedFile, check_size
from pipeline_assets.readers.parquet import read_parquet
from pipeline_assets.readers.sheets import HeaderScore, ReadOptions, Sheet
from pipeline_assets.readers.totals.marking import with_totals_set_aside

_WORKBOOK_STARTS = (b"PK", b"\xd0\xcf\x11\xe0")


def read_sheets(
    path: Path, score: HeaderScore | None = None, options: ReadOptions | None = None, member: str = ""
) -> Iterator[Sheet]:
    """Raises `RefusedFile`, at once or while the batches are read. Without `score`, the header is found by shape.

    `member` names a file in a zip archive. Read each sheet's batches before asking for the next sheet.
    """
    options = options or ReadOptions()
    _check_readable(path)
    if member or path.suffix.lower() == ".gz":
        with unpacked(path, member) as copy:
            yield from read_sheets(copy, score, options)
        return
    for sheet in _sheets(path, score, options):
        batches = (with_totals_set_aside(batch, sheet, options.not_totals) for batch in sheet.batches)
        yield replace(sheet, batches=batches)


def _check_readable(path: Path) -> None:
    """The refusals that need no look inside the file."""
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise RefusedFile(
            f"Its format ({path.suffix or 'no extension'}) is unknown. "
            "Save it as CSV, TSV, a workbook, JSON or Parquet, or move it out of the folder."
        )
    size = path.stat().st_size
    if not size:
        raise RefusedFile("It is empty (0 bytes). Export it again, or remove it.")
    check_size(size, MAX_FILE_BYTES, "It", "Split it into several files.")


def _sheets(path: Path, score: HeaderScore | None, options: ReadOptions) -> Iterator[Sheet]:
    suffix = path.suffix.lower()
    if suffix in WORKBOOK_SUFFIXES and not (suffix == ".xls" and _is_delimited(path)):
        from pipeline_assets.readers.workbooks.book import read_workbook  # Its libraries are slow to load.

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
        yield read_delimited(path, score, options)


def _is_delimited(path: Path) -> bool:
    """Banks and shops give the extension `.xls` to whatever Excel will open."""
    with path.open("rb") as file:
        start = file.read(64)
    if start.lstrip(b"\xef\xbb\xbf\xff\xfe \r\n\t").startswith(b"<"):
        raise RefusedFile("It is a web page or XML, in spite of its name. Open it, and save it as xlsx or CSV.")
    return not start.startswith(_WORKBOOK_STARTS)
