"""What only Dagster shows of a table that was just published: its code, lineage, schema, first rows and profile."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from pipeline_assets.declarations.tables import Daily, Table
from pipeline_assets.engine.catalog import Lineage, built_lineage
from pipeline_assets.engine.steps.base import Step
from pipeline_assets.engine.steps.raw import RawStep
from pipeline_assets.orchestration.inspection.code import Code, code_of
from pipeline_assets.sql import quoted
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.ledger import RAW_FILES, read_ledger
from pipeline_assets.storage.parquet_files import DamagedFile
from pipeline_assets.storage.partition_state import is_on_days, read_partitions

PREVIEW_ROWS = 5
_PREVIEW_COLUMNS = 50


@dataclass(frozen=True)
class Description:
    code: Code | None
    metadata: dict[str, str] = field(default_factory=dict)
    lineage: Lineage = field(default_factory=dict)
    schema: dict[str, str] = field(default_factory=dict)
    preview: list[Row] = field(default_factory=list)
    rows: int | None = None
    """None for the report."""


def describe(warehouse: Warehouse, step: Step) -> Description:
    if step.name == "report":
        return Description(code_of(step))
    schema = warehouse.schema(step.name)
    rows = f"{step.name} where {_on_its_newest_day(warehouse, step.table)}"
    preview = warehouse.rows(f"select {preview_of(schema)} from (from {rows} limit {PREVIEW_ROWS})")
    lineage = built_lineage(warehouse, step)
    return Description(code_of(step), _profile(warehouse, step), lineage, schema, preview, step.row_count(warehouse))


def preview_of(columns: Iterable[str]) -> str:
    """SQL for the first columns, as short texts."""
    return ", ".join(f"left({name}::varchar, 120) as {name}" for name in map(quoted, islice(columns, _PREVIEW_COLUMNS)))


def _on_its_newest_day(warehouse: Warehouse, table: Table) -> str:
    """A daily view would otherwise be worked out for all days, to show five rows."""
    partitions = read_partitions(warehouse, table.name) if isinstance(table, Daily) else []
    days = [partition.first_day for partition in partitions if partition.rows]
    return is_on_days(quoted(table.day), days[-1:]) if days else "true"


def _profile(warehouse: Warehouse, step: Step) -> dict[str, str]:
    """Of a raw table's newest file."""
    if not isinstance(step, RawStep):
        return {}
    from pipeline_assets.scaffold.profile.display import stored_profile  # Loads Polars.

    newest = f"""
        select source_file, version from ({RAW_FILES}) where feed = ? and rows_read > 0
        order by modified_at desc, source_file desc, version desc limit 1"""
    for source_file, number in warehouse.tuples(newest, step.feed.suffix):
        [version] = (v for v in read_ledger(warehouse, step.feed, source_file) if v.version == number)
        with suppress(DamagedFile):
            return {"profile": stored_profile(step.context, step.feed, version)}
    return {}
