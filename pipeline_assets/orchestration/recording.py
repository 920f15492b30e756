"""The Dagster runs of a `pipeline run`."""

from collections.abc import Iterable, Iterator

import dagster as dg

from pipeline_assets.errors import PipelineError
from pipeline_assets.home import Home
from pipeline_assets.orchestration.assets import business_assets, logging_at, refresh_job
from pipeline_assets.orchestration.instance import open_instance
from pipeline_assets.runner.outcomes import Outcome
from pipeline_assets.runner.pending import Pending


class Recorder:
    def __init__(self, home: Home) -> None:
        self.instance = open_instance(home.dagster)

    def close(self) -> None:
        self.instance.dispose()

    def follow(self, pending: Pending, build: Iterable[Outcome]) -> list[Outcome]:
        """Runs the business's job over a build that is under way. What stopped the build is raised."""
        outcomes: list[Outcome] = []
        errors: list[BaseException] = []

        def watched() -> Iterator[Outcome]:
            try:
                for outcome in build:
                    outcomes.append(outcome)
                    yield outcome
            except BaseException as error:
                errors.append(error)
                raise

        self._close_abandoned_runs(pending)
        job = refresh_job(pending.context, pending.request.steps)
        definitions = dg.Definitions([business_assets(pending.context, pending.graph, {}, watched)], jobs=[job])
        result = definitions.resolve_job_def(job.name).execute_in_process(
            run_config=logging_at("CRITICAL"),
            instance=self.instance,
            run_id=pending.run_id,
            raise_on_error=False,
        )
        if errors:
            raise KeyboardInterrupt if isinstance(errors[0], dg.DagsterExecutionInterruptedError) else errors[0]
        if not result.success and not any(outcome.failure for outcome in outcomes):
            causes = [event.step_failure_data.error_display_string for event in result.get_step_failure_events()]
            raise PipelineError(f"Dagster's run {pending.run_id} did not finish. {''.join(causes)}")
        pending.finish()
        return outcomes

    def _close_abandoned_runs(self, pending: Pending) -> None:
        for run_id in pending.abandoned_runs:
            if (run := self.instance.get_run_by_id(run_id)) and not run.is_finished:
                self.instance.report_run_failed(run, "This run was killed. A later one completes its work.")
