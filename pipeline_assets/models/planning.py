"""From a table's declaration and its SQL to a `Model`: which of its days a change to each input makes stale."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.tables import Daily, History, Table
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.models.analysis.binder import bind
from pipeline_assets.models.analysis.day_columns import DayColumns, within_day
from pipeline_assets.models.analysis.day_safety import DaySafety, day_safety
from pipeline_assets.models.analysis.inputs import inputs_of
from pipeline_assets.models.analysis.relations import Unsupported, get
from pipeline_assets.models.audits import end_columns
from pipeline_assets.models.cache import cached
from pipeline_assets.models.model import Input, Model
from pipeline_assets.sql import parse_expression
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.table_state import read_states


class Upstream(NamedTuple):
    table: Table
    feed: Feed | None = None


class Planned(NamedTuple):
    model: Model
    notes: list[str]
    """Why a daily table is rebuilt whole, if it is."""


class _Analysis(NamedTuple):
    """What `day_safety` found, in a form that can be cached."""

    read: list[str]
    read_whole: dict[str, str]
    ends_matter: list[str]
    has_own_days: bool
    reads_clock: bool


def plan_model(
    warehouse: Warehouse, context: BusinessContext, table: Table, sql: str, upstream: Mapping[str, Upstream], as_of: str
) -> Planned:
    """`as_of` changes each day if the model reads the clock."""
    columns = list(warehouse.schema(f"from (\n{sql}\n)"))
    is_key_local = bool(table.key) and not table.until and (not table.day or table.day in table.key)
    model = Model(table, sql, [Input(name) for name in upstream], is_key_local)
    if not isinstance(table, Daily) or table.day not in columns:
        return Planned(model, [])

    key = sql, table.day, [(other, warehouse.schema(name)) for name, other in upstream.items()]
    found = _Analysis(*cached(context, "days", key, lambda: _analyse(warehouse, table, sql, columns, upstream)))
    inputs = []
    for name, (other, _) in upstream.items():
        if name in found.read:
            is_dated = bool(other.day) and name not in found.read_whole
        else:  # Only checks read it, so it decides no more than which days are checked again.
            is_dated = bool(other.until) or other.day == table.day
        has_calendar = is_dated and not isinstance(other, History)
        inputs.append(Input(name, is_dated, has_calendar, other.day, bool(other.until), name in found.ends_matter))
    notes = [
        f"{table.name} is rebuilt whole when {name} changes, and not by day: its SQL {why}."
        for name, why in found.read_whole.items()
    ]
    if found.reads_clock:
        notes.append(f"{table.name} is rebuilt whole each day: its SQL reads the clock.")
    if stateless := [name for name in upstream if name.startswith(("raw_", "err_", "old_"))]:
        stateless += [f"stg_{name[4:]}" for name in stateless]
        states = read_states(warehouse)
        as_of = fingerprint(as_of, [states[name].state for name in stateless if name in states])
    return Planned(replace(model, inputs=inputs, has_own_days=found.has_own_days, as_of=as_of), notes)


def _analyse(
    warehouse: Warehouse, table: Table, sql: str, columns: list[str], upstream: Mapping[str, Upstream]
) -> _Analysis:
    read, reads_clock = inputs_of(sql)
    dated = {name: _day_columns(warehouse, other) for name, other in upstream.items() if other.table.day}
    try:
        query = bind(sql, lambda name: list(warehouse.schema(name)), columns)
        safety = day_safety(query, columns.index(table.day), dated)
    except Unsupported as obstacle:
        safety = DaySafety({name: f"has {obstacle}" for name in dated if name in read}, has_own_days=True)
    return _Analysis(sorted(read), safety.read_whole, sorted(safety.ends_matter), safety.has_own_days, reads_clock)


def _day_columns(warehouse: Warehouse, upstream: Upstream) -> DayColumns:
    table, feed = upstream
    if table.until:
        types = warehouse.schema(table.name)
        is_whole_days = types[table.day] == types[table.until] == "DATE"
        return DayColumns(table.day, frozenset(), table.until, end_columns(table), is_whole_days)
    on_day = {table.day}
    if feed and (derive := feed.column(table.day).derive):
        source = get(within_day(parse_expression(derive)), "column_names")
        on_day |= {column.name for column in feed.read if [column.name] == source and not column.convert}
    return DayColumns(table.day, frozenset(on_day))
