"""The Dagster runs of a `pipeline run`: the same job that the sensor starts, run in this process."""

import json
from functools import partial
from typing import Any

import dagster as dg

from pipeline_assets.engine.outcomes import Outcome
from pipeline_assets.engine.pending import Pending
from pipeline_assets.errors import PipelineError
from pipeline_assets.home import Home
from pipeline_assets.orchestration.assets import business_assets, refresh_job, run_config
from pipeline_assets.orchestration.builder import WorkerBuilder
from pipeline_assets.orchestration.crashes import fail_dead_runs, has_crashed
from pipeline_assets.orchestration.instance import open_instance
from pipeline_assets.orchestration.resource import warehouse_resources
from pipeline_assets.orchestration.server import CODE_LOCATION
from pipeline_assets.orchestration.specs import asset_key, asset_specs
from pipeline_assets.orchestration.sqlite_reuse import reusing_connections
from pipeline_assets.orchestration.worker import Worker


class Recorder:
    def __init__(self, home: Home) -> None:
        self.instance = instance = open_instance(home.dagster)
        fail_dead_runs(instance, home)
        # `execute_in_process` has no way to say where a job comes from, and the UI can't re-execute a run without.
        instance.create_run_for_job = partial(_create_run, instance.create_run_for_job)  # type: ignore[method-assign]

    def close(self) -> None:
        self.instance.dispose()

    def run(self, pending: Pending, worker: Worker) -> list[Outcome]:
        """What kept the build from giving its outcomes is raised, as it would be without Dagster."""
        builder = WorkerBuilder(worker)
        business, graph = pending.context, pending.graph
        # The UI takes schemas and partitions from its own definitions, so these go without.
        assets = business_assets(business, graph, asset_specs(business, graph, {}, None), builder)
        job = refresh_job(business, graph)
        definitions = dg.Definitions([assets], jobs=[job], resources=warehouse_resources(business))
        with reusing_connections(pending.run_id):
            result = definitions.resolve_job_def(job.name).execute_in_process(
                run_config(business, "CRITICAL", pending.request.rebuild),
                self.instance,
                asset_selection=[asset_key(business, name) for name in pending.request.steps],
                run_id=pending.run_id,
                raise_on_error=False,
            )
        if error := builder.error:
            raise KeyboardInterrupt if isinstance(error, dg.DagsterExecutionInterruptedError) else error
        if not result.success and (not builder.outcomes or has_crashed(self.instance, result.dagster_run, business)):
            causes = [event.step_failure_data.error_display_string for event in result.get_step_failure_events()]
            raise PipelineError(f"Dagster's run {pending.run_id} did not finish. {''.join(causes)}")
        return builder.outcomes


def _create_run(create: Any, job_def: dg.JobDefinition, **details: Any) -> dg.DagsterRun:
    """The origin has no public class. It is given in the form in which Dagster stores it, and must go on reading it."""
    location = {"__class__": "RegisteredRepositoryLocationOrigin", "location_name": CODE_LOCATION}
    repository = {
        "__class__": "ExternalRepositoryOrigin",
        "repository_location_origin": location,
        "repository_name": "__repository__",
    }
    job = {
        "__class__": "ExternalPipelineOrigin",
        "external_repository_origin": repository,
        "pipeline_name": job_def.name,
    }
    run: dg.DagsterRun = create(job_def, **details, remote_job_origin=dg.deserialize_value(json.dumps(job)))
    return run
