"""The results of checks, as the warehouse keeps them for Dagster, `status` and the reports."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

from pipeline_assets.storage.connection import Row, Warehouse


class Level(StrEnum):
    BLOCKING = "blocking"
    """It holds the whole run back."""
    ERROR = "error"
    """The run is published, and is red."""
    WARNING = "warning"


MAX_EXAMPLES = 10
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


def read_check_results(warehouse: Warehouse, table: str | None = None) -> list[CheckResult]:
    rows = warehouse.rows('from state.checks where "table" = coalesce(?, "table") order by "table", name', table)
    for row in rows:
        row |= {"level": Level(row["level"]), "examples": json.loads(row["examples"])}
    return [CheckResult(**row) for row in rows]


def save_check_results(warehouse: Warehouse, table: str, check_results: Iterable[CheckResult]) -> None:
    warehouse.execute('delete from state.checks where "table" = ?', table)
    warehouse.insert(
        "state.checks",
        (vars(result) | {"examples": json.dumps(result.examples, default=str)} for result in check_results),
    )
