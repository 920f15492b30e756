"""`pipeline run`: find what is stale, build it in a worker while Dagster records it, and sum up."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from pipeline_assets.cli.status_display import print_accounts, print_failing_checks
from pipeline_assets.cli.terminal import complain, mention, say, showing_progress, warn
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import PipelineError
from pipeline_assets.ingest.discovery import stray_tables
from pipeline_assets.reporting.status import Status, status_of
from pipeline_assets.runner.alerts import alert
from pipeline_assets.runner.error_messages import explained
from pipeline_assets.runner.outcomes import Outcome
from pipeline_assets.runner.pending import Pending, pending_work
from pipeline_assets.runner.plan import has_data
from pipeline_assets.runner.project import Project
from pipeline_assets.runner.worker import Worker
from pipeline_assets.storage.snapshots import open_for_writing
from pipeline_assets.storage.table_state import mark_everything_stale
from pipeline_assets.storage.watermarks import record_watermarks
from pipeline_assets.wording import counted, listed

_MOST_WARNINGS = 10


class Run:
    """One business's failure doesn't stop the others."""

    def __init__(self, project: Project, worker: Worker, names: list[str], with_reports: bool, rebuild: bool) -> None:
        self.project, self.worker, self.names = project, worker, names
        self.with_reports, self.rebuild = with_reports, rebuild
        self.exit_status = 0

    def finish(self) -> int:
        contexts = self.project.contexts(self.names)
        active = [context for context in contexts if has_data(context)]
        for context in contexts:
            if context not in active and (self.names or not active):
                folders = listed((f"{feed.folder}/" for feed in context.business.feeds), last="or")
                say(f"{context.name}: skipped, with no files in {context.materials}, under {folders}.")
        stale: list[Pending] = []
        for context in active:
            with self._reporting_failure(context):
                stale += self._plan(context)
        if stale:
            self._build(stale)
        for stray in stray_tables(self.project.home.materials, list(self.project.folders)):
            businesses = listed(self.project.folders, last="or")
            warn(f"{stray} is not loaded: it belongs in materials/<business>/<feed>/, for {businesses}.")
        return self.exit_status

    def _plan(self, context: BusinessContext) -> list[Pending]:
        with open_for_writing(context, mention) as warehouse:
            if self.rebuild:
                mark_everything_stale(warehouse)
            pending = pending_work(warehouse, context, self.with_reports)
            if pending.request.steps:
                pending.begin()
                return [pending]
            record_watermarks(warehouse)
            status = status_of(warehouse, context, with_files=False)
        self._sum_up(status, "nothing new")
        problems: dict[str, list[str]] = {"run": []}
        for result in status.failing_checks:
            problems.setdefault(result.table, []).extend(result.messages)
        alert(context, problems, mention)  # An alert that could not be sent is tried again.
        return []

    def _build(self, stale: list[Pending]) -> None:
        with showing_progress() as progress:
            self.worker.build({pending.context.name: pending.request for pending in stale}, mention, progress)
            from pipeline_assets.orchestration.recording import Recorder  # Dagster loads while the worker works.

            for pending in stale:
                for name in pending.request.steps:
                    pending.graph[name].warm_up()
            with closing(Recorder(self.project.home)) as recorder:
                for pending in stale:
                    with self._reporting_failure(pending.context):
                        outcomes = self.worker.outcomes(pending.context.name)
                        self._sum_up_build(pending, recorder.follow(pending, outcomes))

    def _sum_up_build(self, pending: Pending, outcomes: list[Outcome]) -> None:
        context = pending.context
        with open_for_writing(context, mention) as warehouse:
            status = status_of(warehouse, context, with_files=False)
        built = [outcome.name for outcome in outcomes if not outcome.failure]
        self._sum_up(status, f"{counted(len(set(built) - {'report'}), 'table')} brought up to date")
        for outcome in outcomes:
            for note in outcome.notes:
                warn(note)
            if outcome.failure:
                complain(outcome.failure)
                self.exit_status = max(self.exit_status, outcome.exit_status)
        if "report" in built:
            say(f"Report: {context.home.report(context.name)}")

    def _sum_up(self, status: Status, headline: str) -> None:
        say(f"\n{status.business}: {headline}", "bold")
        print_accounts(status)
        print_failing_checks(status, _MOST_WARNINGS)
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
