"""What the owner should know of the corrections that were applied: withdrawals, and every guess."""

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.staging.tables import dispositions_table, errors_table
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.staged_sheets import sheets_of
from pipeline_assets.wording import counted

_WORDINGS = {
    "withdrawn": "{records} of {earlier} withdrawn: {later} is a re-export that leaves them out.",
    "outranked": "{earlier} is newer than {later} but loses to it, with other values in {records}. "
    "To let it win, give it a higher -corrected number.",
    "date put right": "{records} of {earlier} taken to have had a date put right in {later}.",
    "choice": "{records} of {later} could restate more than one of {earlier}; the most alike was replaced.",
    "repeated hour": "{records} of {earlier} in the hour that autumn repeats replaced by {later}. "
    "Check that summer and winter time were told apart.",
    "namesake": "{records} of {earlier} replaced by {later}, which has the same name and so counts as a version of it.",
    "renumbered": "{records} of {earlier} replaced by {later}, with another key and other values.",
    "added": "{records} of {later} added, having restated nothing in an earlier file.",
}


def correction_notices(warehouse: Warehouse, feed: Feed) -> list[str]:
    """Those that concern the newest files come first."""
    dispositions, sheets = dispositions_table(feed), sheets_of(feed)
    found = warehouse.tuples(f"""
        with named as (
            select *, source_file || if(version > 1, ' (version ' || version || ')', '') as file from {sheets}
        ),
        kinds as (
            select earlier.file as earlier, later.file as later,
                greatest(earlier.modified_ns, later.modified_ns) as moment,
                unnest(list_concat(
                    guesses,
                    if(disposition = 'withdrawn', ['withdrawn'], []),
                    if(disposition = 'replaced' and differs and earlier.modified_ns > later.modified_ns,
                        ['outranked'], [])
                )) as kind
            from {dispositions}
            join named as earlier using (sheet_id)
            join named as later on later.sheet_id = by_sheet
        ),
        not_added as (
            select by_sheet as sheet_id, by_line as source_line from {dispositions}
            where disposition in ('replaced', 'closed') and by_line is not null
            union select sheet_id, source_line from {dispositions} where disposition in ('repeated', 'conflict')
            union select sheet_id, source_line from {errors_table(feed)} where is_rejected
        ),
        added as (
            select file, modified_ns,
                records - (select count(*) from not_added where sheet_id = named.sheet_id) as records
            from named where is_corrected
        )
        select kind, earlier, later, count(*), max(moment) from kinds group by all
        union all
        select 'added', '', file, sum(records), max(modified_ns) from added group by all having sum(records) > 0
        order by 5 desc, 1, 2, 3""")
    return [
        _WORDINGS.get(kind, "{records} of {earlier} replaced in {later} by a record with {kind}.").format(
            records=counted(records, "record"), earlier=earlier, later=later, kind=kind
        )
        for kind, earlier, later, records, _ in found
    ]
