"""Erasing a business's history from Dagster's storage, whose previews and messages quote its records."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import dagster as dg

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.pending import record_all_again


def erase_history(instance: dg.DagsterInstance, context: BusinessContext, running: str | None = None) -> None:
    """A preview is cut short and a chart is a picture, so no search could find the text: the runs go whole."""
    folder = Path(instance.root_directory)
    for run in instance.get_runs():
        if run.run_id != running and _touches(instance, run, context.name):
            instance.delete_run(run.run_id)
            shutil.rmtree(folder / "storage" / run.run_id, ignore_errors=True)
            for shard in folder.glob(f"history/runs/{run.run_id}.db*"):
                shard.unlink()
    if keys := [key for key in instance.get_asset_keys() if key.path[0] == context.name]:
        instance.wipe_assets(keys)
    for state in instance.all_instigator_state():
        if state.instigator_name in (f"{context.name}_files", f"{context.name}_daily"):
            instance.purge_ticks(state.instigator_origin_id, state.selector_id, time.time())
    # SQLite leaves deleted rows in its free pages and its log.
    for database in [*folder.glob("history/**/*.db"), *folder.glob("schedules/*.db")]:
        if database.stem in ("runs", "index", "schedules"):
            with closing(sqlite3.connect(database, timeout=60)) as connection:
                connection.executescript("vacuum; pragma wal_checkpoint(truncate)")
    record_all_again(context)
    context.history_to_erase.unlink(missing_ok=True)


def _touches(instance: dg.DagsterInstance, run: dg.DagsterRun, business: str) -> bool:
    keys = {*(run.asset_selection or ()), *(check.asset_key for check in run.asset_check_selection or ())}
    if run.execution_plan_snapshot_id:
        keys |= instance.get_execution_plan_snapshot(run.execution_plan_snapshot_id).asset_selection
    return run.job_name in (f"refresh_{business}", f"decide_{business}") or any(key.path[0] == business for key in keys)
