"""A step builds one table, or the report. Each becomes one Dagster asset."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from pipeline_assets.declarations.columns import Column
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.tables import Table
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.models.write import create_relation
from pipeline_assets.progress import Progress, no_op
from pipeline_assets.storage.check_results import CheckResult, CheckSpec
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.partition_state import row_count
from pipeline_assets.storage.table_state import TableState


@dataclass(frozen=True)
class StepContext:
    """What a step is given to work with."""

    warehouse: Warehouse
    days: Collection[date] | None = None
    """Partitioned tables are built for these days alone."""
    quiet_seconds: float = 0
    """Younger files are left for the next run."""
    progress: Progress = no_op


@dataclass
class Built:
    state: str
    """Changes when the table's rows do."""
    check_results: list[CheckResult]
    rebuilt_days: list[date] = field(default_factory=list)
    is_complete: bool = True
    notes: list[str] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    """Markdown to show on the asset, by title."""
    has_unfinished_files: bool = False
    has_masked: bool = False
    """Personal data was taken out of stored records."""
    after_publishing: Callable[[], object] = no_op


class Step(ABC):
    table: Table
    """Its name, description, grain and columns."""
    inputs: Sequence[str]
    checks: Sequence[CheckSpec]
    feed: Feed | None = None
    file: Path | None = None
    """Where its author would mend it."""
    is_partitioned = False
    is_report = False
    """`--no-reports` leaves it out, with all that is built on it."""

    def __init__(self, context: BusinessContext) -> None:
        self.context = context

    @property
    def name(self) -> str:
        return self.table.name

    @property
    @abstractmethod
    def definition(self) -> str:
        """A fingerprint of the declarations, SQL and settings that it is built with."""

    @abstractmethod
    def sql(self) -> str:
        """The SELECT that gives its rows."""

    @abstractmethod
    def build(self, run: StepContext) -> Built:
        """Writes and checks, in a draft that the caller publishes or throws away."""

    def shown_sql(self) -> str:
        return self.sql()

    def create_empty(self, warehouse: Warehouse) -> None:
        """Lets a table downstream be built alone."""
        create_relation(warehouse, self.name, self.sql(), self.table.view)

    def exists(self, relations: Collection[str]) -> bool:
        return self.name in relations

    def is_due(self, warehouse: Warehouse) -> bool:
        """Whether something outside the warehouse, such as a file or the date, has made it stale."""
        return False

    def row_count(self, warehouse: Warehouse) -> int:
        """Of the published table. The audit has counted those that it scans."""
        return row_count(warehouse, self.name)

    def built_from(self, states: Mapping[str, TableState]) -> str:
        return fingerprint(self.definition, [states[name].state if name in states else "" for name in self.inputs])


SOURCE_COLUMNS = [
    Column("source_file", "The file that the record came from, relative to materials/."),
    Column("source_line", "Its line (CSV), row (xlsx) or position from 1 (JSON) in that file."),
]
SOURCE_VERSION = Column("source_version", "Which version of that file, from 1.")
SOURCE_SHEET = Column("source_sheet", "The sheet, in a workbook.")
