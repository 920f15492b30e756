"""Which records each fix is on, as the warehouse remembers it. A feed that never had a fix has none of these tables."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from pipeline_assets.decisions.fixes import Fix, Place, fixes_of
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.partition_state import UNDATED
from pipeline_assets.storage.staged_sheets import staging_relation


class FixState(StrEnum):
    NEW = "waits for a run"
    APPLIED = "applied"
    HELD = "waits with its file"
    LAPSED = "lapsed"


class FixedRecord(NamedTuple):
    sheet_id: int
    source_line: int
    fix: str
    day: date | None


class Standing(NamedTuple):
    state: FixState
    place: Place
    """Where its row is now, or else where it was."""
    told: str


def fixed_table(feed: Feed) -> str:
    """Each record that a fix is on. With no line, a sheet whose equal row is not the fix's own."""
    return staging_relation(feed, "fixed")


def _fixes_table(feed: Feed) -> str:
    return staging_relation(feed, "fixes")


def has_fix_tables(warehouse: Warehouse, feed: Feed) -> bool:
    return fixed_table(feed).partition(".")[2] in warehouse.relations("staging")


def read_standings(warehouse: Warehouse, feed: Feed) -> dict[str, Standing]:
    """By the id of each fix that the last run knew."""
    rows = warehouse.tuples(f"from {_fixes_table(feed)}") if has_fix_tables(warehouse, feed) else []
    return {fix: Standing(FixState(state), Place(*place), told) for fix, state, told, *place in rows}


def fixes_by_record(warehouse: Warehouse, feed: Feed) -> dict[tuple[int, int], list[str]]:
    """For each sheet and line, its fixes in words."""
    told = (
        f"select sheet_id, source_line, list(told) from {fixed_table(feed)} where source_line is not null group by all"
    )
    return {
        (sheet, line): own for sheet, line, own in (warehouse.tuples(told) if has_fix_tables(warehouse, feed) else ())
    }


class FeedFixes:
    """A feed's fixes during a run."""

    def __init__(self, warehouse: Warehouse, context: BusinessContext, feed: Feed) -> None:
        self.warehouse, self.feed = warehouse, feed
        self.by_id = {fix.id: fix for fix in fixes_of(context, feed)}
        self.is_used = bool(self.by_id) or has_fix_tables(warehouse, feed)
        self.standings = read_standings(warehouse, feed)
        self.on_sheet: dict[int, list[FixedRecord]] = defaultdict(list)
        self.passed_over: set[tuple[int, str]] = set()
        saved = f"select {', '.join(FixedRecord._fields)} from {fixed_table(feed)}"
        for sheet_id, line, fix, day in warehouse.tuples(saved) if self.standings else ():
            if line is None:
                self.passed_over.add((sheet_id, fix))
            else:
                self.on_sheet[sheet_id].append(FixedRecord(sheet_id, line, fix, day))

    @property
    def new(self) -> list[Fix]:
        return [fix for fix in self.by_id.values() if fix.id not in self.standings]

    @property
    def records(self) -> list[FixedRecord]:
        return [record for own in self.on_sheet.values() for record in own]

    def sheets_with_undone(self) -> set[int]:
        return {record.sheet_id for record in self.records if record.fix not in self.by_id}

    def of_sheet(self, sheet_id: int) -> list[tuple[int, Fix]]:
        """Each with its line, the oldest first."""
        own = ((record.source_line, self.by_id[record.fix]) for record in self.on_sheet.get(sheet_id, ()))
        return sorted(own, key=lambda fixed: fixed[1].at)

    def forget(self, sheet_ids: Iterable[int]) -> None:
        for sheet_id in sheet_ids:
            self.on_sheet.pop(sheet_id, None)

    def digests(self, sheet_ids: Collection[int]) -> Counter[date]:
        """By day. A fix's id changes with its values."""
        digests = Counter[date]()
        for record in (record for record in self.records if record.sheet_id in sheet_ids):
            digests[record.day or UNDATED] += int(fingerprint(record), 16)
        return digests

    def save_records(self) -> None:
        if not self.is_used:
            return
        self.warehouse.execute(f"""
            create or replace table {fixed_table(self.feed)} (
                sheet_id bigint, source_line integer, fix varchar, day date, is_dropped boolean, told varchar
            )""")
        fixed = ((record._asdict(), self.by_id[record.fix]) for record in self.records)
        rows = [record | {"is_dropped": not fix.values, "told": fix.told} for record, fix in fixed]
        rows += [{"sheet_id": sheet_id, "fix": fix} for sheet_id, fix in self.passed_over if fix in self.by_id]
        self.warehouse.insert(fixed_table(self.feed), rows)

    def save_standings(self, standings: Mapping[str, Standing]) -> None:
        self.standings = dict(standings)
        self.warehouse.execute(f"""
            create or replace table {_fixes_table(self.feed)} (
                fix varchar, state varchar, told varchar, file varchar, line integer, sheet varchar, version integer,
                "column" varchar
            )""")
        rows = ({"fix": fix, "state": one.state, "told": one.told} | vars(one.place) for fix, one in standings.items())
        self.warehouse.insert(_fixes_table(self.feed), rows)
