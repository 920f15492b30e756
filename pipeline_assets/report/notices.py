"""What is missing from a page's totals, in which file, and what to do. It is said in the owner's words."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.quality.anomalies import NO_MISSING_DAY
from pipeline_assets.quality.freshness import WATERMARK_ADVANCES
from pipeline_assets.quality.status import Status
from pipeline_assets.report.numbers import amount, short_name
from pipeline_assets.report.periods import Period, latest_day
from pipeline_assets.report.rejects import Rejects
from pipeline_assets.report.subpage import Notice
from pipeline_assets.storage.check_results import Level
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.partition_state import UNDATED, read_partitions
from pipeline_assets.wording import counted, listed

TOLD_IN_NOTICES = {"no_open_errors", "no_open_questions", "files_readable", WATERMARK_ADVANCES.name}
"""The checks that a page need not list again."""
_MOST_FILES = 3


def notices_of(
    warehouse: Warehouse, context: BusinessContext, status: Status, rejects: Sequence[Rejects]
) -> list[Notice]:
    """The gravest first."""
    files = warehouse.tuples("""
        select status, source_file, message from raw_files where status in ('waiting', 'refused')
        order by modified_at desc, source_file""")
    return [
        *_failure(context, status, list(dict.fromkeys(file for state, file, _ in files if state == "waiting"))),
        *_held(status),
        *_refused([(file, message) for state, file, message in files if state == "refused"]),
        *(notice for feed_rejects in rejects for notice in _rejected(feed_rejects)),
        *_other_checks(status),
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
    files = f" Not counted yet: {listed(map(short_name, waiting), _MOST_FILES)}." if waiting else ""
    yield Notice(
        f"The last run published nothing, so any figures here are from before it. {cause}{files}",
        "Correct the cause and run again.",
        link=("See the details", "Checks"),
        is_grave=True,
    )


def _held(status: Status) -> Iterator[Notice]:
    for question in status.questions[:_MOST_FILES]:
        answers = [(f"{o.meaning}: {o.outcome}".strip(": "), question.command(o.answer)) for o in question.options]
        text = f"{short_name(question.source_file)} is in no total until you say what it means."
        yield Notice(text, question.situation, answers, is_grave=True)
    if others := [short_name(question.source_file) for question in status.questions[_MOST_FILES:]]:
        text = f"Also waiting for an answer, and in no total: {listed(others)}."
        yield Notice(text, commands=[("To go through them", "pipeline decide")], is_grave=True)


def _refused(files: list[tuple[str, str]]) -> Iterator[Notice]:
    for file, message in files[:_MOST_FILES]:
        forget = [("Save it again once it is right. If it doesn't belong here", f"pipeline forget {shlex.quote(file)}")]
        yield Notice(f"{short_name(file)} could not be read, and is in no total.", message, forget, is_grave=True)
    if others := [short_name(file) for file, _ in files[_MOST_FILES:]]:
        text = f"Also unreadable, and in no total: {listed(others)}."
        yield Notice(text, commands=[("To see why", "pipeline status")], is_grave=True)


def _rejected(rejects: Rejects) -> Iterator[Notice]:
    link = ("See which, and why", "Rows to correct")
    if count := rejects.files.total():
        known = [
            amount(value, total.unit) if total.unit else f"{total.label.lower()} {amount(value)}"
            for total, value, _ in rejects.stakes
            if value
        ]
        unknown = {stake.total.label.lower(): stake.unknown_rows for stake in rejects.stakes if stake.unknown_rows}
        stake = f" At stake: {listed(known)}." if known else ""
        for label, rows in unknown.items():
            stake += f" The {label} is unknown{f' in {rows:,} of them' if rows < count else ''}."
        earlier = " Where one corrects an earlier row, that row still counts." if rejects.has_corrections else ""
        yield Notice(
            f"{counted(count, 'row is', 'rows are')} in no total, in {_files(rejects.files)}.{stake}",
            f"Correct {'it' if count == 1 else 'them'} and save the file again.{earlier}",
            link=link,
        )
    for label, files in rejects.lacking.items():
        rows_count = counted(files.total(), "row counts", "rows count")
        text = f"{rows_count} with no {label.lower()}, which could not be read, in {_files(files)}."
        yield Notice(text, "Correct the value and save the file again.", link=link)


def _files(counts: Counter[str]) -> str:
    if len(counts) == 1:
        return short_name(next(iter(counts)))
    names = [f"{short_name(file)} ({count:,})" for file, count in counts.items()]
    more = [counted(len(names) - _MOST_FILES, "earlier file")] if len(names) > _MOST_FILES else []
    return listed([*names[:_MOST_FILES], *more])


def _other_checks(status: Status) -> Iterator[Notice]:
    link = ("See the details", "Checks")
    for result in (result for result in status.failing_checks if result.name not in TOLD_IN_NOTICES):
        if result.name == "nothing_passed_over":
            more = f" There are {result.count - 1:,} more like it." if result.count > 1 else ""
            yield Notice("Not every file or sheet was read.", result.messages[0] + more, link=link)
        elif result.level is Level.ERROR:
            text = "Some stored records no longer match their files, so these figures may be wrong."
            yield Notice(text, link=link, is_grave=True)


def _late(warehouse: Warehouse, context: BusinessContext, status: Status) -> Iterator[Notice]:
    """Sources that have stopped, lag behind the others, or skipped a day."""
    latest = {}
    for feed in (feed for feed in context.business.feeds if feed.arrives != "irregularly"):
        partitions = read_partitions(warehouse, f"stg_{feed.suffix}")
        counts = {part.first_day: part.rows for part in partitions if part.rows and part.first_day != UNDATED}
        latest[feed.suffix] = (feed, latest_day(counts))
    newest = max((day for feed, day in latest.values() if day and feed.arrives == "daily"), default=None)
    messages = {(result.table, result.name): " ".join(result.messages) for result in status.failing_checks}
    advice = "Check that its files still arrive."
    for suffix, (feed, day) in latest.items():
        is_behind = feed.arrives == "daily" and newest and (not day or day < newest)
        if is_behind or (f"stg_{suffix}", WATERMARK_ADVANCES.name) in messages:
            since = f"has nothing after {Period.ending(day)}" if day else "has no records at all"
            yield Notice(f"{feed.folder} is late: it {since}.", advice)
        named = re.findall(r"\d{4}-\d\d-\d\d", messages.get((f"stg_{suffix}", NO_MISSING_DAY.name), ""))
        if missing := [gap for gap in map(date.fromisoformat, named) if day and gap < day]:
            text = f"{feed.folder} has no records for {listed(_runs(missing), _MOST_FILES)}."
            yield Notice(text, "If there was work then, add the files.")


def _runs(days: list[date]) -> list[Period]:
    """Days in a row as one period, the latest first."""
    runs: list[Period] = []
    for day in sorted(days, reverse=True):
        if runs and (runs[-1].first - day).days == 1:
            runs[-1] = Period(day, runs[-1].last)
        else:
            runs.append(Period(day, day))
    return runs
