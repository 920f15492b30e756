"""Answers to read-only SQL, as CSV, JSON, xlsx or Parquet."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import cache, cached_property, partial
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

import duckdb

from pipeline_assets.errors import UsageError
from pipeline_assets.formatting import CONTROL, as_text, printable
from pipeline_assets.home import replacing
from pipeline_assets.sql import quoted
from pipeline_assets.storage.connection import Warehouse

if TYPE_CHECKING:
    import polars as pl

XLSX_ROWS = 1_048_575
_XLSX_CELL_LENGTH = 32_767
_FORMULA = re.compile(r"(?![-+]?[\d.]+$)\s*[=+\-@]|[\t\r]")
_MOMENT, _MEASURED_ROWS, _WIDEST_COLUMN = "yyyy-mm-dd hh:mm:ss", 100, 70


class Sheet(NamedTuple):
    name: str
    headings: Sequence[str]
    rows: Iterable[Sequence[Any]]
    total: Sequence[Any] = ()


class Answer:
    """A read-only connection could still write files with COPY or ATTACH, so only a query is let through."""

    def __init__(self, warehouse: Warehouse, sql: str) -> None:
        self.connection, self.sql = warehouse.connection, sql
        kinds = [statement.type for statement in self.connection.extract_statements(sql)]
        if kinds == [duckdb.StatementType.MULTI]:  # Anything with a PIVOT in it. Only a query fits in brackets.
            self.sql = f"from (\n{sql.strip().rstrip(';')}\n)"
        elif kinds != [duckdb.StatementType.SELECT]:
            raise UsageError("Give one SELECT. The warehouse is read-only here; -o writes the answer to a file.")

    @cached_property
    def columns(self) -> list[str]:
        """Runs the query, so that `rows` can follow."""
        return [column[0] for column in self.connection.execute(self.sql).description]

    def rows(self) -> Iterator[tuple[Any, ...]]:
        while self.columns and (batch := self.connection.fetchmany(10_000)):
            yield from batch

    def frame(self) -> "pl.DataFrame":
        import polars as pl

        relation, spans = self.with_spans_counted()
        return pl.DataFrame(relation.pl()).cast(dict.fromkeys(spans, pl.Duration("us")))

    def with_spans_counted(self) -> tuple[duckdb.DuckDBPyRelation, list[str]]:
        """With intervals in microseconds, at 30 days to the month; and their columns. Polars and Parquet have none.

        A list or a struct that holds one becomes text.
        """
        relation = self.connection.sql(self.sql).select("*")  # Columns with one name are numbered.
        kinds = dict(zip(relation.columns, map(str, relation.types), strict=True))
        spans = [name for name, kind in kinds.items() if kind == "INTERVAL"]
        nested = [name for name, kind in kinds.items() if "INTERVAL" in kind and name not in spans]
        changed = [f"epoch_us({c}) as {c}" for c in map(quoted, spans)]
        changed += [f"{c}::varchar as {c}" for c in map(quoted, nested)]
        return relation.select(f"* replace ({', '.join(changed)})") if changed else relation, spans


def write_csv(answer: Answer, file: TextIO) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front. A terminal gets no escape code."""
    shown = printable if file.isatty() else str

    def cell(value: Any) -> str:
        return shown(f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else as_text(value))

    # The writer quotes a carriage return only if its own lines end in one.
    writer = csv.writer(SimpleNamespace(write=lambda line: file.write(f"{line[:-2]}\n")))
    writer.writerow(map(cell, answer.columns))
    writer.writerows(map(cell, row) for row in answer.rows())


def write_json(answer: Answer, file: TextIO) -> None:
    def written(value: Any) -> str:
        if isinstance(value, Decimal):
            return as_text(value)
        return to_json(value)

    earlier = (answer.columns[:at].count(name) for at, name in enumerate(answer.columns))
    names = [to_json(f"{name}_{n}" if n else name) for name, n in zip(answer.columns, earlier, strict=True)]
    separator = "\n"
    file.write("[")
    for row in answer.rows():
        file.write(separator + "{" + ", ".join(f"{n}: {written(v)}" for n, v in zip(names, row, strict=True)) + "}")
        separator = ",\n"
    file.write("\n]\n")


