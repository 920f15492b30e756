"""How each file fared."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from pipeline_assets.decisions.questions import Question, outcome_sql, outcome_text, read_questions
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.discovery import FeedFolder
from pipeline_assets.ingest.stored_names import stored_name
from pipeline_assets.readers.forms import PDF
from pipeline_assets.service.sending.receiving import Receipt
from pipeline_assets.sql import is_among
from pipeline_assets.staging.tables import err_sql, live_records
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.history import Restatement, restatements_of
from pipeline_assets.storage.ledger import Proof, Status, Version, read_ledger
from pipeline_assets.storage.seen_files import read_seen

_MOST_ERRORS_TOLD = 5


@dataclass(frozen=True)
class Fate:
    feed: Feed
    source_file: str
    status: Status
    """`waiting` too for a file that no run has read yet, which has no version."""
    version: int | None = None
    received_at: datetime | None = None
    """On the business's clocks."""
    origin: str | None = None
    message: str = ""
    rows_read: int = 0
    rejected: int = 0
    errors: Sequence[tuple[int, str, str]] = ()
    """The line, sheet and reason of the first few rows that have an open error."""
    proof: str | None = None
    proof_detail: str | None = None
    question: Question | None = None
    is_pdf: bool = False
    moved: Sequence[Restatement] = field(default_factory=list)
    """The published figures that moved in the run in which it came to count."""
    counted_in: int | None = None
    """That run's number."""
    counting: str = ""
    """How many of its records count now, with their totals. A list of files has none."""


def latest_fates(warehouse: Warehouse, context: BusinessContext, folder: str, skip: int, most: int) -> list[Fate]:
    """Of the files whose `source_file` starts with `folder`, the newest first."""
    folder = stored_name(warehouse, context, f"{folder}x").removesuffix("x")
    feeds = [feed for feed in context.business.feeds if not feed.parent and _may_hold(context, feed, folder)]
    waiting = [
        Fate(feed, file.source_file, "waiting")
        for feed in feeds
        if (seen := FeedFolder(warehouse, context, feed))
        for file in seen.unseen()
        if file.source_file.startswith(folder)
        if not (file.source_file in seen.seen and file.has_bytes_of(seen.seen[file.source_file]))
    ]
    known = [(feed, v) for feed in feeds for v in read_ledger(warehouse, feed) if v.source_file.startswith(folder)]
    known.sort(key=lambda one: (one[1].arrived_in, one[1].modified_ns), reverse=True)
    shown = known[max(0, skip - len(waiting)) : max(0, skip + most - len(waiting))]
    return [*waiting[skip : skip + most], *_fates(warehouse, context, shown)]


def fates_of(warehouse: Warehouse, context: BusinessContext, receipts: Sequence[Receipt]) -> list[Fate]:
    """A zip archive has one for each file in it."""
    fates = []
    for source_file, sha256 in receipts:
        name = stored_name(warehouse, context, source_file)
        for feed in (feed for feed in context.business.feeds if name.startswith(f"{context.path_of(feed)}/")):
            found = [v for v in read_ledger(warehouse, feed, name) if v.sha256.startswith(sha256)][-1:]
            if not found and name.lower().endswith(".zip"):
                present = {one for one in read_seen(warehouse, feed.suffix) if one.startswith(f"{name}/")}
                inside = (version for version in read_ledger(warehouse, feed) if version.source_file in present)
                found = [*{version.source_file: version for version in inside}.values()]
            fates += [fate_of(warehouse, context, feed, version) for version in found] or [Fate(feed, name, "waiting")]
    return fates


def fate_of(warehouse: Warehouse, context: BusinessContext, feed: Feed, version: Version) -> Fate:
    [fate] = _fates(warehouse, context, [(feed, version)])
    if fate.status != "loaded":
        return fate
    own = is_among("_sheet", (sheet.sheet_id for sheet in version.sheets))
    counting = warehouse.tuples(outcome_sql(feed, f"{live_records(feed)} where {own} and not _rejected"))
    return replace(fate, counting=outcome_text(feed.totals, *counting))


def _may_hold(context: BusinessContext, feed: Feed, folder: str) -> bool:
    own = f"{context.path_of(feed)}/"
    return own.startswith(folder) or folder.startswith(own)


def _fates(warehouse: Warehouse, context: BusinessContext, versions: Sequence[tuple[Feed, Version]]) -> list[Fate]:
    questions = {(q.source_file, q.version): q for own in read_questions(warehouse).values() for q in own}
    errors = {
        (file, number): (rejected, sorted(map(tuple, first)))
        for feed in {feed.suffix: feed for feed, version in versions if version.status == "loaded"}.values()
        for file, number, rejected, first in warehouse.tuples(_errors_sql(feed, [v.source_file for _, v in versions]))
    }
    moved = restatements_of(warehouse, {version.counted_in for _, version in versions})
    fates = []
    for feed, version in versions:
        place, counts = (version.source_file, version.version), version.status == "loaded"
        received_at = (version.received_at or version.loaded_at).replace(tzinfo=UTC)
        fates.append(
            Fate(
                feed,
                version.source_file,
                "forgotten" if version.is_forgotten else version.status,
                version.version,
                received_at.astimezone(ZoneInfo(context.settings.timezone)),
                version.origin,
                version.message,
                sum(sheet.records for sheet in version.sheets),
                *errors.get(place, (0, [])),
                version.proof or (Proof.UNPROVED if counts else None),
                version.proof_detail,
                questions.get(place),
                any(sheet.form == PDF for sheet in version.sheets),
                [one for one in moved.get(version.counted_in or 0, ()) if version.source_file in one.cause],
                version.counted_in,
            )
        )
    return fates


def _errors_sql(feed: Feed, source_files: Sequence[str]) -> str:
    return f"""
        select source_file, source_version, countif(is_left_out),
            min_by((source_line, coalesce(source_sheet, ''), reason), source_line, {_MOST_ERRORS_TOLD})
        from ({err_sql(feed, in_full=True)}) where {is_among("source_file", source_files)} group by all"""
