"""The rules that need only a record's key and its file's place. They run in SQL, at any size."""

from pathlib import Path

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import all_of, literal, quoted, quoted_list
from pipeline_assets.staging.tables import day_of, dispositions_table, errors_table, records_of
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.staged_sheets import sheets_of

SAVED_AGAIN = "the file was saved again"


def settle_keys(warehouse: Warehouse, feed: Feed, scope: str) -> bool:
    """Gives a disposition to the records in scope that are repeated, in conflict, replaced or mended by key.

    False if no two of them share a key.
    """
    if not feed.key or not warehouse.may_repeat(feed.key, f"{records_of(feed)} where ({scope}) and {_has_key(feed)}"):
        return False
    shown = [literal(name) if feed.is_private else f"'{name} ' || {quoted(name)}" for name in feed.key]
    query = Path(__file__).with_name("by_key.sql").read_text(encoding="utf-8")
    query = query.format(
        records=records_of(feed),
        sheets=sheets_of(feed),
        scope=scope,
        day=day_of(feed),
        key=quoted_list(feed.key),
        has_key=_has_key(feed),
        key_text=f"concat_ws(', ', {', '.join(shown)})",
        values=quoted_list(column.name for column in feed.stored),
    )
    warehouse.execute(f"insert into {dispositions_table(feed)} by name {query}")
    return True


def close_unreadable_errors(warehouse: Warehouse, feed: Feed) -> None:
    """An error with no readable key can't be restated, so it closes when its file is saved again.

    One that names an unknown record may be the other feed's fault: it closes only if the new version
    has its day. Where nothing is ever a re-export, a corrected file that is as long serves as one.
    """
    dispositions, sheets = dispositions_table(feed), sheets_of(feed)
    warehouse.execute(f"""
        insert into {dispositions} by name
        select errors.sheet_id, source_line, day, 'closed' as disposition, {literal(SAVED_AGAIN)} as way,
            arg_min(later.sheet_id, later.position) as by_sheet
        from {errors_table(feed)} as errors
        anti join {dispositions} using (sheet_id, source_line)
        join {sheets} as earlier using (sheet_id)
        join {sheets} as later on later.logical_file = earlier.logical_file and later.rank > earlier.rank
        where is_rejected
            and (not has_identity or (is_orphan and (day is null or list_contains(later.days, day))))
            and (
                later.source_file = earlier.source_file
                or ({feed.withdraws == "never"} and later.is_corrected and later.records >= earlier.records)
            )
        group by all""")


def _has_key(feed: Feed) -> str:
    return all_of(f"{quoted(name)} is not null" for name in feed.key)
