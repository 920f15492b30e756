"""`pipeline run`: find what is stale, build it in a Dagster run, and sum up."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass

from pipeline_assets.cli.diff import print_changes
from pipeline_assets.cli.status_display import print_accounts, print_failing_checks, print_questions
from pipeline_assets.cli.terminal import complain, mention, say, showing_progress, warn
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.error_messages import explained
from pipeline_assets.engine.liveness import alive
from pipeline_assets.engine.outcomes import Outcome
from pipeline_assets.engine.pending import Pending, pending_work
from pipeline_assets.engine.plan import has_data, note_touched_files
from pipeline_assets.engine.project import Project
from pipeline_assets.errors import PipelineError, UsageError
from pipeline_assets.ingest.discovery import FeedFolder, stray_tables
from pipeline_assets.metrics.compiler import metric_names, mistakes_in_metrics
from pipeline_assets.orchestration.worker import Worker
from pipeline_assets.quality.status import Status, status_of
from pipeline_assets.service.alerts import alert
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.snapshots import published_state
from pipeline_assets.wording import counted, listed

_MOST_WARNINGS = 10


@dataclass(frozen=True)
class RunOptions:
    businesses: list[str]
    with_reports: bool
    rebuild: bool
    select: list[str]


class RunSession:
    """One business's failure doesn't stop the others. With no worker, it is a dry run."""

    def __init__(self, project: Project, worker: Worker | None, options: RunOptions) -> None:
        self.project, self.worker, self.options = project, worker, options
        self.exit_status = 0

    def run(self) -> int:
        """Returns the exit status."""
        contexts = self.project.contexts(self.options.businesses)
        active = [context for context in contexts if has_data(context)]
        for context in contexts:
            if context not in active and (self.options.businesses or not active):
                folders = listed((f"{feed.folder}/" for feed in context.business.feeds), last="or")
                say(f"{context.name}: skipped, with no files in {context.materials}, under {folders}.")
        stale: list[Pending] = []
        with ExitStack() as living:
            for context in active:
                with self._reporting_failure(context):
                    for pending in self._plan(context):
                        # The worker starts before Dagster's run does, so the run's note must too.
                        living.enter_context(alive(context.home, pending.run_id))
                        pending.begin()
                        stale.append(pending)
            if stale and self.worker:
                self._build(stale, self.worker)
        for stray in stray_tables(self.project.home.materials, list(self.project.folders)):
            businesses = listed(self.project.folders, last="or")
            warn(f"{stray} is not loaded: it belongs in materials/<business>/<feed>/, for {businesses}.")
        return self.exit_status

    def _plan(self, context: BusinessContext) -> list[Pending]:
        """The work for the worker, if any. A dry run, or a business with nothing new, is dealt with here."""
        options = self.options
        with published_state(context, mention) as warehouse:
            pending = pending_work(warehouse, context, options.with_reports, options.rebuild, options.select)
            if not pending.request.steps:
                status = status_of(warehouse, context, in_full=False)
                mistake = _mistake_in_metrics(warehouse, pending)
                has_touched_files = any(
                    FeedFolder(warehouse, context, feed).unseen() for feed in context.business.feeds
                )
        if pending.request.steps and self.worker:
            return [pending]
        if pending.request.steps:
            self._dry_run(pending)
            return []
        if has_touched_files and self.worker and not options.select:
            note_touched_files(context, mention)
        self._sum_up(status, "nothing new")
        self._report_failures(mistake)
        problems: dict[str, list[str]] = {"run": []}
        for result in status.failing_checks:
            problems.setdefault(result.table, []).extend(result.messages)
        alert(context, problems, mention)  # An alert that could not be sent is tried again.
        return []

    def _dry_run(self, pending: Pending) -> None:
        from pipeline_assets.service.compare import dry_run

        with showing_progress() as progress:
            tried = dry_run(pending.context, pending.request, mention, progress)
        self._sum_up(tried.status, "a dry run, which publishes nothing")
        self._report_failures(tried.failures)
        if tried.changes:
            print_changes(tried.changes)

    def _build(self, stale: list[Pending], worker: Worker) -> None:
        with showing_progress() as progress:
            worker.start({pending.context.name: pending.request for pending in stale}, mention, progress)
            from pipeline_assets.orchestration.recording import Recorder  # Dagster loads while the worker works.

            for pending in stale:
                for name in pending.request.steps:
                    pending.graph[name].warm_up()
                with suppress(PipelineError):  # A mistake is reported once the tables are built.
                    metric_names(pending.context)
            with closing(Recorder(self.project.home)) as recorder:
                for pending in stale:
                    with self._reporting_failure(pending.context):
                        self._sum_up_build(pending, recorder.run(pending, worker))

    def _sum_up_build(self, pending: Pending, outcomes: list[Outcome]) -> None:
        context = pending.context
        with published_state(context, mention) as warehouse:
            status = status_of(warehouse, context, in_full=False)
            has_failed = any(outcome.failure for outcome in outcomes)
            mistake = [] if has_failed else _mistake_in_metrics(warehouse, pending)
        built = [outcome.name for outcome in outcomes if not outcome.failure]
        tables = counted(len(set(built) - {"report"}), "table")
        self._sum_up(
            status, f"{tables} brought up to date" if built else "nothing was published; the last good tables stay"
        )
        for note in (note for outcome in outcomes for note in outcome.notes):
            warn(note)
        self._report_failures([*outcomes, *mistake])
        if "report" in built:
            say(f"Report: {context.home.report(context.name)}")

    def _report_failures(self, outcomes: list[Outcome]) -> None:
        for outcome in (outcome for outcome in outcomes if outcome.failure):
            complain(outcome.failure)
            self.exit_status = max(self.exit_status, outcome.exit_status)

    def _sum_up(self, status: Status, headline: str) -> None:
        say(f"\n{status.business}: {headline}", "bold")
        print_accounts(status)
        print_failing_checks(status, _MOST_WARNINGS)
        print_questions(status.questions)
        self.exit_status = max(self.exit_status, status.has_errors)

    @contextmanager
    def _reporting_failure(self, context: BusinessContext) -> Iterator[None]:
        try:
            with explained():
                yield
        except PipelineError as error:
            complain(f"{context.name}: {error}")
            self.exit_status = max(self.exit_status, error.exit_status)
            alert(context, {"run": [str(error)]}, mention)


def _mistake_in_metrics(warehouse: Warehouse, pending: Pending) -> list[Outcome]:
    mistakes = mistakes_in_metrics(warehouse, pending.context, pending.graph)
    return [Outcome("metrics", mistake, UsageError.exit_status) for mistake in mistakes]
