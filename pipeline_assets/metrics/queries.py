"""What can be asked of metrics, and what a question is compiled to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

from pipeline_assets.errors import UsageError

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

    @classmethod
    def of(
        cls,
        metrics: str | Sequence[str],
        by: str | Sequence[str],
        where: Mapping[str, object],
        first: date | str | None,
        last: date | str | None,
    ) -> "MetricQuery":
        """From what a caller would write."""
        if not metrics:
            raise UsageError("Name at least one metric.")
        filters = {
            name: list(map(str, kept if isinstance(kept, list | tuple | set) else [kept]))
            for name, kept in where.items()
        }
        return cls(as_list(metrics), as_list(by), filters, as_day(first), as_day(last))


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
    joined_keys: list[list[str]]
    """Each model that another joins to, with its table and the SQL of its key."""


@dataclass(frozen=True)
class Series:
    """Metrics that one query gives day by day, or by the finest period that they have."""

    metrics: list[str]
    grain: str
    tables: list[str]
    """All that the query reads."""
    day_columns: dict[str, str]
    """For a table whose rows bear on their own day's figures alone, SQL for that day."""
    sums: list[str] = field(default_factory=list)
    """If the metrics are all plain sums over one table, what each adds up."""


def as_list(names: str | Sequence[str]) -> list[str]:
    """Each once. A lone name is not taken letter by letter."""
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def as_day(day: date | str | None) -> date | None:
    try:
        return date.fromisoformat(day) if isinstance(day, str) else day.date() if isinstance(day, datetime) else day
    except ValueError:
        raise UsageError(f"{day} is not a date. Write it like 2025-03-14.") from None
