"""The way in: any supported file, as sheets of text records."""

from collections.abc import Iterator
from pathlib import Path

from pipeline_assets.readers.csv import read_delimited
from pipeline_assets.readers.json import read_json, read_json_lines
from pipeline_assets.readers.limits import MAX_FILE_BYTES, TABLE_SUFFIXES, RefusedFile, check_size
from pipeline_assets.readers.sheets import HeaderScore, Sheet
from pipeline_assets.readers.xlsx import read_workbook


def check_readable(path: Path) -> None:
    """The refusals that need no look inside the file."""
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise RefusedFile(
            f"Its format ({path.suffix or 'no extension'}) is unknown. "
            "Save it as CSV, TSV, xlsx, JSON or JSON Lines, or move it out of the folder."
        )
    size = path.stat().st_size
    if not size:
        raise RefusedFile("It is empty (0 bytes). Export it again, or remove it.")
    check_size(size, MAX_FILE_BYTES, "It", "Split it into several files.")


def read_sheets(path: Path, score: HeaderScore | None = None) -> Iterator[Sheet]:
    """Raises `RefusedFile`, at once or while the batches are read. Without `score`, the header is found by shape."""
    check_readable(path)
    match path.suffix.lower():
        case ".xlsx" | ".xlsm":
            yield from read_workbook(path, score)
        case ".json":
            yield read_json(path)
        case ".jsonl" | ".ndjson":
            yield read_json_lines(path)
        case _:
            yield read_delimited(path, score)
