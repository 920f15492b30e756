"""Records and files as the replay of corrections sees them."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from typing import Any

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import is_among, quoted
from pipeline_assets.staging.merge.ways import comparable
from pipeline_assets.staging.tables import dispositions_table, records_of
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.staged_sheets import StagedSheet


@dataclass(eq=False)
class File:
    sheet: StagedSheet
    records: list["Record"] = field(default_factory=list)
    conflicts: list["Record"] = field(default_factory=list)
    per_day: Counter[date | None] = field(default_factory=Counter)
    span: tuple[date, date] | None = None
    """The first and last day of its good records."""
    live_count: int = 0

    @property
    def is_revision(self) -> bool:
        return self.sheet.is_corrected or self.sheet.is_saved_again

    def rolls_on_from(self, earlier: "File") -> bool:
        if not (self.sheet.is_saved_again and self.span and earlier.span):
            return False
        return self.span[0] > earlier.span[0] and self.span[1] > earlier.span[1]


@dataclass(eq=False, slots=True)
class Record:
    file: File
    sheet_id: int
    line: int
    day: date | None
    is_good: bool
    values: tuple[Any, ...]
    story: list["Record"]
    """Shared with the records that it restates and is restated by: all that has been said of one delivery."""
    is_live: bool = True
    has_rolled_off: bool = False
    displaced: "Record | None" = None
    """The unrelated record whose key it took."""


def read_files(warehouse: Warehouse, feed: Feed, sheets: list[StagedSheet]) -> list[File]:
    """The sheets' files, earliest first, without the records that only repeat a line."""
    files: dict[int, File] = {}
    by_sheet = {sheet.sheet_id: files.setdefault(sheet.rank, File(sheet)) for sheet in sheets}
    rows = warehouse.tuples(f"""
        select _sheet, records.source_line, {f"records.{quoted(feed.day)}" if feed.day else "null"}, not _rejected,
            not _rejected and dispositions.disposition in ('conflict', 'closed') and dispositions.way = 'same key',
            {", ".join(comparable(feed, column.name) for column in feed.stored)}
        from {records_of(feed)} as records
        left join {dispositions_table(feed)} as dispositions
            on dispositions.sheet_id = _sheet and dispositions.source_line = records.source_line
        where {is_among("_sheet", by_sheet)} and dispositions.disposition is distinct from 'repeated'
        order by 1, 2""")
    by_id = {sheet_id: list(own) for sheet_id, own in groupby(rows, key=lambda row: row[0])}
    for sheet in sheets:
        file = by_sheet[sheet.sheet_id]
        for row in by_id.pop(sheet.sheet_id, ()):
            record = Record(file, row[0], row[1], row[2], row[3] and not row[4], row[5:], [])
            (file.conflicts if row[4] else file.records).append(record)
    for file in files.values():
        file.per_day.update(record.day for record in file.records)
        file.live_count = len(file.records) + len(file.conflicts)
        if days := [record.day for record in file.records if record.is_good and record.day]:
            file.span = min(days), max(days)
    return list(files.values())
