"""What needs a page's owner: what its totals lack, and in which file. Causes and answers are the engine's own."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date

from pipeline_assets.decisions.questions import Question
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.quality.anomalies import NO_MISSING_DAY
from pipeline_assets.quality.freshness import WATERMARK_ADVANCES
from pipeline_assets.quality.status import Status
from pipeline_assets.report.health.rejects import Rejects
from pipeline_assets.report.health.wording import by_reader
from pipeline_assets.report.numbers import Numeric, amount, short_name
from pipeline_assets.report.periods import Period, usual_span
from pipeline_assets.report.view import Choice, Need, Notice
from pipeline_assets.storage.check_results import Level
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.partition_state import UNDATED, read_partitions
from pipeline_assets.wording import counted, listed

TOLD_IN_NOTICES = {"no_open_errors", "no_open_questions", "files_readable", WATERMARK_ADVANCES.name}
"""The checks that a page need not list again."""
ROWS_TO_CORRECT, CHECKS = "Rows to correct", "Checks"
_BEAR_ON_TOTALS = {
    "nothing_passed_over": (Need.FILE, "Not everything in the files was read."),
    "totals_proved": (Need.FILE, "A file counts although it doesn't add up."),
    "balance_continues": (Need.FILE, "A statement seems to be missing."),
    "fixes_apply": (Need.LOOK, "A fix no longer applies."),
    "has_metrics": (Need.ANALYST, "Some amounts are in no total."),
    "has_no_amounts": (Need.ANALYST, "Some amounts are in no total."),
    "has_quantities": (Need.LOOK, "Some rows have a price and no quantity, and are in no total."),
    "is_known": (Need.LOOK, "Some rows may not belong in the totals."),
    "counted_once": (Need.LOOK, "An invoice may count twice."),
}
"""The warnings that are said at the top, and not only among the checks, by the end of their names."""
_COLUMN = re.compile(r"(?<=, )\w+(?= -?\d)")
"""In what an answer would do, as in "3 records, weight_kg 12.00"."""
_MOST_NAMED, _MOST_NOTICES_OF_A_KIND = 3, 10


def notices_of(
    warehouse: Warehouse, context: BusinessContext, status: Status, rejects: Sequence[Rejects]
) -> list[Notice]:
    """The gravest first."""
    files = warehouse.tuples("""
        select status, source_file, version, message from raw_files where status in ('waiting', 'refused')
        order by modified_at desc, source_file""")
    refused = [_refused(status, *file) for state, *file in files if state == "refused"]
    return [
        *_failure(context, status, list(dict.fromkeys(file for state, file, *_ in files if state == "waiting"))),
        *_first_of([_held(status, question) for question in status.questions], "Also waiting for an answer"),
        *_first_of(refused, "Also unreadable"),
        *_sources(status),
        *_other_checks(status),
        *_rejected(rejects),
        *_empty(warehouse),
        *_late(warehouse, context, status),
    ]


def _failure(context: BusinessContext, status: Status, waiting: list[str]) -> Iterator[Notice]:
    if not status.failures:
        return
    checks = [check for feed in context.business.feeds for check in feed.checks]
    checks += [check for table in context.business.tables for check in table.checks]
    failed = {result.name for result in status.failing_checks if result.level is Level.BLOCKING}
    rules = dict.fromkeys(f"“{check.description}”" for check in checks if check.name in failed)
    cause = "The new figures failed a check." if failed else "It stopped at an error."
    cause = f"The new figures broke the rule {listed(rules)}" if rules else cause
    files = f" Not counted yet: {listed(map(short_name, waiting), _MOST_NAMED)}." if waiting else ""
    text = "The last run published nothing, so any figures here are from before it."
    yield Notice(Need.ANALYST, text, cause + files, section=CHECKS, is_grave=True)


def _held(status: Status, question: Question) -> Notice:
    file, (situation, for_analyst) = question.source_file, by_reader(question.situation)
    for_analyst = f"{for_analyst} If a line is wrong: `{question.fix}`".strip() if question.fix else for_analyst
    choices = [
        Choice(answer, meaning, _COLUMN.sub(lambda name: name[0].replace("_", " "), outcome), question.command(answer))
        for answer, meaning, outcome in question.options
    ]
    text, advice = f"{short_name(file)} waits for your answer.", f"{situation} {status.meanwhile(file)}".strip()
    return Notice(Need.ANSWER, text, advice, for_analyst, file, question.version, choices, is_grave=True)


def _refused(status: Status, file: str, version: int, message: str) -> Notice:
    reason, for_analyst = by_reader(message)
    text, advice = f"{short_name(file)} could not be read.", f"{reason} {status.meanwhile(file)}".strip()
    return Notice(Need.FILE, text, advice, for_analyst, file, version, is_grave=True)


def _sources(status: Status) -> Iterator[Notice]:
    for source in status.sources:
        if source.failure:
            text = f"New files for {source.feed} can't be fetched, so its figures may be behind."
            last = f"It last worked on {Period.ending(source.fetched_at.date())}." if source.fetched_at else ""
            yield Notice(Need.ANALYST, text, last, source.failure, is_grave=True)
        if source.silence:
            text = f"New files for {source.feed} have stopped coming."
            yield Notice(Need.FILE, text, "Check that they are still sent.", source.silence)
        if source.withheld:
            text = f"{counted(len(source.withheld), 'message')} with files for {source.feed} could not be taken."
            yield Notice(Need.FILE, text, *by_reader(source.withheld[-1]))


def _first_of(notices: list[Notice], others: str) -> Iterator[Notice]:
    yield from notices[:_MOST_NOTICES_OF_A_KIND]
    if rest := notices[_MOST_NOTICES_OF_A_KIND:]:
        text = f"{others}: {listed(short_name(notice.file) for notice in rest)}."
        advice = "Each shows here once those above are settled."
        yield Notice(Need.FILE, text, advice, "`pipeline status` lists them all.", is_grave=True)


def _rejected(rejects: Sequence[Rejects]) -> Iterator[Notice]:
    files = sum((feed.files for feed in rejects), Counter[str]())
    if count := files.total():
        known: dict[tuple[str, str], Numeric] = {}
        unknown = Counter[str]()
        for feed in rejects:
            for total, value, _ in feed.stakes:
                known[total.label, total.unit] = known.get((total.label, total.unit), 0) + (value or 0)  # type: ignore[operator]
            unknown += {total.label.lower(): rows for total, _, rows in feed.stakes}  # Alike in each currency.
        stakes = [
            amount(v, unit) if unit else f"{label.lower()} {amount(v)}" for (label, unit), v in known.items() if v
        ]
        advice = [f"The {label} is unknown{f' in {n:,} of them' if n < count else ''}." for label, n in unknown.items()]
        if any(feed.has_corrections for feed in rejects):
            advice.append("Where one corrects an earlier row, that row still counts.")
        text = f"{counted(count, 'row is', 'rows are')} in no total, in {_files(files)}."
        text += f" At stake: {listed(stakes)}." if stakes else ""
        yield Notice(Need.ROWS, text, " ".join(advice), section=ROWS_TO_CORRECT)
    for label, lacking in (one for feed in rejects for one in feed.lacking.items()):
        rows_count = counted(lacking.total(), "row counts", "rows count")
        text = f"{rows_count} with no {label.lower()}, which could not be read, in {_files(lacking)}."
        yield Notice(Need.ROWS, text, section=ROWS_TO_CORRECT)


def _files(counts: Counter[str]) -> str:
    """The first is the latest."""
    names = list(map(short_name, counts))
    return listed(names) if len(names) <= 2 else f"{names[0]} and {len(names) - 1:,} other files"


def _empty(warehouse: Warehouse) -> Iterator[Notice]:
    """A day without work is no news for long, so only those of the last month's files are named."""
    files = warehouse.column("""
        select source_file from raw_files
        qualify status = 'loaded' and rows_read = 0 and version = max(version) over (partition by source_file)
            and loaded_at > max(loaded_at) over () - interval 30 days
            and sum(rows_read) over (partition by source_file) = 0
        order by modified_at desc, source_file""")
    if files:
        text = f"{listed(map(short_name, files), _MOST_NAMED)} {'has' if len(files) == 1 else 'have'} no rows."
        yield Notice(Need.FILE, text, "If there should be some, export it again.", file=files[0])


