"""What starts a business's runs by itself: a daily schedule, and sensors for files and sources. All start on."""

import json
import time
from dataclasses import dataclass
from typing import Any

import dagster as dg

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.error_messages import explained
from pipeline_assets.engine.plan import has_data
from pipeline_assets.engine.project import Project
from pipeline_assets.errors import PipelineError
from pipeline_assets.orchestration.assets import UNATTENDED_TAG, all_keys
from pipeline_assets.orchestration.hosting.crashes import LAUNCHED, fail_dead_runs, has_crashed
from pipeline_assets.orchestration.sources.specs import minutes_between_fetches, source_key
from pipeline_assets.orchestration.specs import asset_key
from pipeline_assets.orchestration.unreported import Partitions, backlogs
from pipeline_assets.progress import no_op
from pipeline_assets.service.alerts import alert
from pipeline_assets.service.unattended import Attempts, find_work
from pipeline_assets.storage.locking import WarehouseBusy, is_being_built
from pipeline_assets.storage.snapshots import published_state

SENSOR_SECONDS = 10
_ALERT_RETRY_SECONDS = 600
_UNDER_WAY = [dg.DagsterRunStatus.QUEUED, *LAUNCHED]
_NOTHING_STALE = dg.SkipReason("Nothing is stale.")
_RESTING = "up-to-date"
_QUIET = {"loggers": {"console": {"config": {"log_level": "WARNING"}}}}
"""For what is printed. Dagster's own log keeps everything."""


@dataclass(frozen=True)
class _Work:
    request: dg.RunRequest
    inputs: str


def daily_schedule(business: BusinessContext, job: Any, known: Partitions) -> dg.ScheduleDefinition:
    settings = business.settings

    @dg.schedule(
        name=f"{business.name}_daily",
        job=job,
        cron_schedule=f"0 {settings.schedule_hour} * * *",
        execution_timezone=settings.schedule_timezone or settings.timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description="Fetches any sources, and builds whatever is stale, whichever days it is for.",
    )
    def schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        fail_dead_runs(context.instance, business.home)
        if business.sources:  # What is stale shows only after the fetch.
            return _unattended(all_keys(business, known))
        work = _find_work(context.instance, business, known, can_wait=False)
        return work.request if isinstance(work, _Work) else work

    return schedule


def file_sensor(business: BusinessContext, job: Any, known: Partitions) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{business.name}_files",
        job=job,
        minimum_interval_seconds=SENSOR_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=f"Starts a run when a file arrives or changes in materials/{business.name}/, or a setting does, "
        "and reports the runs that Dagster did not start.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Its cursor counts the attempts with the same inputs. A run key would also match runs that succeeded."""
        instance = context.instance
        fail_dead_runs(instance, business.home)
        if instance.get_run_records(dg.RunsFilter(job_name=job.name, statuses=_UNDER_WAY), limit=1):
            return dg.SkipReason("A run is under way.")
        work = _find_work(context.instance, business, known, can_wait=True)
        if not isinstance(work, _Work):
            if work is _NOTHING_STALE and context.cursor not in (None, _RESTING):
                context.update_cursor(_RESTING)
            return work
        inputs, _, count = (context.cursor or "").partition(" ")
        attempts = int(count) if inputs == work.inputs else 0
        if attempts and (seconds := _seconds_to_wait(instance, business, job.name, attempts)) > 0:
            return dg.SkipReason(
                f"Nothing has changed since the last attempt. The next is in {seconds / 60:.0f} minutes."
            )
        context.update_cursor(f"{work.inputs} {attempts + 1}")
        return work.request

    return sensor


def source_sensor(business: BusinessContext, job: Any) -> dg.SensorDefinition:
    seconds = {source.path: 60 * minutes_between_fetches(business, source) for source in business.sources}

    @dg.sensor(
        name=f"{business.name}_sources",
        job=job,
        minimum_interval_seconds=SENSOR_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Fetches each source every fetch_minutes.",
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Its cursor has when each source was last asked for."""
        fail_dead_runs(context.instance, business.home)
        if context.instance.get_run_records(dg.RunsFilter(job_name=job.name, statuses=_UNDER_WAY), limit=1):
            return dg.SkipReason("A fetch is under way.")
        asked, now = json.loads(context.cursor or "{}"), time.time()
        # A clock that was set back makes a source due too.
        due = [s for s in business.sources if not 0 <= now - asked.get(s.path, 0) < seconds[s.path]]
        if not due:
            return dg.SkipReason("No source is due.")
        context.update_cursor(json.dumps({s.path: now if s in due else asked[s.path] for s in business.sources}))
        return dg.RunRequest(run_config=_QUIET, asset_selection=[source_key(business, source) for source in due])

    return sensor


def _seconds_to_wait(instance: dg.DagsterInstance, business: BusinessContext, job_name: str, attempts: int) -> float:
    for record in instance.get_run_records(dg.RunsFilter(job_name=job_name), limit=1):
        run, ended_at = record.dagster_run, record.end_time or record.update_timestamp.timestamp()
        if UNATTENDED_TAG in run.tags:  # Somebody's own run is news.
            said_why = run.is_failure and not has_crashed(instance, run, business)
            return Attempts(attempts, ended_at, said_why).seconds_to_wait(business)
    return 0


def _find_work(
    instance: dg.DagsterInstance, loaded: BusinessContext, known: Partitions, can_wait: bool
) -> _Work | dg.SkipReason:
    """A sensor `can_wait` for its next tick."""
    business = loaded
    try:
        with explained():
            business = Project(loaded.home).context(loaded.name)
            if not has_data(business):
                return dg.SkipReason("There are no files.")
            if can_wait and is_being_built(business):
                return dg.SkipReason("A run is under way.")
            with published_state(business, no_op, wait_seconds=0 if can_wait else 20) as warehouse:
                work = find_work(warehouse, business, known, can_wait)
                owed = backlogs(instance, warehouse, business, known)
    except WarehouseBusy as busy:
        return dg.SkipReason(str(busy))
    except PipelineError as error:
        alert(business, {"automation": [str(error)]}, no_op, _ALERT_RETRY_SECONDS)
        raise dg.Failure(str(error)) from None
    alert(business, {"automation": []}, no_op)
    if not (steps := {*work.stale, *(name for name, backlog in owed.items() if backlog.is_news or backlog.is_red)}):
        return _NOTHING_STALE
    if work.waits_for:
        return dg.SkipReason(f"Waiting for {work.waits_for}, which may still be being copied.")
    return _Work(_unattended([asset_key(business, name) for name in known if name in steps]), work.inputs)


def _unattended(selection: list[dg.AssetKey]) -> dg.RunRequest:
    return dg.RunRequest(run_config=_QUIET, asset_selection=selection, tags={UNATTENDED_TAG: "true"})
