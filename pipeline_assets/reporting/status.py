"""The health of a business's data: files, row accounting, watermarks, open errors and failing checks."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.discovery import unseen_files
from pipeline_assets.quality.freshness import WATERMARK_ADVANCES, stall
from pipeline_assets.quality.reconciliation import Reconciliation, reconcile
from pipeline_assets.storage.check_results import CheckResult, read_check_results
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.watermarks import watermarks

# A format is named only where some value depends on it.
_FILES = """
select source_file, version, status, message,
    if(status = 'loaded', coalesce(sum(stored.records), 0), 0)::bigint as rows_read,
    list_sort(list_distinct(flatten(list(unknown_columns)))) as unknown_columns,
    max(date_order) filter (list_sum(date_needs) > 0) as date_order,
    max(decimal) filter (list_sum(number_needs) > 0) as decimal
from ledger.files
left join ledger.sheets as stored using (feed, source_file, version)
left join work.sheets using (feed, source_file, version, sheet_id)
where feed = ?
group by source_file, version, status, message
order by source_file, version
"""


@dataclass(frozen=True)
class FeedStatus:
    feed: str
    folder: str
    rows: Reconciliation
    watermark: date | None
    file_counts: dict[str, int]
    files: list[Row]
    waiting: list[str]
    """Files that are new or changed since the last run."""


@dataclass(frozen=True)
class Status:
    business: str
    built_at: datetime | None
    feeds: list[FeedStatus]
    failing_checks: list[CheckResult]
    """The gravest first."""

    @property
    def has_errors(self) -> bool:
        return any(result.level != "warning" for result in self.failing_checks)


def status_of(warehouse: Warehouse, context: BusinessContext, with_files: bool = True) -> Status:
    failing = [f for f in read_check_results(warehouse) if not f.passed and f.name != WATERMARK_ADVANCES.name]
    # A stall comes of nothing happening, so it is judged now.
    stalls = [WATERMARK_ADVANCES.found(f"stg_{f.suffix}", stall(warehouse, context, f)) for f in context.business.feeds]
    failing += [result for result in stalls if not result.passed]
    newest = watermarks(warehouse)
    return Status(
        context.name,
        warehouse.value("select max(built_at) from work.tables"),
        [
            _feed_status(warehouse, context, feed, newest.get(feed.suffix), with_files)
            for feed in context.business.feeds
        ],
        sorted(failing, key=lambda result: result.level),
    )


def _feed_status(
    warehouse: Warehouse, context: BusinessContext, feed: Feed, watermark: date | None, with_files: bool
) -> FeedStatus:
    counts = Counter(warehouse.column("select status from ledger.files where feed = ?", feed.suffix))
    files = warehouse.rows(_FILES, feed.suffix) if with_files and counts else []
    waiting = [file.source_file for file in unseen_files(warehouse, context, feed)] if with_files else []
    return FeedStatus(feed.suffix, feed.folder, reconcile(warehouse, feed), watermark, dict(counts), files, waiting)
