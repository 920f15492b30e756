"""What state each table is in, what it was built from, and what kept the last run from publishing."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.storage.check_results import save_check_results
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.kept import KeptTable
from pipeline_assets.storage.partition_state import PARTITIONS, read_partitions, save_partitions
from pipeline_assets.storage.seen_files import forget_stored_files_seen


@dataclass(frozen=True)
class BuildDetails:
    """What Dagster shows of a table's last build, whoever started it."""

    seconds: float = 0
    days_rebuilt: int = 0
    markdown: dict[str, str] = field(default_factory=dict)
    """By title."""


@dataclass(frozen=True)
class TableState:
    name: str
    definition: str = ""
    built_from: str | None = None
    """None while the table is only partly built, or held back."""
    state: str = ""
    built_at: datetime | None = None


_TABLES = KeptTable[tuple[Any, ...]]("state.tables", "name", ("definition", "built_from", "state", "built_at"), tuple)


def read_states(warehouse: Warehouse) -> dict[str, TableState]:
    return {name: TableState(name, *row) for name, [row] in _TABLES.read_all(warehouse).items()}


def save_state(warehouse: Warehouse, state: TableState) -> None:
    _TABLES.write(warehouse, state.name, [tuple(vars(state).values())[1:]])


_DETAILS = KeptTable[tuple[Any, ...]]("state.details", "name", ("details",), tuple)


def read_details(warehouse: Warehouse, name: str) -> BuildDetails:
    return next((BuildDetails(**json.loads(text)) for (text,) in _DETAILS.read(warehouse, name)), BuildDetails())


def save_details(warehouse: Warehouse, name: str, details: BuildDetails) -> None:
    _DETAILS.write(warehouse, name, [(json.dumps(vars(details)),)])


def content_state(warehouse: Warehouse, name: str) -> str:
    filled = [p for p in read_partitions(warehouse, name) if p.rows]
    return fingerprint([(p.first_day.toordinal(), p.last_day.toordinal(), p.digest) for p in filled])


def drop_table(warehouse: Warehouse, name: str) -> None:
    """Removes a table that is no longer declared, which would otherwise look current for ever."""
    if kind := warehouse.relations().get(name):
        warehouse.execute(f"drop {kind} {name}")
    _TABLES.write(warehouse, name, [])
    _DETAILS.write(warehouse, name, [])
    save_partitions(warehouse, name, [], None)
    save_check_results(warehouse, name, [])


def mark_stale(warehouse: Warehouse, names: Collection[str]) -> None:
    for state in (state for state in read_states(warehouse).values() if state.name in names):
        save_state(warehouse, replace(state, built_from=None))


def mark_everything_stale(warehouse: Warehouse) -> None:
    """Also has every stored file checked against its checksum again."""
    for name, state in read_states(warehouse).items():
        save_state(warehouse, replace(state, built_from=None, definition=state.definition * name.startswith("stg_")))
    for name, partitions in PARTITIONS.read_all(warehouse).items():
        save_partitions(warehouse, name, (partition._replace(built_from="") for partition in partitions), None)
    warehouse.execute("update state.sheets set staged_with = ''")
    forget_stored_files_seen(warehouse)


class Failure(NamedTuple):
    table: str
    message: str
    exit_status: int
    failed_at: datetime


_FAILURES = KeptTable[tuple[Any, ...]]("state.failures", "table", Failure._fields[1:], tuple)
_SOURCES = KeptTable[tuple[Any, ...]]("state.sources", "name", ("value",), tuple)


def read_failures(warehouse: Warehouse) -> list[Failure]:
    """Why the last run published nothing. Empty if it did publish."""
    return [Failure(table, *row) for table, [row] in _FAILURES.read_all(warehouse).items()]


def save_failures(warehouse: Warehouse, failures: Iterable[Failure]) -> None:
    _FAILURES.write_all(warehouse, {failure.table: [failure[1:]] for failure in failures})


def read_sources(warehouse: Warehouse) -> dict[str, str]:
    """The settings and the files of code that the run was made with, by which `diff` tells what changed."""
    return {name: value for name, [(value,)] in _SOURCES.read_all(warehouse).items()}


def save_sources(warehouse: Warehouse, sources: Mapping[str, str]) -> None:
    _SOURCES.write_all(warehouse, {name: [(value,)] for name, value in sources.items()})
