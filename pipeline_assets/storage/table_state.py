"""What state each table is in, what it was built from, and what kept the last run from publishing."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from pipeline_assets.sql import is_among
from pipeline_assets.storage.connection import Warehouse


@dataclass(frozen=True)
class BuildDetails:
    """What Dagster shows of a table's last build, whoever started it."""

    seconds: float = 0
    days_rebuilt: int = 0
    markdown: dict[str, str] = field(default_factory=dict)
    """By title."""

    def as_json(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def of(cls, state: "TableState") -> "BuildDetails":
        return cls(**json.loads(state.details or "{}"))


@dataclass(frozen=True)
class TableState:
    name: str
    definition: str = ""
    built_from: str | None = None
    """None while the table is only partly built, or held back."""
    state: str = ""
    built_at: datetime | None = None
    details: str | None = None
    """Its `BuildDetails`, as JSON."""


def read_states(warehouse: Warehouse) -> dict[str, TableState]:
    return {row["name"]: TableState(**row) for row in warehouse.rows("from state.tables")}


def save_state(warehouse: Warehouse, state: TableState) -> None:
    warehouse.execute("delete from state.tables where name = ?", state.name)
    warehouse.execute("insert into state.tables values (?, ?, ?, ?, ?, ?)", *vars(state).values())


def content_state(warehouse: Warehouse, name: str) -> str:
    total = "select sum(hash(first_day, last_day, digest)) from state.partitions where name = ? and rows > 0"
    return str(warehouse.value(total, name))


def drop_table(warehouse: Warehouse, name: str) -> None:
    """Removes a table that is no longer declared, which would otherwise look current for ever."""
    if kind := warehouse.relations().get(name):
        warehouse.execute(f"drop {kind} {name}")
    for table, column in (("tables", "name"), ("partitions", "name"), ("checks", '"table"')):
        warehouse.execute(f"delete from state.{table} where {column} = ?", name)


def mark_stale(warehouse: Warehouse, names: Iterable[str]) -> None:
    warehouse.execute(f"update state.tables set built_from = null where {is_among('name', names)}")


def mark_everything_stale(warehouse: Warehouse) -> None:
    """Also has every stored file checked against its checksum again."""
    warehouse.execute("""
        update state.tables set built_from = null, definition = if(starts_with(name, 'stg_'), definition, '');
        update state.partitions set built_from = '';
        update state.sheets set staged_with = '';
        delete from state.seen_files where contains(folder, '.')""")


class Failure(NamedTuple):
    table: str
    message: str
    exit_status: int
    failed_at: datetime


def read_failures(warehouse: Warehouse) -> list[Failure]:
    """Why the last run published nothing. Empty if it did publish."""
    return list(map(Failure._make, warehouse.tuples("from state.failures")))


def save_failures(warehouse: Warehouse, failures: Iterable[Failure]) -> None:
    warehouse.execute("delete from state.failures")
    warehouse.insert("state.failures", (failure._asdict() for failure in failures))


def read_sources(warehouse: Warehouse) -> dict[str, str]:
    """The settings and the files of code that the run was made with, by which `diff` tells what changed."""
    return dict(warehouse.tuples("from state.sources"))


def save_sources(warehouse: Warehouse, sources: Mapping[str, str]) -> None:
    if sources != read_sources(warehouse):
        warehouse.execute("delete from state.sources")
        warehouse.insert("state.sources", ({"name": name, "value": value} for name, value in sources.items()))
