"""The end of every page: the rows to correct, where each row has gone, and the checks."""

import re
from collections.abc import Sequence

from pipeline_assets.quality.status import Status
from pipeline_assets.report.health.notices import CHECKS, ROWS_TO_CORRECT, TOLD_IN_NOTICES
from pipeline_assets.report.health.rejects import Rejects
from pipeline_assets.report.health.wording import by_reader
from pipeline_assets.report.numbers import short_name
from pipeline_assets.report.subpage import Subpage
from pipeline_assets.report.view import Place
from pipeline_assets.staging.fixes.offers import mending_command
from pipeline_assets.storage.check_results import Level
from pipeline_assets.storage.connection import Row
from pipeline_assets.storage.ledger import Proof


def write_accounts(sheet: Subpage, status: Status, rejects: Sequence[Rejects]) -> None:
    if errors := [_error(error) for feed in rejects for error in feed.errors]:
        note = (
            "Correct each in its file and save it again, or fix it. One that counts in part lacks only its bad value."
        )
        fixes = (mending_command(one.feed, error) for one in rejects if not one.feed.parent for error in one.errors)
        sheet.section(ROWS_TO_CORRECT, note, for_analyst=next((f"For the first: `{fix}`" for fix in fixes), ""))
        query = " union all by name ".join(f"from err_{feed.feed.suffix}" for feed in rejects)
        sheet.table(errors, main="In the totals", query=query, count=sum(feed.error_count for feed in rejects))
    _accounts(sheet, status, {feed.feed.suffix: feed.files.total() for feed in rejects})
    _checks(sheet, status)


def _error(error: Row) -> Row:
    sheet = f", sheet {error['source_sheet']}" if error["source_sheet"] else ""
    return {
        "File and line": f"{short_name(error['source_file'])}{sheet}, line {error['source_line']}",
        "In the totals": "left out" if error["is_left_out"] else "in part",
        "Problem": by_reader(error["reason"]).for_owner or error["reason"],
        "As written": error["text"] or "not stored",
        "opens": Place(error["source_file"], error["source_line"], error["source_sheet"], error["source_version"]),
    }


def _accounts(sheet: Subpage, status: Status, left_out: dict[str, int]) -> None:
    sheet.section(
        "Every row, accounted for",
        "Each row that was ever read is accepted, rejected, or replaced: by a later row, or as a repeat or a subtotal. "
        "A file is proved if its rows add up to its own totals or balances.",
    )
    rows = []
    for feed in status.feeds:
        rejected = left_out.get(feed.feed, feed.rows.rejected)
        rows.append(
            {
                "Source": feed.folder,
                "Read": feed.rows.read,
                "Accepted": feed.rows.staged + feed.rows.rejected - rejected,
                "Rejected": rejected,
                "Replaced": feed.rows.replaced,
                "Files": feed.file_counts.get("loaded", 0),
                "Proved": feed.proofs.get(Proof.PROVED, 0),
            }
        )
    sheet.table(rows, totals=["Read", "Accepted", "Rejected", "Replaced", "Files", "Proved"])


def _checks(sheet: Subpage, status: Status) -> None:
    folders = {feed.feed: feed.folder for feed in status.feeds}
    findings = [("The run failed", failure.message) for failure in status.failures]
    results = [result for result in status.failing_checks if result.name not in TOLD_IN_NOTICES]
    for result in results:
        level = "Warning" if result.level is Level.WARNING else "Error"
        messages = (re.sub(r"^stg_(\w+):", lambda m: f"{folders.get(m[1], m[1])}:", text) for text in result.messages)
        findings += [(level, message) for message in messages]
    if unlisted := sum(result.count - len(result.messages) for result in results):
        findings.append(("More", f"{unlisted:,} more are not listed. `pipeline status` counts them by check."))
    others = "The checks found nothing besides what is said at the top." if status.failing_checks else ""
    sheet.section(CHECKS, "" if findings else others or "Every check passes.", is_for_analyst=True)
    sheet.table([{"Kind": kind, "What was found": text} for kind, text in findings])
