"""Who has a warehouse: the one run that may write it, and the programs that have one of its files open."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import duckdb

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import PipelineError
from pipeline_assets.progress import Logger

Result = TypeVar("Result")

DAMAGED = re.compile("not a valid DuckDB database file|Corrupt database file")
_HELD = re.compile(
    r"Could not set lock|already open in|used by another process|"
    r"file handle conflict|different configuration|WinError (5|32)"
)


class WarehouseBusy(PipelineError):
    """Another program kept the warehouse open for longer than we would wait."""


def write_lock(context: BusinessContext, log: Logger) -> AbstractContextManager[None]:
    """Waits for the business's earlier runs, however long they take."""
    return holding(context.database.with_suffix(".lock"), log, f"another run of {context.name}")


def is_being_built(context: BusinessContext) -> bool:
    return is_held(context.database.with_suffix(".lock"))


@contextmanager
def holding(path: Path, log: Logger, holder: str) -> Iterator[None]:
    """Tells whom it waits for, if anyone. The system frees the lock of a process that is killed."""
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    if is_held(path):
        log(f"Waiting for {holder} to finish.")
    with FileLock(path):
        yield


def is_held(path: Path) -> bool:
    from filelock import FileLock, Timeout

    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True


def once_free(database: Path, action: Callable[[], Result], log: Logger, wait_seconds: float) -> Result:
    """Tries again while another program has the file open for writing or, on Windows, at all."""
    deadline, told = time.monotonic() + wait_seconds, ""
    while True:
        try:
            return action()
        except (duckdb.IOException, duckdb.ConnectionException, duckdb.BinderException, PermissionError) as error:
            if DAMAGED.search(str(error)):
                raise
            if not _HELD.search(str(error)):
                raise PipelineError(f"{database} can't be opened: {error}") from None
            named = re.search(r"(?:held|open) in\s+(.+?\(PID \d+\))", str(error), re.DOTALL)
            holder = named[1] if named else "another program"
        if time.monotonic() >= deadline:
            raise WarehouseBusy(f"{database.name} is still open in {holder}. Close it there and run again.")
        if holder != told:
            log(f"Waiting for {holder}, which has {database.name} open.")
            told = holder
        time.sleep(0.1)


def has_readers(database: Path) -> bool:
    """Whether a process has the file open. DuckDB shows that by a lock, which only other processes can see."""
    if sys.platform == "win32":
        return False  # There, no run is published while the one before has a reader.
    import fcntl

    for descriptor in Path("/dev/fd").iterdir():
        with suppress(OSError):
            if os.path.samestat(os.fstat(int(descriptor.name)), database.stat()):
                return True
    with database.open("rb+") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return True
    return False
