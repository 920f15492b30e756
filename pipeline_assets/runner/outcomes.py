"""What is asked of a run, and what comes of each step. Plain data, which can pass between processes."""

from dataclasses import dataclass, field
from datetime import date, datetime

from pipeline_assets.runner.steps.base import Built, Step
from pipeline_assets.storage.check_results import CheckResult
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.partition_state import read_partitions

_PREVIEW_ROWS = 5


@dataclass(frozen=True)
class Request:
    steps: list[str]
    days: list[date] | None = None
    """Partitioned tables are built for these days alone. None means every stale day."""
    quiet_seconds: float = 0
    report_since: datetime | None = None
    """Days that changed since then are reported too, for a run that was killed before it could."""
    rebuild: bool = False
    """Start again from the raw records."""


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
    """The days that were asked for, or else those that changed, with their row counts."""
    schema: dict[str, str] = field(default_factory=dict)
    preview: list[Row] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    seconds: float = 0


def outcome_of(warehouse: Warehouse, step: Step, built: Built, days: list[date] | None, since: datetime) -> Outcome:
    rows = step.row_count(warehouse, built)
    outcome = Outcome(
        step.name, "", 0, built.check_results, built.state, rows, len(built.rebuilt_days), notes=built.notes
    )
    outcome.metadata = step.metadata(warehouse)
    if rows is not None:
        outcome.schema = warehouse.schema(step.name)
        preview = warehouse.tuples(f"select left(columns(*)::varchar, 120) from {step.name} limit {_PREVIEW_ROWS}")
        outcome.preview = [dict(zip(outcome.schema, row, strict=True)) for row in preview]
    if step.is_partitioned:
        partitions = {partition.first_day: partition for partition in read_partitions(warehouse, step.name)}
        changed = [
            day for day, partition in partitions.items() if partition.changed_at and partition.changed_at >= since
        ]
        outcome.partitions = {
            day: partitions[day].rows if day in partitions else 0 for day in (changed if days is None else days)
        }
    return outcome
