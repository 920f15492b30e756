"""Comparing a few staged records with their source text, by plain Python that shares nothing with staging."""

import csv
import io
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from pipeline_assets.declarations.columns import (
    Boolean,
    Choice,
    Column,
    Day,
    Duration,
    Exact,
    Number,
    Reference,
    Time,
    TimeOfDay,
)
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.pii.redaction import has_placeholder
from pipeline_assets.ingest.raw_store import scan_sheet
from pipeline_assets.readers.sheets import source_text
from pipeline_assets.staging.tables import day_of, live_records
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.ledger import Source, StoredSheet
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
    translated = context.layout_for(feed, sheet.source_file).values
    sources_of = defaultdict(list)
    for source in stored.sources:
        sources_of[source.column].append(source)
    for record in records.collect().iter_rows(named=True):
        cells = _cells(record, stored, feed)
        for column in feed.read:
            value, sources = staged[record["line"]][column.name], sources_of[column.name]
            if column.convert or column.name in translated:
                continue
            if value is None or len(sources) != 1 or (position := sources[0].position) is None:
                continue
            mark = "." if record.get(f"n{position}") else sheet.decimal
            if not _bears_out(cells[position], value, column, mark, sources[0]):
                yield f"{sheet.source_file} line {record['line']}: {column.name} is not staged as it is written."


def _cells(record: Row, stored: StoredSheet, feed: Feed) -> list[str]:
    is_rewritten = feed.is_private or stored.is_reshaped or has_placeholder(record["text"])
    if not stored.is_delimited or is_rewritten or "\\" in record["text"]:
        return [record[f"c{position}"] or "" for position in range(len(stored.header))]
    return next(csv.reader(io.StringIO(record["text"]), delimiter=stored.form, skipinitialspace=True))


def _bears_out(cell: str, value: Any, column: Column, mark: str, source: Source) -> bool:
    if isinstance(column, Number):
        return _bears_out_number(unicodedata.normalize("NFKC", cell).lower(), float(value), column, mark, source)
    if isinstance(column, TimeOfDay | Duration):
        after_a_colon = [value.minute] if isinstance(column, TimeOfDay) else divmod(abs(value).seconds % 3600, 60)
        return not (written := re.search(r":(\d\d)", cell)) or int(written[1]) in after_a_colon or "-" in cell
    if isinstance(column, Boolean):
        return {"true": True, "yes": True, "false": False, "no": False}.get(cell.strip().lower(), value) is value
    if isinstance(column, Day):
        return _bears_out_day(cell, value, column)
    if isinstance(column, Choice):
        spellings = [value, *(synonym for synonym, meaning in column.synonyms.items() if meaning == value)]
        return _letters(cell) in map(_letters, spellings)
    may_be_zawgyi = bool(re.search("[\u1000-\u109f]", cell))
    return isinstance(column, Reference) or may_be_zawgyi or _letters(cell) == _letters(str(value))


def _bears_out_number(cell: str, value: float, column: Number, mark: str, source: Source) -> bool:
    """DR and CR may have either sign."""
    cell = re.sub(r"(?<=[a-z])\.|(?<=\d)[.,][-−–]+", "", cell).replace((source.unit or column.unit).lower(), "")
    if not (figures := re.search(r"[.,]?\d[\d.,'’\s]*(?:e[-+]?\d+)?", cell)):
        return False
    around = cell[: figures.start()] + cell[figures.end() :]
    mark = found[1] if (found := re.fullmatch(r"\d+([.,])\d\d?\s*", figures[0])) else mark  # It can group nothing.
    size = float(re.sub(rf"[^-+\de{mark}]", "", figures[0]).replace(mark, "."))
    signs = (1, -1) if re.search(r"[cd]r|^\s*[sh]\s*$", around) else (-1 if re.search(r"[-−–(]", around) else 1,)
    rounding = 10.0**-column.places if isinstance(column, Exact) else 1e-9
    return any(
        math.isclose(sign * size * source.factor + (source.offset or 0), value, abs_tol=rounding) for sign in signs
    )


def _bears_out_day(cell: str, value: date, column: Day) -> bool:
    """The year and the day of the month must be in the text. A time may have crossed midnight into its zone."""
    numbers = re.findall(r"\d+", cell)
    if any(len(number) > 4 for number in numbers[:1]) or (isinstance(column, Time) and column.on):
        return True
    written = {int(number) for number in numbers} | {int(number[-2:]) for number in numbers}
    days = [value + timedelta(shift) for shift in ((-1, 0, 1) if ":" in cell or isinstance(column, Time) else (0,))]
    return any({day.day, day.year % 100} <= written for day in days)


def _letters(text: str) -> str:
    return re.sub(r"[^\w+]|_", "", unicodedata.normalize("NFKC", text).upper().casefold())
