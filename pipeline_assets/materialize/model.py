"""A declared table, joined up with the tables that it reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

from pipeline_assets.declarations.tables import Table


@dataclass(frozen=True)
class Input:
    name: str
    is_dated: bool = False
    """Its rows of one day bear on the model's rows of that day alone."""
    has_calendar: bool = False
    """The days that it covers are days that the model may have rows for."""


@dataclass(frozen=True)
class Model:
    table: Table
    sql: str
    inputs: Sequence[Input]
    is_key_local_to_day: bool = False
    watched: Sequence[str] = ()
    """Columns whose nulls, and means if they are numbers, are measured by day."""
    unique_days: set[date] = field(default_factory=set)
    """Days whose keys this same transaction has probed for repeats, finding none."""

    @property
    def name(self) -> str:
        return self.table.name
