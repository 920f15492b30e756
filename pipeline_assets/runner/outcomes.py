"""What is asked of a run, and what comes of each step. Plain data, which can pass between processes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import islice
from typing import TYPE_CHECKING

from pipeline_assets.runner.steps.base import Built, Step
from pipeline_assets.sql import quoted
from pipeline_assets.storage.check_results import CheckResult
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.partition_state import read_partitions

if TYPE_CHECKING:
    from pipeline_assets.runner.catalog import Lineage
    from pipeline_assets.runner.inspection.code import Code

PREVIEW_ROWS = 5
_PREVIEW_COLUMNS = 50


@dataclass(frozen=True)
class Request:
    steps: list[str]
    days: list[date] | None = None
    """Partitioned tables are built for these days alone. None means every stale day."""
    quiet_seconds: float = 0
    report_since: datetime | None = None
    """Days that changed since then are reported too, as an earlier run may not have."""
    rebuild: bool = False
    """Start again from the raw records."""
    describes: bool = True
    """Whether outcomes carry what only Dagster shows: profiles, code, lineage and previews."""


@dataclass
class Outcome:
    name: str
    failure: str = ""
    """Why nothing was published, if so."""
    exit_status: int = 0
    check_results: list[CheckResult] = field(default_factory=list)
    state: str = ""
    rows: int | None = None
    days_rebuilt: int = 0
    partitions: dict[date, int] = field(default_factory=dict)
    """The days that were asked for, or else those that were built or have changed, with their row counts."""
    schema: dict[str, str] = field(default_factory=dict)
    preview: list[Row] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    seconds: float = 0
    definition: str = ""
    code: "Code | None" = None
    """What it was built with, which the files may no longer say."""
    lineage: "Lineage" = field(default_factory=dict)


def outcome_of(warehouse: Warehouse, step: Step, built: Built, request: Request, since: datetime) -> Outcome:
    rows, days = step.row_count(warehouse, built), request.days
    outcome = Outcome(
        step.name, "", 0, built.check_results, built.state, rows, len(built.rebuilt_days), notes=built.notes
    )
    if request.describes:
        _describe(outcome, warehouse, step)
    if step.is_partitioned:
        partitions = {partition.first_day: partition for partition in read_partitions(warehouse, step.name)}
        changed = {day for day, state in partitions.items() if state.changed_at and state.changed_at >= since}
        changed.update(day for day in built.rebuilt_days if partitions[day].rows)
        outcome.partitions = {
            day: partitions[day].rows if day in partitions else 0 for day in (changed if days is None else days)
        }
    return outcome


def _describe(outcome: Outcome, warehouse: Warehouse, step: Step) -> None:
    from pipeline_assets.runner.catalog import built_lineage  # A run with nothing new needs neither.
    from pipeline_assets.runner.inspection.code import code_of

    outcome.metadata, outcome.definition, outcome.code = step.metadata(warehouse), step.definition, code_of(step)
    if outcome.rows is not None:
        outcome.lineage = built_lineage(warehouse, step)
        outcome.schema = warehouse.schema(step.name)
        outcome.preview = warehouse.rows(f"select {preview_of(outcome.schema)} from {step.name} limit {PREVIEW_ROWS}")


def preview_of(columns: Iterable[str]) -> str:
    """SQL for the first columns, as short texts."""
    return ", ".join(f"left({name}::varchar, 120) as {name}" for name in map(quoted, islice(columns, _PREVIEW_COLUMNS)))
