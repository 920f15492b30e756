"""What the owner should know of the merges that were applied without a question: what they deleted or moved."""

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.merge.dispositions import CHANGED_SINCE
from pipeline_assets.merge.versions.pair import REDATED
from pipeline_assets.staging.tables import dispositions_table
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import VERSION_LABEL
from pipeline_assets.storage.staged_sheets import sheets_of
from pipeline_assets.wording import counted, listed


def correction_notices(warehouse: Warehouse, feed: Feed) -> list[str]:
    """The newest come first. A list of snapshots loses entries as a matter of course, so only its last is told of."""
    latest = (
        f"and later.snapshot_at = (select max(snapshot_at) from {sheets_of(feed)})" if feed.withdraws == "all" else ""
    )
    found = warehouse.tuples(f"""
        with named as (
            select *, {VERSION_LABEL} as file from {sheets_of(feed)}
        )
        select earlier.file, later.file, disposition = 'withdrawn', count(*), min(source_line, 9)
        from {dispositions_table(feed)}
        join named as earlier using (sheet_id)
        join named as later on later.sheet_id = by_sheet
        where (disposition = 'withdrawn' and match_rule is distinct from '{CHANGED_SINCE}'
                or match_rule = '{REDATED}')
            and earlier.merged_as <> 'older' {latest}
        group by all order by max(later.merge_position) desc, 1, 3""")
    notices = []
    for earlier, later, is_withdrawn, count, lines in found:
        shown = listed([*lines[:8], *([f"{count - 8:,} more"] if count > 8 else [])], most=9)
        records = f"{counted(count, 'record')} of {earlier}, on {'line' if count == 1 else 'lines'} {shown},"
        what = (
            f"withdrawn: {later} leaves {'it' if count == 1 else 'them'} out" if is_withdrawn else f"redated by {later}"
        )
        notices.append(f"{records} {what}.")
    return notices
