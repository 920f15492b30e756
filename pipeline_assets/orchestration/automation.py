"""What starts runs by itself: a daily schedule and a file sensor for each business. Both are on by default."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import dagster as dg

from pipeline_assets.decisions.answers import read_answers
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.error_messages import explained
from pipeline_assets.engine.graph import graph_of
from pipeline_assets.engine.pending import pending_work
from pipeline_assets.engine.plan import has_data
from pipeline_assets.engine.project import Project
from pipeline_assets.errors import PipelineError
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.ingest.discovery import FeedFolder, SourceFile
from pipeline_assets.orchestration.assets import UNATTENDED_TAG, run_config
from pipeline_assets.orchestration.crashes import LAUNCHED, fail_dead_runs, has_crashed
from pipeline_assets.orchestration.inspection.outline import code_fingerprint
from pipeline_assets.orchestration.specs import asset_key
from pipeline_assets.progress import no_op
from pipeline_assets.service.alerts import alert
from pipeline_assets.storage.locking import WarehouseBusy, is_being_built
from pipeline_assets.storage.snapshots import published_state

SENSOR_SECONDS = 10
RETRY_SECONDS = 3600
_QUICK_ATTEMPTS = 3
_ALERT_RETRY_SECONDS = 600
_UNDER_WAY = [dg.DagsterRunStatus.QUEUED, *LAUNCHED]
_NOTHING_STALE = dg.SkipReason("Nothing is stale.")
_RESTING = "up-to-date"


@dataclass(frozen=True)
class _Work:
    request: dg.RunRequest
    inputs: str
    """A fingerprint of the files, code, settings and answers that it would be done with."""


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
        fail_dead_runs(context.instance, business.home)
        work = _find_work(business, known, can_wait=False)
        return work.request if isinstance(work, _Work) else work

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
        """Its cursor counts the attempts with the same inputs. A run key would also match runs that succeeded."""
        instance = context.instance
        fail_dead_runs(instance, business.home)
        if instance.get_run_records(dg.RunsFilter(job_name=job.name, statuses=_UNDER_WAY), limit=1):
            return dg.SkipReason("A run is under way.")
        work = _find_work(business, known, can_wait=True)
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


def _seconds_to_wait(instance: dg.DagsterInstance, business: BusinessContext, job_name: str, attempts: int) -> float:
    """A run that said why it failed would only fail again. One that was cut short gets a few more chances at once."""
    for record in instance.get_run_records(dg.RunsFilter(job_name=job_name), limit=1):
        run, ended = record.dagster_run, record.end_time or record.update_timestamp.timestamp()
        # Somebody's own run, or a `forget`, is news too.
        is_amended = business.database.exists() and business.database.stat().st_mtime > ended
        has_failed = run.is_failure and not has_crashed(instance, run, business)
        if UNATTENDED_TAG in run.tags and not is_amended and (has_failed or attempts >= _QUICK_ATTEMPTS):
            return ended + RETRY_SECONDS - time.time()
    return 0


def _find_work(loaded: BusinessContext, known: Collection[str], can_wait: bool) -> _Work | dg.SkipReason:
    """`known` are the steps that the loaded definitions have. A sensor `can_wait` for its next tick."""
    business = loaded
    try:
        with explained():
            business = Project(loaded.home).context(loaded.name)
            if not has_data(business):
                return dg.SkipReason("There are no files.")
            if can_wait and is_being_built(business):
                return dg.SkipReason("A run is under way.")
            graph = {name: step for name, step in graph_of(business).items() if name in known}
            with published_state(business, no_op, wait_seconds=0 if can_wait else 20) as warehouse:
                steps = pending_work(warehouse, business, with_reports=True, graph=graph).request.steps
                folders = [FeedFolder(warehouse, business, feed) for feed in business.business.feeds if steps]
    except WarehouseBusy as busy:
        return dg.SkipReason(str(busy))
    except PipelineError as error:
        alert(business, {"automation": [str(error)]}, no_op, _ALERT_RETRY_SECONDS)
        raise dg.Failure(str(error)) from None
    alert(business, {"automation": []}, no_op)
    if not steps:
        return _NOTHING_STALE

    quiet = business.running.quiet_seconds
    unread = [file for folder in folders for file in folder.unseen()]
    if young := _worth_waiting_for(unread, quiet, patience=quiet * (3 if can_wait else 1)):
        return dg.SkipReason(f"Waiting for {young.source_file}, which may still be being copied.")
    ready = [(f.source_file, f.signature) for folder in folders for f in folder.files if f.age_seconds >= quiet]
    request = dg.RunRequest(
        run_config=run_config(business, "WARNING"),
        asset_selection=[asset_key(business, name) for name in steps],
        tags={UNATTENDED_TAG: "true"},
    )
    return _Work(request, fingerprint(ready, code_fingerprint(business.home), read_answers(business.home)))


def _worth_waiting_for(unread: list[SourceFile], quiet: float, patience: float) -> SourceFile | None:
    """Files that arrive together are loaded together, but one that never stops growing holds up no other."""
    if any(file.age_seconds >= patience for file in unread):
        return None
    return next((file for file in unread if file.age_seconds < quiet), None)
