"""Dagster's SQLite event log, with its connections kept open. The files are the same.

Dagster connects, reads the schema and compiles its SQL anew several times for each event.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dagster._core.storage.event_log import SqliteEventLogStorage
from dagster._core.storage.event_log.sqlite.sqlite_event_log import INDEX_SHARD_NAME
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS
from dagster._serdes import ConfigurableClassData
from sqlalchemy import Connection, Engine, create_engine


class KeptOpenEventLog(SqliteEventLogStorage):
    def __init__(self, base_dir: str, inst_data: ConfigurableClassData | None = None) -> None:
        self._engines: dict[str, Engine] = {}
        self._tables: set[str] = set()
        super().__init__(base_dir, inst_data)

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData | None, config_value: Any) -> "KeptOpenEventLog":
        return cls(config_value["base_dir"], inst_data)

    def has_table(self, table_name: str) -> bool:
        if table_name not in self._tables and super().has_table(table_name):
            self._tables.add(table_name)
        return table_name in self._tables

    def dispose(self) -> None:
        super().dispose()
        for engine in self._engines.values():
            engine.dispose()

    @contextmanager
    def _connect(self, shard: str) -> Iterator[Connection]:
        with self._db_lock:
            if shard not in self._engines:
                patience = {"timeout": SQLITE_BUSY_TIMEOUT_SECONDS}
                self._initdb(engine := create_engine(self.conn_string_for_shard(shard), connect_args=patience))
                self._engines[shard] = engine
            with self._engines[shard].begin() as connection:
                yield connection
        if shard != INDEX_SHARD_NAME:
            # The UI follows a run by watching this file, which SQLite leaves alone until it is closed.
            os.utime(self.path_for_shard(shard))
