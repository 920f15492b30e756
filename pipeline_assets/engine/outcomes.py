"""What is asked of a run, and what comes of each step. Plain data, which can pass between processes."""

from dataclasses import dataclass, field
from datetime import date, datetime

from pipeline_assets.engine.steps.base import Built, Step
from pipeline_assets.storage.check_results import CheckResult
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.partition_state import read_partitions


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
    metadata: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    seconds: float = 0
    definition: str = ""


def outcome_of(warehouse: Warehouse, step: Step, built: Built, request: Request, since: datetime) -> Outcome:
    rows, days = step.row_count(warehouse, built), request.days
    outcome = Outcome(step.name, "", 0, built.check_results, built.state, rows, len(built.rebuilt_days))
    outcome.metadata, outcome.notes, outcome.definition = built.metadata, built.notes, step.definition
    if step.is_partitioned:
        partitions = {partition.first_day: partition for partition in read_partitions(warehouse, step.name)}
        changed = {day for day, state in partitions.items() if state.changed_at and state.changed_at >= since}
        changed.update(day for day in built.rebuilt_days if partitions[day].rows)
        outcome.partitions = {
            day: partitions[day].rows if day in partitions else 0 for day in (changed if days is None else days)
        }
    return outcome
