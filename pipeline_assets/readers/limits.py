"""What is refused, and the sizes past which it is."""

from collections.abc import Mapping

from pipeline_assets.errors import PipelineError
from pipeline_assets.wording import listed

MEGABYTE = 1_000_000

MAX_FILE_BYTES = 20_000 * MEGABYTE
MAX_LINE_BYTES = MEGABYTE
MAX_COLUMNS = 2_000
MAX_JSON_BYTES = 250 * MEGABYTE
MAX_JSON_DEPTH = 32
MAX_STATEMENT_BYTES = 250 * MEGABYTE
MAX_XML_DEPTH = 64
MAX_PDF_BYTES = 100 * MEGABYTE
MAX_PDF_PAGES = 1_000
MAX_XLSX_UNPACKED_BYTES = 1_000 * MEGABYTE
MAX_XLSX_CELLS = 30_000_000
MAX_XLS_BYTES = 250 * MEGABYTE
MAX_PARQUET_CELLS = 2_000_000_000
MAX_MEMBERS = 1_000
MAX_PACKING_RATIO = 200
RATIO_APPLIES_FROM_BYTES = 50 * MEGABYTE

PERFECT_SCORE = 1_000_000
"""A row that scores this as a header ends the search for one."""

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
STATEMENT_SUFFIXES = (".ofx", ".qfx", ".qbo", ".sta", ".940", ".mt940", ".swi")
"""A statement is known by its content. These only tell that a file is meant to be one."""
TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".gz", ".zip"),
    *(*WORKBOOK_SUFFIXES, *STATEMENT_SUFFIXES),
)

NO_RESULT = "#FORMULA_WITH_NO_RESULT!"
"""Stands for a formula that no spreadsheet has worked out yet. Like an error, it is a bad value of any type."""
LOST_DIGITS = r"^\d\.\d+E\+(?:1[5-9]|[2-9]\d)$"
"""A long number as a spreadsheet leaves it. It is near enough for a measure, and no longer an id."""
UNKNOWN_ENCODING = "Its encoding is not UTF-8 or Windows-1252"


class RefusedFile(PipelineError):
    """A file can't be understood. The message names the cause and the way out, and quotes no cell."""


class UnknownEncoding(RefusedFile):
    """A file is in an encoding that only its owner can confirm."""

    def __init__(self, readings: Mapping[str, str]) -> None:
        self.readings = readings
        """A few of its words as each encoding reads them, the likeliest first."""
        super().__init__(
            f"{UNKNOWN_ENCODING}, and may be {next(iter(readings))}. "
            "Set encoding under [[layouts]] in pipeline.toml, or save it again as UTF-8."
        )

    @property
    def shown(self) -> str:
        """The question, with the file's words in it."""
        words = (f'"{text}" in {encoding}' for encoding, text in list(self.readings.items())[:4])
        return f"{UNKNOWN_ENCODING}. It reads {listed(words, last='or')}."


def check_size(size: int, limit: int, subject: str, advice: str) -> None:
    if size > limit:
        raise RefusedFile(f"{subject} is over the limit of {limit // MEGABYTE:,} MB. {advice}")


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise RefusedFile(f"It has {columns:,} columns, over the limit of {MAX_COLUMNS:,}. Export fewer columns.")


def check_extent(rows: int, columns: int) -> None:
    """Memory is set aside for a sheet's whole grid, so one far-off cell in a tiny file could take it all."""
    check_width(columns)
    if rows * columns > MAX_XLSX_CELLS:
        raise RefusedFile(
            f"A sheet spans {rows:,} rows by {columns:,} columns, over the limit of {MAX_XLSX_CELLS:,} cells. "
            "Clear any stray cell far from the table, or save it as CSV."
        )
