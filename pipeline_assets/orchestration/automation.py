"""What starts runs by itself: a daily schedule and a file sensor for each business. Both are on by default."""

import time
from collections.abc import Collection
from typing import Any

import dagster as dg

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import PipelineError
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import Home
from pipeline_assets.ingest.answers import read_answers
from pipeline_assets.ingest.discovery import FeedFolder, SourceFile, discover_files
from pipeline_assets.orchestration.assets import UNATTENDED_TAG, logging_at
from pipeline_assets.orchestration.specs import asset_key
from pipeline_assets.progress import no_op
from pipeline_assets.runner.alerts import alert
from pipeline_assets.runner.graph import graph_of
from pipeline_assets.runner.plan import has_data, stale_steps
from pipeline_assets.runner.project import Project
from pipeline_assets.storage.locking import WarehouseBusy, is_being_built
from pipeline_assets.storage.snapshots import published_state

SENSOR_SECONDS = 10
_STARTING_SECONDS = 300
_UNDER_WAY = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]


def daily_schedule(business: BusinessContext, job: Any, known: Collection[str]) -> dg.ScheduleDefinition:
    settings = business.settings

    @dg.schedule(
        name=f"{business.name}_daily",
        job=job,
        cron_schedule=f"0 {settings.schedule_hour} * * *",
        execution_timezone=settings.schedule_timezone or settings.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Builds whatever is stale, whichever days it is for.",
    )
    def schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        return _decide(business, known, waits_for_files=False)

    return schedule


def file_sensor(business: BusinessContext, job: Any, known: Collection[str]) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{business.name}_files",
        job=job,
        minimum_interval_seconds=SENSOR_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=f"Starts a run when a file arrives or changes in materials/{business.name}/, or a setting does.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        # A killed run can stay marked as started for ever, so only a recent one counts.
        runs = context.instance.get_run_records(dg.RunsFilter(job_name=job.name, statuses=_UNDER_WAY), limit=1)
        if runs and time.time() - runs[0].create_timestamp.timestamp() < _STARTING_SECONDS:
            return dg.SkipReason("A run is under way.")
        return _decide(business, known, waits_for_files=True)

    return sensor


def crash_sensor(home: Home) -> dg.SensorDefinition:
    @dg.run_failure_sensor(
        name="crashed_runs",
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Alerts the owner to a run that died before it could do so itself.",
    )
    def sensor(context: dg.RunFailureSensorContext) -> None:
        run, project = context.dagster_run, Project(home)
        errors = [event.step_failure_data.error for event in context.get_step_failure_events()]
        if any(error and error.cls_name == "Failure" for error in errors):
            return
        touched = {key.path[0] for key in run.asset_selection or ()} or {run.job_name.removeprefix("refresh_")}
        for name in touched & project.folders.keys():
            message = f"Run {run.run_id[:8]} stopped unexpectedly. The next run completes its work."
            alert(project.context(name), {"crash": [message]}, context.log.warning)

    return sensor


def _decide(loaded: BusinessContext, known: Collection[str], waits_for_files: bool) -> dg.RunRequest | dg.SkipReason:
    """`known` are the steps that the loaded definitions have."""
    business = loaded
    try:
        business = Project(loaded.home).context(loaded.name)
        if not has_data(business):
            return dg.SkipReason("There are no files.")
        if is_being_built(business):
            return dg.SkipReason("A run is under way.")
        graph = graph_of(business)
        files = [arrival for feed in business.business.feeds for arrival in discover_files(business, feed)]
        young = [file for file in files if file.age_seconds < business.running.quiet_seconds]
        with published_state(business, no_op, wait_seconds=0 if waits_for_files else 20) as warehouse:
            stale = stale_steps(warehouse, business, graph)
            unread = [
                file for feed in business.business.feeds for file in FeedFolder(warehouse, business, feed).unseen()
            ]
    except WarehouseBusy as busy:
        return dg.SkipReason(str(busy))
    except PipelineError as error:
        alert(business, {"automation": [str(error)]}, no_op)
        raise dg.Failure(str(error)) from None
    alert(business, {"automation": []}, no_op)

    if not (selected := [name for name in stale if name in known]):
        return dg.SkipReason("Nothing is stale.")
    if young and not _any_is_overdue(unread, young, business, waits_for_files):
        return dg.SkipReason(f"Waiting for {young[0].source_file}, which may still be being copied.")
    # The sensor tries the same work again only after an hour, so a failing check doesn't start a run on every tick.
    situation = [(file.source_file, file.signature) for file in files], [graph[name].definition for name in selected]
    attempt = (
        fingerprint(situation, read_answers(business.home), len(young), int(time.time() // 3600))
        if waits_for_files
        else None
    )
    return dg.RunRequest(
        attempt,
        logging_at("WARNING"),
        asset_selection=[asset_key(business, n) for n in selected],
        tags={UNATTENDED_TAG: "true"},
    )


def _any_is_overdue(
    unread: list[SourceFile], young: list[SourceFile], business: BusinessContext, waits_for_files: bool
) -> bool:
    """Files that arrive together are loaded together, but one that never stops growing holds up no other."""
    patience = business.running.quiet_seconds * (3 if waits_for_files else 1)
    return any(file.age_seconds >= patience for file in unread) or not any(file in unread for file in young)
