"""What state each table is in, and what it was built from. Saved in the same transaction as its rows."""

from dataclasses import dataclass
from datetime import datetime

from pipeline_assets.storage.connection import Warehouse


@dataclass(frozen=True)
class TableState:
    name: str
    definition: str = ""
    built_from: str | None = None
    """None while the table is only partly built, or held back."""
    state: str = ""
    built_at: datetime | None = None


def read_states(warehouse: Warehouse) -> dict[str, TableState]:
    return {row["name"]: TableState(**row) for row in warehouse.rows("from work.tables")}


def save_state(warehouse: Warehouse, state: TableState) -> None:
    warehouse.execute("delete from work.tables where name = ?", state.name)
    warehouse.execute("insert into work.tables values (?, ?, ?, ?, ?)", *vars(state).values())


def content_state(warehouse: Warehouse, name: str) -> str:
    total = "select sum(hash(first_day, last_day, digest)) from work.days where name = ? and rows > 0"
    return str(warehouse.value(total, name))


def drop_table(warehouse: Warehouse, name: str) -> None:
    """Removes a table that is no longer declared, which would otherwise look current for ever."""
    if kind := warehouse.relations().get(name):
        warehouse.execute(f"drop {kind} {name}")
    for table, column in (("tables", "name"), ("days", "name"), ("checks", '"table"')):
        warehouse.execute(f"delete from work.{table} where {column} = ?", name)


def mark_everything_stale(warehouse: Warehouse) -> None:
    warehouse.execute("""
        update work.tables set built_from = null, definition = '';
        update work.days set built_from = '';
        update work.sheets set staged_with = ''""")
