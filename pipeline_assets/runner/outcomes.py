"""What is asked of a run, and what comes of each step. Plain data, which can pass between processes."""

from dataclasses import dataclass, field
from datetime import date, datetime

from pipeline_assets.storage.check_results import CheckResult
from pipeline_assets.storage.connection import Row


@dataclass(frozen=True)
class Request:
    steps: list[str]
    days: list[date] | None = None
    """Partitioned tables are built for these days alone. None means every stale day."""
    quiet_seconds: float = 0
    report_since: datetime | None = None
    """Days that changed since then are reported too, for a run that was killed before it could."""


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
