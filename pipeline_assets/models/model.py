"""A declared table, joined up with the tables that it reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from pipeline_assets.declarations.tables import Table

Measures = dict[str, tuple[int, float | None]]
"""For each column, how many values are empty, and their mean."""


@dataclass(frozen=True)
class Input:
    name: str
    is_dated: bool = False
    """Its rows of one day bear on the model's rows of that day alone."""
    has_calendar: bool = False
    """The days that it covers are days that the model may have rows for."""
    day: str = ""
    """The column that says which day a row is of, if it is not named as the model's is."""
    has_spans: bool = False
    """Each row bears on a run of days."""
    ends_matter: bool = False
    """It matters to a day whether a span ends on that day or runs on."""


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
    tallied: Mapping[date, Measures] = field(default_factory=dict)
    """For a day, the columns whose values were found in range as they were written, and need no second look."""
    has_own_days: bool = False
    """It may have rows for a day that no input has, so its SELECT must be asked for its days."""
    as_of: str = ""
    """A fingerprint of what else all its days depend on: the clock, and inputs that keep no state by day."""

    @property
    def name(self) -> str:
        return self.table.name
