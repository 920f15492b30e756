"""The days of partitioned tables."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, timedelta

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.error_messages import explained
from pipeline_assets.engine.graph import Graph
from pipeline_assets.engine.plan import has_touched_files
from pipeline_assets.engine.steps.base import Step
from pipeline_assets.errors import PipelineError
from pipeline_assets.orchestration.inspection.description import PREVIEW_ROWS, preview_of
from pipeline_assets.progress import no_op
from pipeline_assets.sql import quoted
from pipeline_assets.staging.tables import live_records
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.partition_state import UNDATED, is_on_days, read_partitions
from pipeline_assets.storage.snapshots import published_state


@dataclass(frozen=True)
class DaySummary:
    rows: int = 0
    digest: int = 0
    preview: list[Row] = field(default_factory=list)


@dataclass(frozen=True)
class DayRange:
    first: date
    last: date | None
    """None while new days keep coming."""


def summarize_days(warehouse: Warehouse, step: Step, days: Collection[date]) -> dict[date, DaySummary]:
    """In order of day. One query serves them all."""
    if not days:
        return {}
    states = {state.first_day: state for state in read_partitions(warehouse, step.name) if state.rows}
    summaries = {
        day: DaySummary(states[day].rows, states[day].digest) if day in states else DaySummary() for day in sorted(days)
    }
    column, names = quoted(step.table.day), warehouse.schema(step.name)
    for day, *cells in warehouse.tuples(f"""
        select {column}, {preview_of(names)} from {step.name} where {is_on_days(column, days)}
        qualify row_number() over (partition by {step.name}.{column}) <= {PREVIEW_ROWS}"""):
        summaries[day or UNDATED].preview.append(dict(zip(names, cells, strict=False)))
    return summaries


def loaded_days(context: BusinessContext, graph: Graph) -> DayRange | None:
    """The days that partitioned tables have records for. None if that isn't known, as a file is still unread."""
    if not (partitioned := [step for step in graph.values() if step.is_partitioned]):
        return None
    try:
        with explained(context.database), published_state(context, no_op, wait_seconds=0) as warehouse:
            if has_touched_files(warehouse, context):
                return None
            days = {day for step in partitioned for day in _days_with_rows(warehouse, step)}
    except PipelineError:  # The next run says what is wrong.
        return None
    if not (days := days - {UNDATED}):
        return None
    is_current = context.today - max(days) <= timedelta(context.monitoring.recent_days)
    return DayRange(min(days), None if is_current else max(days))


def _days_with_rows(warehouse: Warehouse, step: Step) -> set[date]:
    """Also those that staging has and the table is yet to be built for. Rejected and replaced records have no say."""
    days = {state.first_day for state in read_partitions(warehouse, step.name) if state.rows}
    if step.feed and read_partitions(warehouse, staged := live_records(step.feed)):
        column = quoted(step.feed.day)
        days.update(filter(None, warehouse.tuples(f"select min({column}), max({column}) from {staged}")[0]))
    return days
