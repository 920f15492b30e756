"""A business's status, laid out for the terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pipeline_assets.cli.display.terminal import complain, print_records, say, warn
from pipeline_assets.decisions.questions import ACCEPT, FLIP, Question
from pipeline_assets.formatting import as_text
from pipeline_assets.quality.status import Status
from pipeline_assets.storage.check_results import MOST_REASONS, Level
from pipeline_assets.storage.ledger import NO_CLAIMS, Proof
from pipeline_assets.wording import counted, forget_command, listed

if TYPE_CHECKING:
    from pipeline_assets.fetch.fetcher import Fetched
    from pipeline_assets.fetch.health import SourceStatus

_MOST_FILES = 10


def print_accounts(status: Status) -> None:
    print_records(
        [
            {
                "feed": feed.folder,
                "files": feed.file_counts.get("loaded", 0),
                "proved": feed.proofs.get(Proof.PROVED, 0),
                "read": feed.rows.read,
                "staged": feed.rows.staged,
                "rejected": feed.rows.rejected,
                "replaced": feed.rows.replaced,
                "watermark": feed.watermark,
            }
            for feed in status.feeds
        ]
    )


def print_failures(status: Status) -> None:
    if status.failures:
        moment = max(failure.failed_at for failure in status.failures)
        say(f"The run of {moment:%Y-%m-%d %H:%M} UTC published nothing, so these are the last good tables.", "bold red")
    for failure in status.failures:
        complain(failure.message, for_errors=False)


def print_questions(questions: Sequence[Question], status: Status | None = None) -> None:
    for question in questions:
        say()
        say(question.text, label="Question: ", label_style="bold magenta")
        if status:
            say(status.meanwhile(question.source_file), "dim")
    if any(set(question.answers) - {ACCEPT, FLIP} for question in questions):
        say("Add --always to a command to settle later files that are named alike too.", "dim")
    for last in [question for question in questions if question.kind != "encoding"][-1:]:  # That file is not stored.
        command = forget_command(last.source_file, last.version)
        say(f"Deleting a file leaves its question open. To take one back: {command}", "dim")


def print_failing_checks(status: Status, most: int, with_examples: bool = False) -> None:
    for result in (result for result in status.failing_checks if result.name != "no_open_questions"):
        shown = result.messages[:most] if result.level is Level.WARNING else result.messages
        # The failure of its table gives the first few.
        for message in shown[MOST_REASONS * result.has_held_back :]:
            if result.level is Level.WARNING:
                warn(message)
            else:
                complain(message, for_errors=False)
        if result.count > len(shown):
            say(
                f"  And {result.count - len(shown):,} more from {result.name}; `pipeline status --json` lists more.",
                "dim",
            )
        if (
            (with_examples or result.level is not Level.WARNING)
            and result.examples
            and "message" not in result.examples[0]
        ):
            for example in result.examples:
                say("  " + ", ".join(f"{name}: {as_text(value)}" for name, value in example.items()), "dim")


def print_files(status: Status) -> None:
    """Files by the handful, and then only what is worth knowing about them."""
    for feed in (feed for feed in status.feeds if feed.files or feed.waiting):
        loaded = [file for file in feed.files if file["status"] == "loaded"]
        counts = listed(f"{count:,} {state}" for state, count in sorted(feed.file_counts.items()))
        say(f"{feed.folder}: {counts or 'none loaded'}", "bold")
        if feed.waiting:
            say(f"  Waiting for the next run: {listed(feed.waiting, 5)}", "yellow")
        for file in loaded[-_MOST_FILES:]:
            version = f" (version {file['version']})" if file["version"] > 1 else ""
            say(f"  {file['source_file']}{version}: {counted(file['rows_read'], 'record')}, {file['proof']}")
            if file["proof_detail"] != NO_CLAIMS:
                say(f"    {file['proof_detail']}", "dim")
        if len(loaded) > _MOST_FILES:
            say(f"  And {len(loaded) - _MOST_FILES:,} more, in raw_files.", "dim")
        remarks: dict[str, list[str]] = defaultdict(list)
        for file in feed.files:
            for remark in _remarks_on(file):
                remarks[remark].append(file["source_file"].rpartition("/")[2])
        for remark, names in remarks.items():
            say(f"  {remark}: {'every file' if len(names) == len(feed.files) > 3 else listed(dict.fromkeys(names), 5)}")


def _remarks_on(file: dict[str, Any]) -> Iterator[str]:
    yield from (f'Read with {setting} = "{file[setting]}"' for setting in ("date_order", "decimal") if file[setting])
    if file["unknown_columns"]:
        yield f"Unknown columns ({', '.join(file['unknown_columns'])})"
    if file["status"] not in ("loaded", "discarded"):
        yield file["status"].capitalize()


def print_fetched(fetched: "Sequence[Fetched]") -> None:
    for one in fetched:
        source = one.source
        if one.files:
            names = listed(dict.fromkeys(file.removeprefix(f"{source.folder}/") for file in one.files), 5)
            say(f"{source.address}: {counted(len(one.files), 'new file')} in materials/{source.folder}/: {names}")
        elif not source.failure:
            say(f"{source.address}: nothing new")
        _print_passed_over(one.passed_over, len(one.passed_over))
        for name in one.unfinished:
            warn(f"{name} is still being written at {source.address}, and waits for the next fetch.")


def print_sources(sources: "Sequence[SourceStatus]") -> None:
    for source in sources:
        fetched = f"last fetched {source.fetched_at:%Y-%m-%d %H:%M} UTC" if source.fetched_at else "never fetched"
        delivered = f", last new file {source.delivered_at:%Y-%m-%d %H:%M} UTC" if source.delivered_at else ""
        say(f"{source.feed}, from {source.address}: {fetched}{delivered}", "bold")
        _print_passed_over(source.passed_over, source.passed_over_count, most=len(source.passed_over))
    print_source_problems(sources)


def print_source_problems(sources: "Sequence[SourceStatus]", is_past: bool = False) -> None:
    """A failure that `is_past` is not this command's own."""
    for source in sources:
        if source.failure and is_past:
            warn(f"At the last fetch, {source.failure}")
        elif source.failure:
            complain(source.failure, for_errors=False)
        for warning in source.warnings:
            warn(warning)


def _print_passed_over(texts: Sequence[str], count: int, most: int = _MOST_FILES) -> None:
    for text in (shown := texts[-most:]):
        say(f"  Passed over: {text}", "dim")
    if count > len(shown):
        say(f"  And {count - len(shown):,} before those.", "dim")
