"""Ending records: the one place that writes what took a record's place."""

from collections.abc import Iterable, Iterator, Mapping

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.file_names import are_named_as_copies
from pipeline_assets.merge.shares import is_most
from pipeline_assets.sql import is_among
from pipeline_assets.staging.tables import dispositions_table, unchanged_table
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.staged_sheets import StagedSheet

CHANGED_SINCE = "changed since"
"""The rule of an ending that takes nothing from the totals, as another record stands in its place."""


_POINTS_AT_HEIRS = "known.scope = 'overlap' and known.by_sheet = heirs.sheet_id and known.by_line = heirs.line"


def ending(
    record: str,
    scope: str,
    rule: str,
    by_sheet: object,
    by_line: str = "null",
    differs: str = "true",
    disposition: str = "",
) -> str:
    """The columns that say how a record of a comparison ends. With no line in its place, it is withdrawn."""
    disposition = disposition or f"if({by_line} is null, 'withdrawn', 'replaced')"
    return f"""{record}.sheet_id, {record}.line, {record}.day, {record}.is_live as was_live,
        if({record}.is_good, {disposition}, 'closed') as disposition,
        {scope} as scope, {rule} as match_rule, ({by_sheet})::bigint as by_sheet, ({by_line})::integer as by_line,
        {differs} as differs"""


def union(endings: Iterable[str]) -> str:
    nothing = f"select {ending('old', 'null::varchar', 'null::varchar', 'null')} from old_left as old where false"
    return " union all ".join(f"({query})" for query in [nothing, *endings])


class Dispositions:
    def __init__(self, warehouse: Warehouse, feed: Feed, sheets: Mapping[int, StagedSheet]) -> None:
        self.warehouse, self.feed, self.sheets, self.table = warehouse, feed, sheets, dispositions_table(feed)
        self.revivals = 0

    def record(self, endings: str, by_sheet: int) -> None:
        """A sheet that has no record left is marked as a whole, and keeps only the endings worth telling."""
        warehouse, table = self.warehouse, self.table
        warehouse.execute(f"create or replace temp table endings as {endings}")
        if not (counts := dict(warehouse.tuples("select sheet_id, count(*) from endings group by 1"))):
            return
        touched = is_among("sheet_id", counts)
        if warehouse.value(f"select 1 from {table} where scope = 'overlap' and {is_among('by_sheet', counts)} limit 1"):
            self._hand_over(self.sheets[by_sheet].source_file)
        warehouse.execute(f"""
            delete from {table} as known using endings
            where known.{touched} and known.sheet_id = endings.sheet_id and known.source_line = endings.line""")
        whole = []
        for sheet_id, ended, may_return in warehouse.tuples(f"""
            select sheet_id, countif(disposition <> 'conflict'), bool_or(scope = 'overlap')
            from (select sheet_id, disposition, scope from {table} where {touched}
                union all select sheet_id, disposition, scope from endings)
            group by sheet_id"""):
            if ended == (sheet := self.sheets[sheet_id]).records and sheet.ended_by is None:
                sheet.ended_by = by_sheet
            whole += [sheet_id] if sheet.ended_by is not None and not may_return else []
        warehouse.execute(f"""
            insert into {table} by name
            select * exclude (was_live, match_rule) rename (line as source_line),
                if(was_live or disposition <> 'withdrawn', match_rule, '{CHANGED_SINCE}') as match_rule
            from endings
            where differs or by_sheet <> {by_sheet} or not {is_among("sheet_id", whole)};
            delete from {unchanged_table(self.feed)} where {is_among("sheet_id", whole)}""")

    def _hand_over(self, saved: str) -> None:
        """A record that stood in for another file's passes that on to its successor. With none, the other returns.

        An earlier download of the same export says nothing against a deletion, so its records stay ended.
        """
        warehouse, table = self.warehouse, self.table
        warehouse.execute(f"""
            create or replace temp table heirs as
            select endings.sheet_id, endings.line,
                if(endings.by_line is null, earlier.by_sheet, endings.by_sheet) as heir_sheet,
                coalesce(endings.by_line, earlier.by_line) as heir_line,
                endings.by_line is null and was_live as is_vacant
            from endings
            left join {table} as earlier on earlier.sheet_id = endings.sheet_id and earlier.source_line = endings.line
            where endings.scope = 'version'""")
        downloads = is_among("known.sheet_id", self._earlier_downloads(saved))
        warehouse.execute(f"""
            -- Of several that it stood in for, the latest returns and stands in for the rest.
            create or replace temp table returning_records as
            select heirs.sheet_id, heirs.line, known.sheet_id as heir_sheet, known.source_line as heir_line
            from heirs join {table} as known on {_POINTS_AT_HEIRS}
            where is_vacant and not {downloads}
            qualify row_number() over (partition by heirs.sheet_id, heirs.line order by
                known.disposition = 'closed', list_position({self._in_order()}, known.sheet_id) desc) = 1;

            update endings set was_live = false from returning_records as returned
            where (endings.sheet_id, endings.line) = (returned.sheet_id, returned.line);

            delete from {table} as known using returning_records
            where known.sheet_id = heir_sheet and known.source_line = heir_line;

            update {table} as known set by_sheet = heir_sheet, by_line = heir_line
            from (select * exclude (is_vacant) from heirs where not is_vacant union all from returning_records) as heirs
            where {_POINTS_AT_HEIRS} and heir_sheet is not null""")
        for sheet_id in warehouse.column("select distinct heir_sheet from returning_records"):
            self.sheets[sheet_id].ended_by = None
            self.revivals += 1

    def _earlier_downloads(self, saved: str) -> Iterator[int]:
        """The sheets that are named as its copies, or that it has grown from: it took all, and left most the same."""
        kept = f"""
            select known.sheet_id, countif(not is_vacant and not known.differs)
            from heirs join {self.table} as known on {_POINTS_AT_HEIRS} group by 1"""
        for sheet_id, unchanged in self.warehouse.tuples(kept):
            sheet = self.sheets[sheet_id]
            has_grown = sheet.ended_by is not None and is_most(unchanged, sheet.records)
            if sheet.source_file != saved and (has_grown or are_named_as_copies(sheet.source_file, saved)):
                yield sheet_id

    def _in_order(self) -> list[int]:
        return sorted(self.sheets, key=lambda sheet_id: self.sheets[sheet_id].merge_position)
