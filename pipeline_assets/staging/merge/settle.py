"""Working out the dispositions anew, for those records alone that a change of files can reach."""

from collections.abc import Mapping
from datetime import date

import polars as pl

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.raw_store import scan_sheet
from pipeline_assets.readers.sheets import source_text
from pipeline_assets.sql import is_among, quoted
from pipeline_assets.staging.merge.by_key import SAVED_AGAIN, close_unreadable_errors, settle_keys
from pipeline_assets.staging.merge.linked_files import linked_groups
from pipeline_assets.staging.merge.records import read_files
from pipeline_assets.staging.merge.replay import Replay
from pipeline_assets.staging.tables import dispositions_table
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import StoredSheet
from pipeline_assets.storage.partition_state import in_batches, is_on_days
from pipeline_assets.storage.staged_sheets import StagedSheet


def settle_dispositions(
    warehouse: Warehouse, feed: Feed, sheets: Mapping[int, StagedSheet], changed: set[int], days: Mapping[date, int]
) -> set[date]:
    """`changed` are the sheets that came, went or were read anew, and `days` their days, with each one's row count.

    Returns the days on which it found that no two records share a key.
    """
    dispositions, unique_days = dispositions_table(feed), set[date]()
    warehouse.execute(f"delete from {dispositions} where way = ?", SAVED_AGAIN)
    if not feed.restates_by_key_alone:
        _settle_linked_files(warehouse, feed, sheets, changed)
    elif feed.is_key_local_to_day:
        warehouse.execute(f"delete from {dispositions} where {is_on_days('day', days)}")
        for batch in in_batches(days):
            if not settle_keys(warehouse, feed, is_on_days(quoted(feed.day), batch)):
                unique_days.update(batch)
    else:
        warehouse.execute(f"delete from {dispositions}")
        settle_keys(warehouse, feed, "true")
    close_unreadable_errors(warehouse, feed)
    return unique_days


def _settle_linked_files(
    warehouse: Warehouse, feed: Feed, sheets: Mapping[int, StagedSheet], changed: set[int]
) -> None:
    dispositions = dispositions_table(feed)
    involved = f"{is_among('sheet_id', changed)} or {is_among('by_sheet', changed)}"
    former = warehouse.column(f"select distinct unnest([sheet_id, by_sheet]) from {dispositions} where {involved}")
    seeds = {sheets[sheet_id].rank for sheet_id in changed.union(former) if sheet_id in sheets}
    groups = list(linked_groups(warehouse, feed, sheets.values(), seeds))
    reached = set().union(*groups)
    contested = set().union(*(group for group in groups if len(group) > 1))

    scope = [sheet.sheet_id for sheet in sheets.values() if sheet.rank in reached]
    warehouse.execute(f"delete from {dispositions} where {is_among('sheet_id', changed.union(scope))}")
    settle_keys(warehouse, feed, is_among("_sheet", scope))
    if not contested:
        return
    files = {
        file.sheet.rank: file
        for file in read_files(warehouse, feed, [s for s in sheets.values() if s.rank in contested])
    }
    replayed = []
    for group in (group for group in groups if len(group) > 1):
        replay = Replay(feed)
        for rank in sorted(group):
            replay.add(files[rank])
        # A row with no disposition only takes back the one that the key gave.
        replayed += [{"sheet_id": r.sheet_id, "source_line": r.line} for r in replay.revived] + [
            *replay.dispositions.values()
        ]
    warehouse.execute(f"create or replace temp table replayed as from {dispositions} limit 0")
    warehouse.insert("replayed", replayed)
    warehouse.execute(f"""
        delete from {dispositions} as dispositions using replayed
        where dispositions.sheet_id = replayed.sheet_id and dispositions.source_line = replayed.source_line;
        insert into {dispositions} from replayed where disposition is not null;
        drop table replayed""")


def quote_conflicts(
    warehouse: Warehouse, context: BusinessContext, feed: Feed, stored: Mapping[int, StoredSheet]
) -> None:
    """A conflict is an error, so it shows its source text."""
    dispositions = dispositions_table(feed)
    unquoted = f"""
        select sheet_id, list(source_line) from {dispositions}
        where disposition = 'conflict' and source_text is null group by 1"""
    texts = [
        scan_sheet(context, feed, stored[sheet_id], lines)
        .select("sheet_id", "line", text=source_text(stored[sheet_id].header, stored[sheet_id].form))
        .collect()
        for sheet_id, lines in ([] if feed.is_private else warehouse.tuples(unquoted))
    ]
    if texts:
        with warehouse.viewing("texts", pl.concat(texts)):
            warehouse.execute(f"""
                update {dispositions} as dispositions set source_text = texts.text
                from texts where texts.sheet_id = dispositions.sheet_id and texts.line = dispositions.source_line""")
