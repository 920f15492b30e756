"""What only Dagster shows of a table that was just published: its code, lineage, schema, first rows and profile."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from pipeline_assets.declarations.tables import Daily, Table
from pipeline_assets.runner.catalog import Lineage, built_lineage
from pipeline_assets.runner.inspection.code import Code, code_of
from pipeline_assets.runner.steps.base import Step
from pipeline_assets.sql import quoted
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.partition_state import is_on_days, read_partitions

PREVIEW_ROWS = 5
_PREVIEW_COLUMNS = 50


@dataclass(frozen=True)
class Description:
    """Plain data, which can pass between processes."""

    code: Code | None
    metadata: dict[str, str] = field(default_factory=dict)
    lineage: Lineage = field(default_factory=dict)
    schema: dict[str, str] = field(default_factory=dict)
    preview: list[Row] = field(default_factory=list)


def describe(warehouse: Warehouse, step: Step) -> Description:
    if step.name == "report":
        return Description(code_of(step))
    schema = warehouse.schema(step.name)
    rows = f"{step.name} where {_on_its_newest_day(warehouse, step.table)}"
    preview = warehouse.rows(f"select {preview_of(schema)} from (from {rows} limit {PREVIEW_ROWS})")
    return Description(code_of(step), step.metadata(warehouse), built_lineage(warehouse, step), schema, preview)


def preview_of(columns: Iterable[str]) -> str:
    """SQL for the first columns, as short texts."""
    return ", ".join(f"left({name}::varchar, 120) as {name}" for name in map(quoted, islice(columns, _PREVIEW_COLUMNS)))


def _on_its_newest_day(warehouse: Warehouse, table: Table) -> str:
    """A daily view would otherwise be worked out for all days, to show five rows."""
    partitions = read_partitions(warehouse, table.name) if isinstance(table, Daily) else []
    days = [partition.first_day for partition in partitions if partition.rows]
    return is_on_days(quoted(table.day), days[-1:]) if days else "true"
