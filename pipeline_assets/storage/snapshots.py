"""Opening a warehouse: queueing behind other runs, waiting for other programs, and checking its format."""

import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import PipelineError
from pipeline_assets.home import replacing
from pipeline_assets.progress import Logger
from pipeline_assets.storage.connection import OFFLINE, Warehouse

FORMAT = 1

_HELD = re.compile(r"Could not set lock|already open in|used by another process|different configuration")


class WarehouseBusy(PipelineError):
    """Another program kept the warehouse open for longer than we would wait."""


@contextmanager
def write_lock(context: BusinessContext, log: Logger) -> Iterator[None]:
    """Waits for the business's earlier runs, however long they take. The system frees the lock if one is killed."""
    from filelock import FileLock, Timeout

    context.database.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(context.database.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log(f"Waiting for another run of {context.name} to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def is_being_built(context: BusinessContext) -> bool:
    from filelock import FileLock, Timeout

    try:
        with FileLock(context.database.with_suffix(".lock"), timeout=0):
            return False
    except Timeout:
        return True


@contextmanager
def open_for_writing(context: BusinessContext, log: Logger) -> Iterator[Warehouse]:
    with write_lock(context, log):
        if not context.database.exists():
            with replacing(context.database) as draft, empty_warehouse(draft):
                pass
        with _open(context, log, context.running.wait_seconds, read_only=False) as warehouse:
            yield warehouse


@contextmanager
def open_read_only(context: BusinessContext, log: Logger, wait_seconds: float | None = None) -> Iterator[Warehouse]:
    if not context.database.exists():
        raise PipelineError(f"{context.name} has no warehouse yet. Run `pipeline run {context.name}` first.")
    patience = context.running.wait_seconds if wait_seconds is None else wait_seconds
    with _open(context, log, patience, read_only=True) as warehouse:
        yield warehouse


@contextmanager
def empty_warehouse(path: Path | None = None) -> Iterator[Warehouse]:
    """A new warehouse, in memory unless it is given a path."""
    with closing(duckdb.connect(path or ":memory:", config=OFFLINE)) as connection:
        warehouse = Warehouse(connection)
        with warehouse.transaction():
            for script in ("schema.sql", "macros.sql"):
                warehouse.execute(Path(__file__).with_name(script).read_text(encoding="utf-8"))
        warehouse.execute("checkpoint")
        yield warehouse


@contextmanager
def _open(context: BusinessContext, log: Logger, wait_seconds: float, read_only: bool) -> Iterator[Warehouse]:
    with closing(_connect(context, log, wait_seconds, read_only)) as connection:
        warehouse = Warehouse(connection)
        _check_format(warehouse, context.database)
        yield warehouse


def _connect(context: BusinessContext, log: Logger, wait_seconds: float, read_only: bool) -> duckdb.DuckDBPyConnection:
    config = OFFLINE if read_only else OFFLINE | {"memory_limit": f"{context.running.memory_mb}MB"}
    deadline, told = time.monotonic() + wait_seconds, ""
    while True:
        try:
            return duckdb.connect(context.database, read_only=read_only, config=config)
        except (duckdb.IOException, duckdb.ConnectionException) as error:
            if not _HELD.search(str(error)):
                raise PipelineError(f"{context.database} can't be opened: {error}") from None
            named = re.search(r"(?:held|open) in\s+(.+?\(PID \d+\))", str(error), re.DOTALL)
            holder = named[1] if named else "another program"
        if time.monotonic() >= deadline:
            raise WarehouseBusy(f"{context.database.name} is still open in {holder}. Close it there and run again.")
        if holder != told:
            log(f"Waiting for {holder}, which has {context.database.name} open.")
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
