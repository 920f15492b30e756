"""Opening a warehouse: queueing behind other runs, waiting for other programs, and checking its format."""

import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

from pipeline_assets.declarations.context import Pipeline
from pipeline_assets.errors import PipelineError
from pipeline_assets.home import replacing
from pipeline_assets.progress import Say
from pipeline_assets.storage.connection import OFFLINE, Warehouse

FORMAT = 1

_HELD = re.compile(r"Could not set lock|already open in|used by another process|different configuration")


class WarehouseBusy(PipelineError):
    """Another program kept the warehouse open for longer than we would wait."""


@contextmanager
def turn(pipeline: Pipeline, say: Say) -> Iterator[None]:
    """Waits for the business's earlier runs, however long they take. The system frees the lock if one is killed."""
    from filelock import FileLock, Timeout

    pipeline.database.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(pipeline.database.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say(f"Waiting for another run of {pipeline.name} to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def is_being_built(pipeline: Pipeline) -> bool:
    from filelock import FileLock, Timeout

    try:
        with FileLock(pipeline.database.with_suffix(".lock"), timeout=0):
            return False
    except Timeout:
        return True


@contextmanager
def writing(pipeline: Pipeline, say: Say) -> Iterator[Warehouse]:
    with turn(pipeline, say):
        if not pipeline.database.exists():
            with replacing(pipeline.database) as draft, empty_warehouse(draft):
                pass
        with _open(pipeline, say, pipeline.running.wait_seconds, read_only=False) as warehouse:
            yield warehouse


@contextmanager
def reading(pipeline: Pipeline, say: Say, wait_seconds: float | None = None) -> Iterator[Warehouse]:
    if not pipeline.database.exists():
        raise PipelineError(f"{pipeline.name} has no warehouse yet. Run `pipeline run {pipeline.name}` first.")
    patience = pipeline.running.wait_seconds if wait_seconds is None else wait_seconds
    with _open(pipeline, say, patience, read_only=True) as warehouse:
        yield warehouse


@contextmanager
def empty_warehouse(path: Path | None = None) -> Iterator[Warehouse]:
    """A new warehouse, in memory unless it is given a path."""
    with closing(duckdb.connect(path or ":memory:", config=OFFLINE)) as connection:
        warehouse = Warehouse(connection)
        with warehouse.transaction():
            warehouse.execute(Path(__file__).with_name("schema.sql").read_text(encoding="utf-8"))
        warehouse.execute("checkpoint")
        yield warehouse


@contextmanager
def _open(pipeline: Pipeline, say: Say, wait_seconds: float, read_only: bool) -> Iterator[Warehouse]:
    with closing(_connect(pipeline, say, wait_seconds, read_only)) as connection:
        warehouse = Warehouse(connection)
        _check_format(warehouse, pipeline.database)
        yield warehouse


def _connect(pipeline: Pipeline, say: Say, wait_seconds: float, read_only: bool) -> duckdb.DuckDBPyConnection:
    config = OFFLINE if read_only else OFFLINE | {"memory_limit": f"{pipeline.running.memory_mb}MB"}
    deadline, told = time.monotonic() + wait_seconds, ""
    while True:
        try:
            return duckdb.connect(pipeline.database, read_only=read_only, config=config)
        except (duckdb.IOException, duckdb.ConnectionException) as error:
            if not _HELD.search(str(error)):
                raise PipelineError(f"{pipeline.database} can't be opened: {error}") from None
            named = re.search(r"(?:held|open) in\s+(.+?\(PID \d+\))", str(error), re.DOTALL)
            holder = named[1] if named else "another program"
        if time.monotonic() >= deadline:
            raise WarehouseBusy(f"{pipeline.database.name} is still open in {holder}. Close it there and run again.")
        if holder != told:
            say(f"Waiting for {holder}, which has {pipeline.database.name} open.")
            told = holder
        time.sleep(0.1)


def _check_format(warehouse: Warehouse, path: Path) -> None:
    try:
        found = int(warehouse.value("select value from ledger.facts where name = 'format'"))
    except duckdb.CatalogException:
        raise PipelineError(f"{path} was not made by this program. Move it out of the way.") from None
    if found > FORMAT:
        raise PipelineError(
            f"{path.name} has format {found}, from a newer release; this one reads format {FORMAT}. Upgrade to open it."
        )
