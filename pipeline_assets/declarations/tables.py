"""The kinds of table that a business builds on its staging tables. Each is one SELECT, in `<name>.sql`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from pipeline_assets.declarations.checks import Check, Parity
from pipeline_assets.declarations.columns import Column, check_lists, check_name
from pipeline_assets.errors import UsageError


@dataclass(frozen=True)
class Table:
    """Rebuilt whole when an input changes."""

    name: str
    description: str
    _: KW_ONLY
    key: Sequence[str] = ()
    """The grain: unique and never null."""
    columns: Sequence[Column] = ()
    """Descriptions and ranges. A column that an earlier table describes needs no entry."""
    parity: Sequence[Parity] = ()
    checks: Sequence[Check] = ()
    day: str = ""
    """The date column, if each row belongs to a day. Daily tables built on this one then rebuild only changed days."""
    until: str = ""
    """With `day`: each row bears on the days from `day` through this column."""
    view: bool = False
    """Store no rows. For a large table that would only copy its input."""
    for_reports: bool = False
    """`--no-reports` leaves it out, with all that is built on it."""
    traces_to: Sequence[str] = ()
    """The tables that hold the records behind a row, if not the nearest with a `source_line`."""

    def __post_init__(self) -> None:
        check_name(self.name, "table")
        check_lists(self, "key", "traces_to")


@dataclass(frozen=True, kw_only=True)
class Daily(Table):
    """Rebuilt only for the days whose inputs changed, so a day's rows must depend on no other day's."""

    partitioned: bool = False
    """The table has a Dagster partition per day."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.day or self.until:
            raise UsageError(f"Daily table {self.name} needs day=<its date column>, and takes no until.")


@dataclass(frozen=True, kw_only=True)
class History(Table):
    """A Type 2 dimension. The SELECT gives `entity`, `effective_from` and the `tracked` columns, null if unchanged."""

    entity: Sequence[str]
    tracked: Sequence[str]
    version_key: str = "version_key"
    may_clear: Sequence[str] = ()
    """Tracked columns that a change can empty. For each, the SELECT also gives `<column>_is_cleared`."""
    snapshots_of: str = ""
    """In place of a SELECT: a feed with `withdraws="all"`, whose files are each the whole list."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_lists(self, "entity", "tracked", "may_clear")
        if untracked := [name for name in self.may_clear if name not in self.tracked]:
            raise UsageError(f"{untracked[0]} is in may_clear of {self.name}, so it must be in tracked too.")


@dataclass(frozen=True, kw_only=True)
class MetricTable(Table):
    """Metrics from `metrics.yml`, by the dimensions in `key`. It has no SQL file."""

    metrics: Sequence[str]
    inputs: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Computed(Table):
    """Rows from `compute(warehouse)` in `<name>.py`, for statistics. `--no-reports` leaves it out.

    `columns` must list every column.
    """

    inputs: Sequence[str]
    for_reports: bool = True
