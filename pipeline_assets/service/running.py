"""A run from its plan to its verdict: what is built, whether it is red or green, and who is told."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline_assets.decisions.questions import Question
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.error_messages import explained
from pipeline_assets.engine.graph import graph_of, upstream_of
from pipeline_assets.engine.outcomes import Outcome, Request, Result
from pipeline_assets.engine.plan import has_data, has_touched_files, note_touched_files, steps_to_build
from pipeline_assets.errors import PipelineError, UsageError
from pipeline_assets.metrics.compiler import mistakes_in_metrics
from pipeline_assets.progress import Logger, Progress
from pipeline_assets.quality.status import Status, status_of
from pipeline_assets.service.alerts import alert
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.history import Restatement
from pipeline_assets.storage.snapshots import empty_warehouse, published_state

if TYPE_CHECKING:
    from pipeline_assets.fetch.fetcher import Fetched
    from pipeline_assets.history.diff import Changes


class RunKind(Enum):
    NO_FILES = auto()
    NOTHING_NEW = auto()
    DRY_RUN = auto()
    PUBLISHED = auto()
    FAILED = auto()


@dataclass(frozen=True)
class RunResult:
    kind: RunKind
    status: Status
    """As the run left it. After a dry run, as it would have."""
    built: list[Outcome] = field(default_factory=list)
    failures: list[Outcome] = field(default_factory=list)
    """The tables that could not be built, and any mistake in `metrics.yml`."""
    moved: list[Restatement] = field(default_factory=list)
    """The figures that were published before, and have another value now."""
    changes: "Changes | None" = None
    """What a dry run would change."""
    report: Path | None = None
    """The owner's page, if this run wrote it."""
    fetched: "list[Fetched]" = field(default_factory=list)
    """What each source gave, if the run fetched."""

    @property
    def published(self) -> bool:
        return self.kind is RunKind.PUBLISHED

    @property
    def questions(self) -> list[Question]:
        return self.status.questions

    @property
    def notes(self) -> list[str]:
        return [note for outcome in self.built for note in outcome.notes]

    @property
    def exit_status(self) -> int:
        """0 if the tables are up to date and nothing needs attention."""
        needs_attention = self.status.has_errors or any(one.source.failure for one in self.fetched)
        return max([int(needs_attention), *(failure.exit_status for failure in self.failures)])

    def errors(self, tables: Collection[str]) -> list[str]:
        """All that makes a run of these tables red. A file that is refused or held is missing from each of them."""
        checks = (check for check in self.status.failing_checks if check.is_error and check.table in tables)
        failures = [failure.failure for failure in self.failures]
        return [
            *failures,
            *(text for check in checks for text in check.messages if not any(text in f for f in failures)),
        ]


@dataclass(frozen=True)
class RunOptions:
    reports: bool = True
    rebuild: bool = False
    select: Sequence[str] = ()
    dry_run: bool = False
    offline: bool = False
    unattended: bool = False


def fetch(context: BusinessContext, log: Logger, progress: Progress, select: Sequence[str] = ()) -> "list[Fetched]":
    """`select` narrows it to the sources that these tables need."""
    if not (sources := context.sources):
        return []
    from pipeline_assets.service.fetching import fetch_sources

    if select:
        graph = graph_of(context)
        feeds = (graph[name].feed for name in with_all_behind(context, graph.keys() & set(select)))
        needed = {context.path_of(feed) for feed in feeds if feed}
        sources = [source for source in sources if source.feed in needed]
    with alerting(context, log):
        return fetch_sources(context, sources, log, progress)


def fetch_and_run(
    context: BusinessContext, options: RunOptions, started_by: str, log: Logger, progress: Progress
) -> RunResult:
    """A dry run fetches nothing, since a sensor would publish what it had left in the folder."""
    fetched = [] if options.offline or options.dry_run else fetch(context, log, progress, options.select)
    return replace(run_stale(context, options, started_by, log, progress), fetched=fetched)


def run_stale(
    context: BusinessContext, options: RunOptions, started_by: str, log: Logger, progress: Progress
) -> RunResult:
    with alerting(context, log):
        if not has_data(context):
            with empty_warehouse() as warehouse:
                return RunResult(RunKind.NO_FILES, status_of(warehouse, context, in_full=False))
        with published_state(context, log) as warehouse:
            steps = steps_to_build(warehouse, context, options.reports, options.rebuild, options.select)
            result = None if steps else _summed_up(warehouse, context, Result([], []), log)
            is_touched = not (steps or options.dry_run or options.select) and has_touched_files(warehouse, context)
        if is_touched:
            note_touched_files(context, log)
        quiet_seconds = context.running.quiet_seconds * options.unattended
        request = Request(steps, quiet_seconds=quiet_seconds, rebuild=options.rebuild, started_by=started_by)
        return result or (_dry_run if options.dry_run else carry_out)(context, request, log, progress)


def carry_out(context: BusinessContext, request: Request, log: Logger, progress: Progress) -> RunResult:
    """A request for no steps builds nothing, and only gives the verdict on what is published."""
    from pipeline_assets.engine.build import build  # A run with nothing new needs none of it.

    result = build(context, request, log, progress) if request.steps else Result([], [])
    with published_state(context, log) as warehouse:
        return _summed_up(warehouse, context, result, log)


def with_all_behind(context: BusinessContext, tables: Collection[str]) -> set[str]:
    return {*tables, *upstream_of(graph_of(context), tables)}


@contextmanager
def alerting(context: BusinessContext, log: Logger) -> Iterator[None]:
    """Tells the owner of whatever stops a run before it has a verdict."""
    try:
        with explained():
            yield
    except PipelineError as error:
        alert(context, {"run": [str(error)]}, log)
        raise


def _summed_up(warehouse: Warehouse, context: BusinessContext, result: Result, log: Logger) -> RunResult:
    """Also sends the alerts that are new, or could not be sent before."""
    status, graph = status_of(warehouse, context, in_full=False), graph_of(context)
    tables = {name: step.table for name, step in graph.items()}
    mistakes = [] if result.failures else mistakes_in_metrics(warehouse, context, tables)
    failures = [*result.failures, *(Outcome("metrics", mistake, UsageError.exit_status) for mistake in mistakes)]
    problems: dict[str, list[str]] = {name: [] for name in graph}
    for check in (check for check in status.failing_checks if not check.has_held_back):
        problems.setdefault(check.table, []).extend(check.messages)
    alert(context, problems | {"run": [failure.failure for failure in result.failures]}, log)
    kind = RunKind.PUBLISHED if result.built else RunKind.FAILED if result.failures else RunKind.NOTHING_NEW
    report = context.home.report(context.name) if any(outcome.name == "report" for outcome in result.built) else None
    return RunResult(kind, status, result.built, failures, result.moved, report=report)


def _dry_run(context: BusinessContext, request: Request, log: Logger, progress: Progress) -> RunResult:
    from pipeline_assets.service.compare import dry_run

    status, failures, changes = dry_run(context, request, log, progress)
    return RunResult(RunKind.DRY_RUN, status, failures=failures, changes=changes)
