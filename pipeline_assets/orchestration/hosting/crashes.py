"""Runs that died. Dagster's default launcher would leave them started for ever, each holding a place in the queue."""

import time

import dagster as dg

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.project import Project
from pipeline_assets.home import Home
from pipeline_assets.orchestration.hosting.liveness import forget_killed_run, is_alive, killed_runs
from pipeline_assets.service.alerts import alert

LAUNCHED = [dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
_STARTING_SECONDS = 300


def fail_dead_runs(instance: dg.DagsterInstance, home: Home, starting_seconds: float = _STARTING_SECONDS) -> None:
    """A run that shows no sign of life is given `starting_seconds`, since a process takes a while to give its first."""
    dead = killed_runs(home)
    for record in instance.get_run_records(dg.RunsFilter(statuses=LAUNCHED)):
        run, is_late = record.dagster_run, time.time() - record.update_timestamp.timestamp() >= starting_seconds
        if is_late and not is_alive(home, run.run_id) and _has_only_our_steps(instance, run, home):
            dead.add(run.run_id)
    for run_id in dead:
        if (found := instance.get_run_by_id(run_id)) and not found.is_finished:
            instance.report_run_failed(found, "This run's process was stopped. The next run completes its work.")
        forget_killed_run(home, run_id)


def has_crashed(instance: dg.DagsterInstance, run: dg.DagsterRun, business: BusinessContext) -> bool:
    """Whether a run that is over was to build the business, and neither did so nor said why not."""
    if run.is_success or business.name not in _steps_of(instance, run):
        return False
    endings = {dg.DagsterEventType.STEP_SUCCESS, dg.DagsterEventType.STEP_FAILURE}
    for entry in instance.all_logs(run.run_id, of_type=endings):
        if (event := entry.dagster_event) and event.step_key == business.name:
            error = event.step_failure_data.error if event.is_step_failure else None
            return error is not None and error.cls_name not in ("Failure", "DagsterAssetCheckFailedError")
    return True


def crash_sensor(business: BusinessContext) -> dg.SensorDefinition:
    @dg.run_failure_sensor(
        name=f"{business.name}_crashes",
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=f"Alerts the owner to a run of {business.name} that died before it could do so itself.",
    )
    def sensor(context: dg.RunFailureSensorContext) -> dg.SkipReason | None:
        instance, run = context.instance, context.dagster_run
        if not has_crashed(instance, run, business):
            # Or Dagster writes in the log of every failed run, of any business, that this sensor acted on it.
            return dg.SkipReason(f"Run {run.run_id[:8]} is no crash of {business.name}.")
        message = f"Run {run.run_id[:8]} stopped unexpectedly. The next run completes its work."
        alert(Project(business.home).context(business.name), {"crash": [message]}, context.log.warning)
        return None

    return sensor


def _has_only_our_steps(instance: dg.DagsterInstance, run: dg.DagsterRun, home: Home) -> bool:
    """We can't tell whether somebody else's step is alive."""
    ours = {prefix + name for name in Project(home).folders for prefix in ("", "answer_", "mend_", "rename_")}
    return bool(steps := _steps_of(instance, run)) and steps <= ours


def _steps_of(instance: dg.DagsterInstance, run: dg.DagsterRun) -> set[str]:
    if not run.execution_plan_snapshot_id:
        return set()
    return set(instance.get_execution_plan_snapshot(run.execution_plan_snapshot_id).step_keys_to_execute)
