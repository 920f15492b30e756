"""What the merge makes of fixes: which of several equal rows is a fix's own, and the rows that are dropped."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pipeline_assets.decisions.fixes import Fix, Place
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.file_versions import logical_files
from pipeline_assets.sql import is_among
from pipeline_assets.staging.fixes.state import FeedFixes, FixedRecord, FixState, Standing, fixed_table, has_fix_tables
from pipeline_assets.staging.tables import dispositions_table
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import Version
from pipeline_assets.storage.staged_sheets import StagedSheet

_DROPPED = "'dropped'"


def tells_equal_rows_apart(feed: Feed) -> bool:
    """Then an equal row in another file is the same record, and is dropped before the merge. Else only after it."""
    return bool(feed.key or feed.balance)


def end_dropped(warehouse: Warehouse, feed: Feed, sheet_ids: Iterable[int]) -> None:
    if has_fix_tables(warehouse, feed):
        warehouse.execute(f"""
            insert into {dispositions_table(feed)} by name
            select sheet_id, source_line, day, {_DROPPED} as disposition, 'fix' as scope, min(told) as match_rule
            from {fixed_table(feed)} anti join {dispositions_table(feed)} using (sheet_id, source_line)
            where is_dropped and {is_among("sheet_id", sheet_ids)} group by all""")


def restore_dropped(warehouse: Warehouse, feed: Feed) -> None:
    warehouse.execute(f"delete from {dispositions_table(feed)} where disposition = {_DROPPED}")


class FixedRows:
    """The records that fixes are on, as the merge has left them."""

    def __init__(self, fixes: FeedFixes, versions: Sequence[Version], sheets: Mapping[int, StagedSheet]) -> None:
        self.fixes, self.sheets, feed = fixes, sheets, fixes.feed
        self.logical = logical_files(versions)
        self.logical |= {
            name: self.logical[v.source_file] for v in versions for name in v.former_names if name not in self.logical
        }
        ended = f"""
            select sheet_id, source_line, by_sheet from {dispositions_table(feed)}
            semi join {fixed_table(feed)} using (sheet_id, source_line)
            where disposition not in ('conflict', {_DROPPED})"""
        self.ended_by = {(sheet_id, line): by_sheet for sheet_id, line, by_sheet in fixes.warehouse.tuples(ended)}
        self.of_fix: dict[str, list[FixedRecord]] = defaultdict(list)
        for record in fixes.records:
            self.of_fix[record.fix].append(record)

    def mistaken(self) -> set[tuple[int, str]]:
        """Each sheet and fix where the row is equal to the fix's own, and the merge has found it to be another."""
        found = set()
        for fix in () if tells_equal_rows_apart(self.fixes.feed) else self.fixes.by_id.values():
            live = self._live(fix)
            found |= {(record.sheet_id, fix.id) for record in (live[1:] if live and self._goes_on(fix) else live)}
        return found

    def standings(self) -> dict[str, Standing]:
        standings = {}
        for fix in self.fixes.by_id.values():
            held = [record for record in self.of_fix[fix.id] if not self.sheets[record.sheet_id].merged_as]
            copied = [record for record in self.of_fix[fix.id] if (by := self._earlier_copy(record)) and by.is_in_force]
            live = self._live(fix) or [record for record in copied if self._is_in_its_file(fix, record.sheet_id)]
            state = FixState.APPLIED if live else FixState.HELD if held else FixState.LAPSED
            standings[fix.id] = Standing(state, next(map(self._place, live or held), fix.place), fix.told)
        return standings

    def _place(self, record: FixedRecord) -> Place:
        sheet = self.sheets[record.sheet_id]
        return Place(sheet.source_file, record.source_line, sheet.name)

    def _live(self, fix: Fix) -> list[FixedRecord]:
        """The likeliest to be its own comes first."""

        def order(record: FixedRecord) -> tuple[object, ...]:
            sheet = self.sheets[record.sheet_id]
            return not self._is_in_its_file(fix, record.sheet_id), sheet.name != fix.sheet, sheet.merge_position

        in_force = (record for record in self.of_fix[fix.id] if self.sheets[record.sheet_id].is_in_force)
        return sorted((record for record in in_force if record[:2] not in self.ended_by), key=order)

    def _goes_on(self, fix: Fix) -> bool:
        """Whether its own file still has the row, or has handed it on to a later download, or is not there to tell."""
        own = [record for record in self.of_fix[fix.id] if self._is_in_its_file(fix, record.sheet_id)]
        successors = (self.ended_by.get(record[:2], self.sheets[record.sheet_id].ended_by) for record in own)
        is_handed_on = any(not by or not self._is_in_its_file(fix, by) for by in successors)
        return fix.file not in self.logical or is_handed_on or any(self._earlier_copy(record) for record in own)

    def _earlier_copy(self, record: FixedRecord) -> StagedSheet | None:
        """A fix that puts a row back as it was leaves it unchanged, so an earlier correction's copy still counts."""
        by = self.sheets.get(self.ended_by.get(record[:2], 0))
        own = self.sheets[record.sheet_id]
        is_related = by and self.logical[by.source_file] == self.logical[own.source_file]
        return by if by and is_related and by.merge_position < own.merge_position else None

    def _is_in_its_file(self, fix: Fix, sheet_id: int) -> bool:
        sheet = self.sheets.get(sheet_id)
        return sheet is not None and self.logical[sheet.source_file] == self.logical.get(fix.file)
