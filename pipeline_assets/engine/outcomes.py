"""What is asked of a run, and what comes of it."""

from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

from pipeline_assets.storage.check_results import CheckResult
from pipeline_assets.storage.history import Restatement


@dataclass(frozen=True)
class Request:
    steps: list[str]
    days: list[date] | None = None
    """Partitioned tables are built for these days alone. None means every stale day."""
    quiet_seconds: float = 0
    rebuild: bool = False
    """Start again from the raw records."""
    started_by: str = "Python"


@dataclass(frozen=True)
class Outcome:
    name: str
    failure: str = ""
    """Why it was not built, if so."""
    exit_status: int = 0
    check_results: list[CheckResult] = field(default_factory=list)
    days_rebuilt: int = 0
    notes: list[str] = field(default_factory=list)
    has_unfinished_files: bool = False
    """They were still being written, and wait for the next run."""


@dataclass(frozen=True)
class Result:
    built: list[Outcome]
    """Those that were asked for, and are published. None is, if a table failed."""
    failures: list[Outcome]
    moved: list[Restatement] = field(default_factory=list)


class Purge(StrEnum):
    """What Dagster's storage has to lose once text is erased from the warehouse."""

    EVERY_RUN = "every run"
    IF_IT_QUOTES_ERASED_TEXT = "if it quotes erased text"
    """The text was in no record, so only a message can have it."""
