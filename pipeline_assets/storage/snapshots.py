"""Opening a published run. Nothing writes to one, so a reader never waits and never sees half a run."""

import glob
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import PipelineError
from pipeline_assets.progress import Logger
from pipeline_assets.sql import literal, quoted
from pipeline_assets.storage.connection import SETTINGS, Warehouse
from pipeline_assets.storage.facts import read_fact
from pipeline_assets.storage.locking import once_free
from pipeline_assets.storage.migrations import FORMAT, create_schema

PREVIOUS_RUN = "previous run"
"""The fact that names the file of the run before, among the earlier runs."""


@contextmanager
def open_read_only(context: BusinessContext, log: Logger, wait_seconds: float | None = None) -> Iterator[Warehouse]:
    """The newest published run, in whichever format it has, on the business's clocks.

    It is attached, since connecting to its path would join any older connection of this process, and see its run.
    """
    path, name = context.database, quoted(context.name)
    if not path.exists():
        raise PipelineError(f"{context.name} has no warehouse yet. Run `pipeline run {context.name}` first.")
    patience = context.running.wait_seconds if wait_seconds is None else wait_seconds
    with closing(duckdb.connect(config=SETTINGS | {"temp_directory": f"{path}.tmp"})) as connection:
        warehouse = Warehouse(connection)
        attach = f"attach {literal(str(path))} as {name} (read_only)"
        once_free(path, lambda: warehouse.execute(attach), log, patience)
        warehouse.use(context.name)
        warehouse.execute(f"set global timezone = {literal(context.settings.timezone)}")
        if (found := format_of(warehouse, path)) > FORMAT:
            raise PipelineError(
                f"{path.name} has format {found}, from a newer release; this one reads {FORMAT}. Upgrade to open it."
            )
        yield warehouse


@contextmanager
def published_state(context: BusinessContext, log: Logger, wait_seconds: float | None = None) -> Iterator[Warehouse]:
    """What to plan a run from. With no warehouse yet, or one that awaits its migration, nothing counts as built."""
    if context.database.exists():
        with open_read_only(context, log, wait_seconds) as warehouse:
            if format_of(warehouse, context.database) == FORMAT:
                yield warehouse
                return
    with empty_warehouse() as warehouse:
        yield warehouse


@contextmanager
def empty_warehouse() -> Iterator[Warehouse]:
    """A new warehouse in memory."""
    with closing(duckdb.connect(config=SETTINGS)) as connection:
        warehouse = Warehouse(connection)
        create_schema(warehouse)
        yield warehouse


def format_of(warehouse: Warehouse, path: Path) -> int:
    try:
        return int(read_fact(warehouse, "format") or 0)
    except duckdb.CatalogException:
        raise PipelineError(f"{path} was not made by this program. Move it out of the way.") from None


def previous_run(warehouse: Warehouse, context: BusinessContext) -> Path | None:
    """The database as it was before the last run that changed a table, if that is still kept."""
    name = read_fact(warehouse, PREVIOUS_RUN)
    return path if name and (path := context.earlier_runs / name).exists() else None


def confine(warehouse: Warehouse, context: BusinessContext) -> None:
    """From here on, the connection can read the warehouse and no other file."""
    stores = [str(store) for store in (context.raw_store, context.typed_store)]
    # DuckDB checks a path both before and after it expands it as a pattern.
    folders = [f"{path}{os.sep}" for store in stores for path in {store, glob.escape(store)}]
    warehouse.execute(f"""
        set allowed_directories = {literal(folders)};
        set enable_external_access = false;
        set lock_configuration = true""")
