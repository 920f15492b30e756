"""The health of a business's data: files, row accounting, watermarks, open errors and failing checks."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import TYPE_CHECKING

from pipeline_assets.decisions.questions import Question, read_questions
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.discovery import FeedFolder
from pipeline_assets.quality.freshness import WATERMARK_ADVANCES, stall
from pipeline_assets.quality.reconciliation import Reconciliation, last_reconciliation, reconcile
from pipeline_assets.sql import literal
from pipeline_assets.storage.check_results import CheckResult, Level, read_check_results
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.ledger import RAW_FILES, UNKNOWN_COLUMNS, file_counts, proof_counts
from pipeline_assets.storage.partition_state import watermark
from pipeline_assets.storage.staged_sheets import sheets_of
from pipeline_assets.storage.table_state import Failure, read_failures, read_states

if TYPE_CHECKING:
    from pipeline_assets.fetch.health import SourceStatus

_WITH_EARLIER_VERSION = f"""
select source_file from ({RAW_FILES}) group by source_file
having bool_or(status in ('held', 'refused')) and bool_or(rows_read > 0) order by 1"""


@dataclass(frozen=True)
class FeedStatus:
    feed: str
    folder: str
    rows: Reconciliation
    watermark: date | None
    file_counts: dict[str, int]
    proofs: dict[str, int]
    """How many of the files that count have each proof."""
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
    questions: list[Question]
    failures: list[Failure]
    """Why the last run published nothing, if so. The tables are then those of the run before."""
    with_earlier_version: list[str] = field(default_factory=list)
    """The held and refused files of which another version counts."""
    sources: "list[SourceStatus]" = field(default_factory=list)

    def meanwhile(self, source_file: str) -> str:
        """What counts while a file is held or refused."""
        if source_file in self.with_earlier_version:
            return "Meanwhile its earlier version still counts."
        return "Meanwhile it is in no total."

    @property
    def has_errors(self) -> bool:
        return bool(self.questions or self.failures) or any(
            result.level is not Level.WARNING for result in self.failing_checks
        )


def status_of(warehouse: Warehouse, context: BusinessContext, in_full: bool = True) -> Status:
    """`in_full` lists each file, and counts the records again."""
    failing = [
        result
        for result in read_check_results(warehouse)
        if not result.passed and result.name != WATERMARK_ADVANCES.name
    ]
    # A stall comes of nothing happening, so it is judged now.
    stalls = [WATERMARK_ADVANCES.found(f"stg_{f.suffix}", stall(warehouse, context, f)) for f in context.business.feeds]
    failing += [result for result in stalls if not result.passed]
    feeds = [_feed_status(warehouse, context, feed, in_full) for feed in context.business.feeds]
    is_any_waiting = any(feed.file_counts.keys() & {"held", "refused"} for feed in feeds)
    return Status(
        context.name,
        max((s.built_at for s in read_states(warehouse).values() if s.built_at and s.name != "report"), default=None),
        feeds,
        sorted(failing, key=lambda result: result.level),
        [question for questions in read_questions(warehouse).values() for question in questions],
        read_failures(warehouse),
        warehouse.column(_WITH_EARLIER_VERSION) if is_any_waiting else [],
        sources_of(context),
    )


def sources_of(context: BusinessContext) -> "list[SourceStatus]":
    if not context.sources:
        return []
    from pipeline_assets.fetch.health import source_status

    return [source_status(context, source) for source in context.sources]


def _feed_status(warehouse: Warehouse, context: BusinessContext, feed: Feed, in_full: bool) -> FeedStatus:
    counts = file_counts(warehouse, feed)
    files = _files(warehouse, feed) if in_full and counts else []
    waiting = [file.source_file for file in FeedFolder(warehouse, context, feed).unseen()] if in_full else []
    rows = (reconcile if in_full else last_reconciliation)(warehouse, feed)
    proofs = proof_counts(warehouse, feed)
    return FeedStatus(feed.suffix, feed.folder, rows, watermark(warehouse, feed.suffix), counts, proofs, files, waiting)


def _files(warehouse: Warehouse, feed: Feed) -> list[Row]:
    """A format is named only where some value depends on it."""
    return warehouse.rows(f"""
        select source_file, version, status, message, rows_read, coalesce(unknown_columns, []) as unknown_columns,
            date_order, decimal, proof, proof_detail
        from (from ({RAW_FILES}) where feed = {literal(feed.suffix)})
        left join ({UNKNOWN_COLUMNS}) using (source_file, version)
        left join (
            select source_file, version, max(date_order) filter (list_sum(date_votes) > 0) as date_order,
                max(decimal) filter (list_sum(number_votes) > 0) as decimal
            from {sheets_of(feed)} where merged_as <> '' group by all
        ) using (source_file, version)
        order by source_file, version""")
