"""Where every record that was read has gone."""

import json
from dataclasses import dataclass

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.staging.tables import dispositions_in_force, err_sql, live_records
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.facts import read_fact, save_fact
from pipeline_assets.storage.ledger import rows_read
from pipeline_assets.storage.partition_state import row_count
from pipeline_assets.storage.staged_sheets import sheets_of


@dataclass(frozen=True)
class Reconciliation:
    read: int = 0
    staged: int = 0
    rejected: int = 0
    replaced: int = 0
    flagged: int = 0
    """Staged, but with a bad value."""

    @property
    def balances(self) -> bool:
        return self.read == self.staged + self.rejected + self.replaced


def reconcile(warehouse: Warehouse, feed: Feed) -> Reconciliation:
    # The audit counted each day of a staging view when it last changed. A partitioned table may have days to come.
    staged = f"select {row_count(warehouse, f'stg_{feed.suffix}')}"
    if live_records(feed).partition(".")[2] in warehouse.relations("staging"):
        staged = f"select count(*) from {live_records(feed)}" if feed.partitioned else staged
        errors = f"({err_sql(feed)})"
        replaced = f"""
            select (select count(*) from ({dispositions_in_force(feed)}) where disposition <> 'conflict')
                + (select coalesce(sum(records), 0) from {sheets_of(feed)} where ended_by is not null)"""
    elif {f"err_{feed.suffix}", f"old_{feed.suffix}"} <= warehouse.relations().keys():
        # An earlier release built these tables.
        errors, replaced = f"err_{feed.suffix}", f"select count(*) from old_{feed.suffix}"
    else:
        return Reconciliation()
    [counts] = warehouse.tuples(f"select ({staged}), countif(not kept), ({replaced}), countif(kept) from {errors}")
    return Reconciliation(rows_read(warehouse, feed), *(int(count or 0) for count in counts))


def save_reconciliation(warehouse: Warehouse, feed: Feed, counts: Reconciliation) -> None:
    save_fact(warehouse, f"records of {feed.suffix}", json.dumps(vars(counts)))


def last_reconciliation(warehouse: Warehouse, feed: Feed) -> Reconciliation:
    """As it was counted when the feed was last staged."""
    saved = read_fact(warehouse, f"records of {feed.suffix}")
    return Reconciliation(**json.loads(saved)) if saved else reconcile(warehouse, feed)
