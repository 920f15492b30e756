"""Turning the failures that users can cause into sentences that say what to mend."""

import errno
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from pipeline_assets.errors import PipelineError, UsageError
from pipeline_assets.storage.locking import DAMAGED

_MISTAKES_IN_SQL = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException)
_DISK_IS_FULL = ("No space left", "not enough space", "disk is full", "Disk quota", "File too large")


@contextmanager
def explained(file: Path | None = None, only: type[Exception] = Exception) -> Iterator[None]:
    """`file` is the SQL or Python that the work in hand is written in."""
    try:
        yield
    except UsageError as error:
        raise (UsageError(f"In {file}: {error}") if file and str(file.parent) not in str(error) else error) from None
    except PipelineError:
        raise
    except only as error:
        if explanation := explain(error, file):
            raise explanation from error
        raise


def explain(error: Exception, file: Path | None = None) -> PipelineError | None:
    """None for a fault of ours, whose traceback is worth seeing."""
    text = str(error).strip()
    if getattr(error, "errno", None) == errno.ENOSPC or any(sign in text for sign in _DISK_IS_FULL):
        return PipelineError("The disk is full. Nothing was lost: free some space and run again.")
    if "sqlite3.OperationalError" in text:
        return PipelineError(f"Dagster's storage can't be written. See if the disk is full. {text.splitlines()[0]}")
    if isinstance(error, duckdb.OutOfMemoryException):
        return PipelineError("DuckDB ran out of memory. Raise [running] memory_mb in pipeline.toml.")
    if isinstance(error, duckdb.Error) and DAMAGED.search(text):
        return PipelineError(
            f"The warehouse is damaged: {text.splitlines()[0]} Restore warehouse/ from a backup. With none, move the "
            "business's files out of warehouse/ and run again, which loads all that is still in materials/."
        )
    if isinstance(error, OSError | duckdb.IOException | duckdb.FatalException):
        return PipelineError(f"A file can't be read or written: {text}")
    if file and isinstance(error, duckdb.Error):
        return (UsageError if isinstance(error, _MISTAKES_IN_SQL) else PipelineError)(f"In {file}: {text}")
    frames = [f for f in traceback.extract_tb(error.__traceback__) if file and Path(f.filename).parent == file.parent]
    if frames:
        return UsageError(f"In {frames[-1].filename}, line {frames[-1].lineno}: {type(error).__name__}: {text}")
    return None
