"""The results of checks, as the warehouse keeps them for Dagster, `status` and the reports."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from pipeline_assets.storage.connection import Row, Warehouse

Level = Literal["blocking", "error", "warning"]
"""A blocking check holds its table back. An error lets it through, but fails `pipeline run`."""
MAX_EXAMPLES = 10
MAX_MESSAGES = 200


@dataclass(frozen=True)
class CheckSpec:
    name: str
    description: str
    level: Level = "blocking"

    def found(self, table: str, messages: Sequence[str], examples: Sequence[Row] = (), count: int = 0) -> "Finding":
        kept = list(messages[:MAX_MESSAGES])
        return Finding(table, self.name, self.level, kept, count or len(messages), list(examples[:MAX_EXAMPLES]))


@dataclass
class Finding:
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


def read_findings(warehouse: Warehouse, table: str | None = None) -> list[Finding]:
    rows = warehouse.rows('from work.checks where "table" = coalesce(?, "table") order by "table", name', table)
    return [Finding(**row | {"examples": json.loads(row["examples"])}) for row in rows]


def save_findings(warehouse: Warehouse, table: str, findings: Iterable[Finding]) -> None:
    warehouse.execute('delete from work.checks where "table" = ?', table)
    warehouse.insert("work.checks", (vars(f) | {"examples": json.dumps(f.examples, default=str)} for f in findings))
