"""Where every record that was read has gone."""

from dataclasses import dataclass

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.staging.tables import err_sql, live_records, old_sql
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import RAW_FILES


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
    if f"{feed.suffix}_records" not in warehouse.relations("work"):
        return Reconciliation()
    # The audit counted each day of a staging view when it last changed. A partitioned table may have days to come.
    audited = f"select sum(rows) from work.days where name = 'stg_{feed.suffix}'"
    staged = f"select count(*) from {live_records(feed)}" if feed.partitioned else audited
    [counts] = warehouse.tuples(f"""
        select (select sum(rows_read) from ({RAW_FILES}) where feed = '{feed.suffix}'), ({staged}),
            countif(not kept), (select count(*) from ({old_sql(feed)})), countif(kept)
        from ({err_sql(feed)})""")
    return Reconciliation(*(count or 0 for count in counts))
