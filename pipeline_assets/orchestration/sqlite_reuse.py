"""Sparing `pipeline run` most of the cost of Dagster's SQLite log, through SQLAlchemy's own hooks.

Dagster makes a new engine for each statement, hundreds in a small run. Each would open the file, read its schema,
compile the SQL, and then sync the file to disk as it closes.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Dialect, Engine, event


class _KeptOpen(sqlite3.Connection):
    path: str
    is_in_use = False

    def close(self) -> None:
        self.is_in_use = False
        # The UI follows a run by watching its file, which SQLite leaves alone until it is really closed.
        with suppress(OSError):
            os.utime(self.path)


class _Statements(dict[Any, Any]):
    """Compiled SQL. Each engine has a dialect object of its own, but they all compile alike."""

    def get(self, key: Any, default: Any = None) -> Any:
        return super().get(_without_dialect(key), default)

    def __setitem__(self, key: Any, compiled: Any) -> None:
        super().__setitem__(_without_dialect(key), compiled)


@contextmanager
def reusing_connections(run_id: str) -> Iterator[None]:
    """To the files that this run writes. Any other is left free to be deleted."""
    connections: list[_KeptOpen] = []
    statements = _Statements()

    def connect(dialect: Dialect, _record: object, arguments: list[Any], options: dict[str, Any]) -> _KeptOpen | None:
        if dialect.name != "sqlite" or Path(path := arguments[0]).stem not in ("runs", "index", run_id):
            return None
        if not (free := next((kept for kept in connections if kept.path == path and not kept.is_in_use), None)):
            connections.append(free := sqlite3.connect(path, factory=_KeptOpen, **options))
            free.execute("pragma synchronous = normal")  # Its write-ahead log is synced once, as it is closed.
        free.path, free.is_in_use = path, True
        return free

    def share_statements(connection: Connection) -> None:
        if connection.dialect.name == "sqlite":
            connection.execution_options(compiled_cache=statements)

    event.listen(Engine, "do_connect", connect)
    event.listen(Engine, "engine_connect", share_statements)
    try:
        yield
    finally:
        event.remove(Engine, "do_connect", connect)
        event.remove(Engine, "engine_connect", share_statements)
        for kept in connections:
            sqlite3.Connection.close(kept)


def _without_dialect(key: Any) -> Any:
    return tuple(part for part in key if not isinstance(part, Dialect))
