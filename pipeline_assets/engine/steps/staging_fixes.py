"""The part of staging that follows a feed's fixes: which sheets to type again, and what is said of them."""

from collections.abc import Collection, Mapping

from pipeline_assets.decisions.answers import Answers
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.staging.fixes.state import FeedFixes, FixState
from pipeline_assets.staging.format_inference import FormatInference
from pipeline_assets.storage.check_results import CheckResult, CheckSpec, Level
from pipeline_assets.storage.facts import read_fact, save_fact
from pipeline_assets.storage.ledger import StoredSheet, Version
from pipeline_assets.storage.staged_sheets import StagedSheet

FIXES_APPLY = CheckSpec("fixes_apply", "No fix has lapsed because the source changed its row.", Level.WARNING)


def reconsider(fixes: FeedFixes, answers: Answers, has_lost_sheets: bool) -> set[int]:
    """Gives the sheets to try again, as the answers and the other files say whether an equal row is another record."""
    fact, basis = f"answers behind the fixes of {fixes.feed.suffix}", fingerprint(answers.all)
    if not fixes.is_used or (read_fact(fixes.warehouse, fact) == basis and not has_lost_sheets):
        return set()
    save_fact(fixes.warehouse, fact, basis)
    sheet_ids, fixes.passed_over = {sheet_id for sheet_id, _ in fixes.passed_over}, set()
    return sheet_ids


def sheets_to_fix(
    fixes: FeedFixes,
    context: BusinessContext,
    formats: FormatInference,
    stored: Mapping[int, tuple[Version, StoredSheet]],
    staged: Collection[StagedSheet],
) -> set[int]:
    """Of these staged sheets, the ones that have the row of a new fix."""
    if not (new := fixes.new) or not staged:
        return set()
    from pipeline_assets.staging.fixes.search import on_their_days, sheets_with_rows  # Loads Polars.

    # An earlier fix may have moved a row to another day.
    likely = on_their_days(fixes.feed, new, staged) | {s.sheet_id for s in staged if fixes.on_sheet.get(s.sheet_id)}
    sheets = ((stored[sheet_id][1], formats.of(*stored[sheet_id])) for sheet_id in sorted(likely))
    return sheets_with_rows(context, fixes.feed, new, sheets)


def fixes_apply(table: str, fixes: FeedFixes) -> CheckResult:
    lapsed = (fixes.by_id[fix] for fix, standing in fixes.standings.items() if standing.state is FixState.LAPSED)
    messages = [
        f"The fix of {fix.place} ({fix.change}) has lapsed: the source has changed or removed that row, and counts as "
        f"it is. Clear this with {fix.place.command('--undo')}"
        for fix in lapsed
    ]
    return FIXES_APPLY.found(table, messages)
