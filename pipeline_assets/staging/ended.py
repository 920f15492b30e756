"""Leaving a sheet's ended records out of the view of the live ones."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import is_among, literal
from pipeline_assets.staging.tables import day_of, dispositions_table
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.partition_state import UNDATED, is_on_days
from pipeline_assets.storage.staged_sheets import StagedSheet

SheetDay = tuple[int, date]


def without_ended(warehouse: Warehouse, feed: Feed, sheets: Sequence[StagedSheet]) -> str:
    """Anti joins for these sheets' `records`.

    Overlapping downloads end more records than they leave, and every query would have to look at them all.
    So days on which a sheet has none left go by their dates, and only the others line by line.
    """
    table, rows = dispositions_table(feed), _day_rows(sheets)
    counts = f"""
        select sheet_id, coalesce(day, {literal(UNDATED)}), count(*) from {table}
        where {is_among("sheet_id", (sheet.sheet_id for sheet in sheets))} group by all"""
    ended = {(sheet_id, day): count for sheet_id, day, count in warehouse.tuples(counts)}
    is_whole = {place: place[1] != UNDATED and ended.get(place) == count for place, count in rows.items()}
    joins = ""
    if spans := ", ".join(_spans(is_whole)):
        joins += f"""
            anti join (values {spans}) as spent(sheet_id, first, last)
            on spent.sheet_id = records._sheet and {day_of(feed, "records")} between spent.first and spent.last"""
    if partly := [place for place in ended if not is_whole.get(place)]:
        sheet_ids, days = (sorted(set(values)) for values in zip(*partly, strict=True))
        joins += f"""
            anti join (from {table} where {is_among("sheet_id", sheet_ids)} and {is_on_days("day", days)}) as ended
            on ended.sheet_id = records._sheet and ended.source_line = records.source_line"""
    return joins


def _day_rows(sheets: Sequence[StagedSheet]) -> dict[SheetDay, int]:
    """Sheet by sheet, in order of day."""
    return {(s.sheet_id, day): rows for s in sheets for day, rows in zip(s.days, s.day_rows, strict=True)}


def _spans(is_whole: Mapping[SheetDay, bool]) -> Iterator[str]:
    for (sheet_id, has_ended), places in groupby(is_whole, lambda place: (place[0], is_whole[place])):
        if has_ended:
            days = [day for _, day in places]
            yield f"({sheet_id}, {literal(days[0])}, {literal(days[-1])})"
