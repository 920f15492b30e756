"""The state of each day of a feed's staging, by which the tables above it know what to rebuild."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.models.model import Measures
from pipeline_assets.sql import literal
from pipeline_assets.staging.fixes.state import FeedFixes
from pipeline_assets.staging.tables import dispositions_in_force, live_records
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.partition_state import UNDATED, PartitionState, read_partitions, save_partitions
from pipeline_assets.storage.staged_sheets import StagedSheet

if TYPE_CHECKING:
    from pipeline_assets.staging.tally import Tally


def save_staged_days(
    warehouse: Warehouse, feed: Feed, in_force: Sequence[StagedSheet], fixes: FeedFixes, aliases: object
) -> set[date]:
    """A day changes when one of its sheets is read anew, or a record ends, returns or is fixed.

    Returns the days on which a record has ended.
    """
    listing = f"""
        select coalesce(day, {literal(UNDATED)}), sum(hash(sheet_id, source_line) >> 8)
        from ({dispositions_in_force(feed)}) group by all"""
    digests, rows = Counter(ended := dict(warehouse.tuples(listing))), Counter[date]()
    for sheet in in_force:
        digests.update(dict.fromkeys(sheet.days, sheet.stamp))
        rows.update(dict(zip(sheet.days, sheet.day_rows, strict=True)))
    digests.update(fixes.digests({sheet.sheet_id for sheet in in_force}))
    named = int(fingerprint(aliases), 16) if aliases else 0
    partitions = {PartitionState(day, day, (digests[day] + n + named) % 2**64, n) for day, n in rows.items()}
    saved = set(read_partitions(warehouse, name := live_records(feed)))
    save_partitions(warehouse, name, partitions - saved, (old.first_day for old in saved - partitions))
    return set(ended)


def tallied_days(
    in_force: Sequence[StagedSheet], tallies: Mapping[int, "Tally"], but: Collection[date]
) -> dict[date, Measures]:
    """Those whose sheets all went through one tally, which is given by sheet."""
    holders: dict[date, list[int]] = defaultdict(list)
    for sheet in in_force:
        for day in sheet.days:
            holders[day].append(sheet.sheet_id)
    tallied = {}
    for day, sheet_ids in holders.items():
        tally, *others = set(map(tallies.get, sheet_ids))
        if tally and not others and day not in but:
            tallied[day] = tally.measures(day, sheet_ids)
    return tallied
