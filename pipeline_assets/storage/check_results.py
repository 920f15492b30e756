"""The results of checks, as the warehouse keeps them for Dagster, `status` and the reports."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from typing import Any

from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.kept import KeptTable


class Level(StrEnum):
    BLOCKING = "blocking"
    """It holds the whole run back."""
    ERROR = "error"
    """The run is published, and is red."""
    WARNING = "warning"


MAX_EXAMPLES = 10
MOST_REASONS = 3
"""Of a failed check's messages, those that the failure of its table quotes."""
MAX_MESSAGES = 200


@dataclass(frozen=True)
class CheckSpec:
    name: str
    description: str
    level: Level = Level.BLOCKING

    def found(self, table: str, messages: Sequence[str], examples: Sequence[Row] = (), count: int = 0) -> "CheckResult":
        kept = list(messages[:MAX_MESSAGES])
        return CheckResult(table, self.name, self.level, kept, count or len(messages), list(examples[:MAX_EXAMPLES]))


@dataclass
class CheckResult:
    table: str
    name: str
    level: Level
    messages: list[str]
    count: int
    examples: list[Row] = field(default_factory=list)
    days: list[date] = field(default_factory=list)
    """The days that a failed blocking check held back."""

    @property
    def passed(self) -> bool:
        return not self.messages

    @property
    def has_held_back(self) -> bool:
        return not self.passed and self.level is Level.BLOCKING

    @property
    def is_error(self) -> bool:
        return not self.passed and self.level is not Level.WARNING


_CHECKS = KeptTable[tuple[Any, ...]](
    "state.checks", "table", ("name", "level", "messages", "count", "examples", "days"), tuple
)


def read_check_results(warehouse: Warehouse, table: str | None = None) -> list[CheckResult]:
    stored = {table: _CHECKS.read(warehouse, table)} if table else _CHECKS.read_all(warehouse)
    return [
        CheckResult(checked, name, Level(level), list(messages), count, json.loads(examples), list(days))
        for checked in sorted(stored)
        for name, level, messages, count, examples, days in sorted(stored[checked])
    ]


def save_check_results(warehouse: Warehouse, table: str, check_results: Iterable[CheckResult]) -> None:
    rows = ((r.name, r.level, r.messages, r.count, json.dumps(r.examples, default=str), r.days) for r in check_results)
    _CHECKS.write(warehouse, table, rows)


def update_check_result(warehouse: Warehouse, result: CheckResult) -> None:
    """For a check of one table that the building of another settles."""
    others = [known for known in read_check_results(warehouse, result.table) if known.name != result.name]
    save_check_results(warehouse, result.table, [*others, result])
