"""What can be asked of metrics, and what a question is compiled to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

STARTS_A: dict[str, Callable[[date], bool]] = {
    "day": lambda day: True,
    "week": lambda day: day.weekday() == 0,
    "month": lambda day: day.day == 1,
    "quarter": lambda day: day.day == 1 and day.month % 3 == 1,
    "year": lambda day: day.day == day.month == 1,
}
TIME_GRAINS = tuple(STARTS_A)


@dataclass(frozen=True)
class MetricQuery:
    metrics: Sequence[str]
    by: Sequence[str] = ()
    filters: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each dimension, the values to keep, which are read in its type. Text matches in any case and spacing."""
    first: date | None = None
    last: date | None = None


@dataclass(frozen=True)
class CompiledQuery:
    sql: str
    """Takes a list `$filter_<position>` for each filtered dimension, and the dates `$first` and `$last`, or nulls."""
    grain: str = "day"
    """The dates must enclose whole periods of this length."""


@dataclass(frozen=True)
class MetricCatalog:
    metrics: dict[str, str]
    """Each name, with its description."""
    dimensions: list[str]
    probes: list[list[str]]
    """For each piece of SQL in the file: what it belongs to, the table that it reads if any, and a query with it."""
