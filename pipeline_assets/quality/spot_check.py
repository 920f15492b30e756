"""Comparing a few staged records with their source text, by plain Python that shares nothing with staging."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from pipeline_assets.declarations.columns import Choice, Column, Day, Exact, Number, Reference, Time
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.raw_store import scan_sheet
from pipeline_assets.readers.sheets import source_text
from pipeline_assets.staging.tables import day_of, live_records
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.ledger import StoredSheet
from pipeline_assets.storage.partition_state import is_on_days
from pipeline_assets.storage.staged_sheets import StagedSheet


def spot_check(
    warehouse: Warehouse, context: BusinessContext, feed: Feed, sheet: StagedSheet, stored: StoredSheet
) -> Iterator[str]:
    """A message for each value of a few of the sheet's records that its source text doesn't bear out."""
    its_days = is_on_days(day_of(feed), sheet.days)  # Lets DuckDB skip the other days.
    staged = {
        row["source_line"]: row
        for row in warehouse.rows(
            f"from {live_records(feed)} where _sheet = {sheet.sheet_id} and {its_days} and not _has_errors "
            f"and source_line <= {stored.parts[0].last_line} order by hash(source_line) limit 3"
        )
    }
    if not staged:
        return
    records = scan_sheet(context, feed, stored, staged).with_columns(text=source_text(stored.header, stored.form))
    for record in records.collect().iter_rows(named=True):
        cells = _cells(record, stored, feed)
        for column in feed.read:
            value, sources = staged[record["line"]][column.name], [s for s in stored.sources if s.column == column.name]
            if value is None or column.convert or len(sources) != 1 or (position := sources[0].position) is None:
                continue
            mark = "." if record.get(f"n{position}") else sheet.decimal
            if not _bears_out(cells[position], value, column, mark, sources[0].factor):
                yield f"{sheet.source_file} line {record['line']}: {column.name} is not staged as it is written."


def _cells(record: Row, stored: StoredSheet, feed: Feed) -> list[str]:
    if stored.form in ("json", "xlsx") or feed.is_private:
        return [record[f"c{position}"] or "" for position in range(len(stored.header))]
    return next(csv.reader(io.StringIO(record["text"]), delimiter=stored.form, skipinitialspace=True))


def _bears_out(cell: str, value: Any, column: Column, mark: str, factor: float) -> bool:
    if isinstance(column, Number):
        written = cell.lower().replace(column.unit.lower(), "").replace("−", "-")
        digits = re.search(r"-?[\d.]+(?:e[-+]?\d+)?", re.sub(rf"[^-+\de{mark}]", "", written).replace(mark, "."))
        rounding = 10.0**-column.places if isinstance(column, Exact) else 0
        return bool(digits) and math.isclose(float(digits[0] if digits else 0) * factor, value, abs_tol=rounding)
    if isinstance(column, Day):
        return _bears_out_day(cell, value, column)
    if isinstance(column, Choice):
        spellings = [value, *(synonym for synonym, meaning in column.synonyms.items() if meaning == value)]
        return _letters(cell) in map(_letters, spellings)
    return isinstance(column, Reference) or _letters(cell) == _letters(str(value))


def _bears_out_day(cell: str, value: date, column: Day) -> bool:
    """The year and the day of the month must be in the text. A time may have crossed midnight into its zone."""
    numbers = re.findall(r"\d+", cell)
    if any(len(number) > 4 for number in numbers[:1]) or (isinstance(column, Time) and column.on):
        return True
    written = {int(number) for number in numbers} | {int(number[-2:]) for number in numbers}
    days = [value + timedelta(shift) for shift in ((-1, 0, 1) if isinstance(column, Time) or "24:" in cell else (0,))]
    return any({day.day, day.year % 100} <= written for day in days)


def _letters(text: str) -> str:
    return re.sub(r"[^\w+]|_", "", unicodedata.normalize("NFC", text).upper().casefold())