def to_json(value: Any, indent: int | None = None) -> str:
    def plain(other: Any) -> Any:
        return (
            other.isoformat() if isinstance(other, date) else float(other) if isinstance(other, Decimal) else str(other)
        )

    text = json.dumps(_fit_for_json(value), default=plain, ensure_ascii=False, indent=indent)
    return CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)  # JSON itself escapes only those of ASCII.


def _fit_for_json(value: Any) -> Any:
    """JSON has no NaN and no infinity, and takes no date or decimal for a key."""
    match value:
        case float() if not math.isfinite(value):
            return None
        case list() | tuple():
            return [_fit_for_json(item) for item in value]
        case dict():
            return {key if isinstance(key, str | int) else str(key): _fit_for_json(item) for key, item in value.items()}
        case _:
            return value


def export(answer: Answer, path: Path) -> None:
    kind = path.suffix.lower()
    if kind not in (".csv", ".xlsx", ".parquet", ".json"):
        raise UsageError(f"-o writes .csv, .xlsx, .parquet or .json, not {path.name}.")
    with replacing(path) as draft:
        if kind == ".parquet":
            _write_parquet(answer, draft)
        elif kind == ".xlsx":
            write_workbook([Sheet("Sheet1", answer.columns, answer.rows())], draft)
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                (write_csv if kind == ".csv" else write_json)(answer, file)


def _write_parquet(answer: Answer, path: Path) -> None:
    """Not through DuckDB, whose connection may touch no file but the warehouse's."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    relation, spans = answer.with_spans_counted()
    batches = relation.to_arrow_reader(122_880)
    schema = pa.schema(field.with_type(pa.duration("us")) if field.name in spans else field for field in batches.schema)
    with ParquetWriter(path, schema) as writer:
        for batch in batches:
            writer.write_batch(batch.cast(schema))


def write_workbook(sheets: Iterable[Sheet], path: Path) -> dict[str, int]:
    """Numbers and dates are typed, and text is never a formula. Gives each sheet's count of rows."""
    from xlsxwriter import Workbook

    counts: dict[str, int] = {}
    with Workbook(path, {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}) as book:
        style = cache(lambda form, is_bold: book.add_format({"num_format": form, "bold": is_bold}))
        for name, headings, rows, total in sheets:
            is_taken = name.lower() in map(str.lower, counts)
            sheet = book.add_worksheet(f"{name[:27]} {len(counts) + 1}" if is_taken else name)
            sheet.freeze_panes(1, 0)
            rows = iter(rows)
            firsts = [headings, *islice(rows, _MEASURED_ROWS)]
            for column, values in enumerate(zip(*firsts, strict=True)):
                sheet.set_column(column, column, min(max(8, *(len(as_text(v)) for v in values)) + 4, _WIDEST_COLUMN))
            for number, row in enumerate(chain(firsts, rows)):
                if number > XLSX_ROWS:
                    raise UsageError(f"A sheet holds {XLSX_ROWS:,} rows, and there are more. Write .csv or .parquet.")
                _write_row(sheet, number, row, partial(style, is_bold=not number), headings)
            _write_row(sheet, number + 1, total, partial(style, is_bold=True), headings)
            counts[sheet.name] = number
    return counts


def _write_row(sheet: Any, number: int, row: Sequence[Any], style: Callable[[str], Any], names: Sequence[str]) -> None:
    for column, value in enumerate(row):
        if isinstance(value, bool):
            sheet.write_boolean(number, column, value)
        elif isinstance(value, Decimal) and abs(value) < 10**15:
            sheet.write_number(number, column, value, style("#,##0.00########" if value.as_tuple().exponent else "0"))
        elif isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):
            sheet.write_number(number, column, value, style("General"))
        elif isinstance(value, date) and value.year > 1900 and not getattr(value, "tzinfo", None):
            form = "yyyy-mm" if names[column] == "Month" and value.day == 1 else "yyyy-mm-dd"
            sheet.write_datetime(number, column, value, style(_MOMENT if isinstance(value, datetime) else form))
        elif value is not None:
            _write_text(sheet, number, column, as_text(value), style("General"))


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if len(text) > _XLSX_CELL_LENGTH:
        raise UsageError(
            f"A cell holds {_XLSX_CELL_LENGTH:,} characters, and row {row} has more. Write .csv or .parquet."
        )
    # XlsxWriter takes a string wrapped in <r> for markup of its own.
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, column, text, style)
