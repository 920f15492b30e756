"""Erasing a business's history from Dagster's storage, whose previews and messages quote its records."""

import shutil
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import dagster as dg

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.outcomes import Purge
from pipeline_assets.engine.project import Project
from pipeline_assets.home import Home
from pipeline_assets.ingest.pii.redaction import erased_values
from pipeline_assets.orchestration.hosting.instance import open_instance
from pipeline_assets.progress import no_op
from pipeline_assets.storage.erasures import read_erasures
from pipeline_assets.storage.snapshots import open_read_only


def erase_history(instance: dg.DagsterInstance, context: BusinessContext, running: str | None = None) -> None:
    """A preview is cut short and a chart is a picture, so no search could find a record's text: the runs go whole."""
    folder = Path(instance.root_directory)
    runs = [run for run in instance.get_runs() if run.run_id != running and _touches(instance, run, context.name)]
    if context.history_to_erase.read_text() == Purge.IF_IT_QUOTES_ERASED_TEXT and not _quotes(instance, context, runs):
        return
    for run in runs:
        instance.delete_run(run.run_id)
        shutil.rmtree(folder / "storage" / run.run_id, ignore_errors=True)
        for shard in folder.glob(f"history/runs/{run.run_id}.db*"):
            shard.unlink()
    if keys := [key for key in instance.get_asset_keys() if key.path[0] == context.name]:
        instance.wipe_assets(keys)
    for state in instance.all_instigator_state():
        if state.instigator_name.rpartition("_")[0] == context.name:
            instance.purge_ticks(state.instigator_origin_id, state.selector_id, time.time())
    # SQLite leaves deleted rows in its free pages and its log.
    for database in [*folder.glob("history/**/*.db"), *folder.glob("schedules/*.db")]:
        if database.stem in ("runs", "index", "schedules"):
            with closing(sqlite3.connect(database, timeout=60)) as connection:
                connection.executescript("vacuum; pragma wal_checkpoint(truncate)")


def _quotes(instance: dg.DagsterInstance, context: BusinessContext, runs: list[dg.DagsterRun]) -> bool:
    """Whether a message or a check has an erased text, such as the name of a file that was in the wrong folder."""
    with open_read_only(context, no_op) as warehouse:
        erased = erased_values(read_erasures(warehouse))
    entries = (entry for run in runs for entry in instance.all_logs(run.run_id))
    texts = {text for entry in entries for text in _texts_of(entry)} | {str(run.run_config) for run in runs}
    return any(erased(text) != text for text in texts)


def _texts_of(entry: dg.EventLogEntry) -> Iterator[str]:
    yield entry.user_message
    if (event := entry.dagster_event) and event.is_step_failure:
        yield event.step_failure_data.error_display_string
    elif event and event.event_type is dg.DagsterEventType.ASSET_CHECK_EVALUATION:
        yield from (str(value.value) for value in event.asset_check_evaluation_data.metadata.values())


def _touches(instance: dg.DagsterInstance, run: dg.DagsterRun, business: str) -> bool:
    keys = {*(run.asset_selection or ()), *(check.asset_key for check in run.asset_check_selection or ())}
    if run.execution_plan_snapshot_id:
        keys |= instance.get_execution_plan_snapshot(run.execution_plan_snapshot_id).asset_selection
    # Our jobs are named as `fix_shop` is, and a form's run has no asset but holds what was typed into it.
    return run.job_name.partition("_")[2] == business or any(key.path[0] == business for key in keys)


if __name__ == "__main__":  # The service starts it so, with a home, a business and the folders of Dagster's storage.
    for storage in map(Path, sys.argv[3:]):
        with open_instance(storage) as opened:
            erase_history(opened, Project(Home.at(sys.argv[1])).context(sys.argv[2]))