def _other_checks(status: Status) -> Iterator[Notice]:
    held = tuple(question.source_file for question in status.questions)
    for result in (result for result in status.failing_checks if result.name not in TOLD_IN_NOTICES):
        kind = next((kind for name, kind in _BEAR_ON_TOTALS.items() if result.name.endswith(name)), None)
        if result.level is Level.ERROR:
            text = "Some stored records no longer match their files, so these figures may be wrong."
            yield Notice(Need.ANALYST, text, section=CHECKS, is_grave=True)
        elif kind and (found := [m for m in result.messages if not m.startswith(held)]):
            what, for_analyst = map(" ".join, zip(*map(by_reader, found[:_MOST_NAMED]), strict=True))
            more = f" And {len(found) - _MOST_NAMED:,} more." if len(found) > _MOST_NAMED else ""
            yield Notice(*kind, what.strip() + more, for_analyst.strip(), section=CHECKS)


def _late(warehouse: Warehouse, context: BusinessContext, status: Status) -> Iterator[Notice]:
    """Sources that have stopped, lag behind the others, or skipped a day."""
    feeds = [feed for feed in context.business.feeds if feed.arrives != "irregularly"]
    partitions = {feed.suffix: read_partitions(warehouse, f"stg_{feed.suffix}") for feed in feeds}
    counts = {
        suffix: Counter({part.first_day: part.rows for part in parts if part.rows and part.first_day != UNDATED})
        for suffix, parts in partitions.items()
    }
    # A stray date is told by all the daily sources together, so that it makes none of them look late.
    daily = usual_span(sum((counts[feed.suffix] for feed in feeds if feed.arrives == "daily"), Counter[date]()))
    messages = {(result.table, result.name): " ".join(result.messages) for result in status.failing_checks}
    for feed in feeds:
        span = daily if feed.arrives == "daily" else usual_span(counts[feed.suffix])
        day = max((day for day in counts[feed.suffix] if span and day in span), default=None)
        is_behind = feed.arrives == "daily" and daily and day != daily.last
        if is_behind or (f"stg_{feed.suffix}", WATERMARK_ADVANCES.name) in messages:
            since = f"has nothing after {Period.ending(day)}" if day else "has no records at all"
            yield Notice(Need.FILE, f"{feed.folder} is late: it {since}.", "Check that its files still arrive.")
        named = re.findall(r"\d{4}-\d\d-\d\d", messages.get((f"stg_{feed.suffix}", NO_MISSING_DAY.name), ""))
        if missing := [gap for gap in map(date.fromisoformat, named) if day and span and span.first < gap < day]:
            text = f"{feed.folder} has no records for {listed(_runs(missing), _MOST_NAMED)}."
            yield Notice(Need.FILE, text, "If there was work then, add the files.")


def _runs(days: list[date]) -> list[Period]:
    """Days in a row as one period, the latest first."""
    runs: list[Period] = []
    for day in sorted(days, reverse=True):
        if runs and (runs[-1].first - day).days == 1:
            runs[-1] = Period(day, runs[-1].last)
        else:
            runs.append(Period(day, day))
    return runs
