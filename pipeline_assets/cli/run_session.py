"""`pipeline run`: find what is stale, build it in a worker while Dagster records it, and sum up."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from pipeline_assets.cli.status_display import print_accounts, print_findings
from pipeline_assets.cli.terminal import complain, mention, say, showing_progress, warn
from pipeline_assets.declarations.context import Pipeline
from pipeline_assets.errors import PipelineError
from pipeline_assets.ingest.discovery import stray_tables
from pipeline_assets.quality.freshness import record_watermarks
from pipeline_assets.reporting.status import Status, status_of
from pipeline_assets.runner.alerts import alert
from pipeline_assets.runner.error_messages import explained
from pipeline_assets.runner.outcomes import Outcome
from pipeline_assets.runner.pending import Pending, pending_work
from pipeline_assets.runner.plan import has_data
from pipeline_assets.runner.project import Project
from pipeline_assets.runner.worker import Worker
from pipeline_assets.storage.snapshots import writing
from pipeline_assets.storage.table_state import mark_everything_stale
from pipeline_assets.wording import counted, listed

_MOST_WARNINGS = 10


class Run:
    """One business's failure doesn't stop the others."""

    def __init__(self, project: Project, worker: Worker, names: list[str], with_reports: bool, rebuild: bool) -> None:
        self.project, self.worker, self.names = project, worker, names
        self.with_reports, self.rebuild = with_reports, rebuild
        self.exit_status = 0

    def finish(self) -> int:
        pipelines = self.project.pipelines(self.names)
        active = [pipeline for pipeline in pipelines if has_data(pipeline)]
        for pipeline in pipelines:
            if pipeline not in active and (self.names or not active):
                folders = listed((f"{feed.folder}/" for feed in pipeline.business.feeds), last="or")
                say(f"{pipeline.name}: skipped, with no files in {pipeline.materials}, under {folders}.")
        stale: list[Pending] = []
        for pipeline in active:
            with self._reporting_failure(pipeline):
                stale += self._plan(pipeline)
        if stale:
            self._build(stale)
        for stray in stray_tables(self.project.home.materials, list(self.project.folders)):
            businesses = listed(self.project.folders, last="or")
            warn(f"{stray} is not loaded: it belongs in materials/<business>/<feed>/, for {businesses}.")
        return self.exit_status

    def _plan(self, pipeline: Pipeline) -> list[Pending]:
        with writing(pipeline, mention) as warehouse:
            if self.rebuild:
                mark_everything_stale(warehouse)
            pending = pending_work(warehouse, pipeline, self.with_reports)
            if pending.request.steps:
                pending.begin()
                return [pending]
            record_watermarks(warehouse)
            status = status_of(warehouse, pipeline, with_files=False)
        self._sum_up(status, "nothing new")
        problems: dict[str, list[str]] = {"run": []}
        for finding in status.failing_checks:
            problems.setdefault(finding.table, []).extend(finding.messages)
        alert(pipeline, problems, mention)  # An alert that could not be sent is tried again.
        return []

    def _build(self, stale: list[Pending]) -> None:
        with showing_progress() as progress:
            self.worker.build({pending.pipeline.name: pending.request for pending in stale}, mention, progress)
            from pipeline_assets.orchestration.recording import Recorder  # Dagster loads while the worker works.

            for pending in stale:
                for name in pending.request.steps:
                    pending.graph[name].warm_up()
            with closing(Recorder(self.project.home)) as recorder:
                for pending in stale:
                    with self._reporting_failure(pending.pipeline):
                        outcomes = self.worker.outcomes(pending.pipeline.name)
                        self._sum_up_build(pending, recorder.follow(pending, outcomes))

    def _sum_up_build(self, pending: Pending, outcomes: list[Outcome]) -> None:
        pipeline = pending.pipeline
        with writing(pipeline, mention) as warehouse:
            status = status_of(warehouse, pipeline, with_files=False)
        built = [outcome.name for outcome in outcomes if not outcome.failure]
        self._sum_up(status, f"{counted(len(set(built) - {'report'}), 'table')} brought up to date")
        for outcome in outcomes:
            for note in outcome.notes:
                warn(note)
            if outcome.failure:
                complain(outcome.failure)
                self.exit_status = max(self.exit_status, outcome.exit_status)
        if "report" in built:
            say(f"Report: {pipeline.home.report(pipeline.name)}")

    def _sum_up(self, status: Status, headline: str) -> None:
        say(f"\n{status.business}: {headline}", "bold")
        print_accounts(status)
        print_findings(status, _MOST_WARNINGS)
        self.exit_status = max(self.exit_status, status.has_errors)

    @contextmanager
    def _reporting_failure(self, pipeline: Pipeline) -> Iterator[None]:
        try:
            with explained():
                yield
        except PipelineError as error:
            complain(f"{pipeline.name}: {error}")
            self.exit_status = max(self.exit_status, error.exit_status)
            alert(pipeline, {"run": [str(error)]}, mention)
