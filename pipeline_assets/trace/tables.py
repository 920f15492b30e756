"""A business's tables, as a trace sees them: how a row of each is identified, and the SELECT that it came from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.tables import Table
from pipeline_assets.models.analysis.binder import bind
from pipeline_assets.models.analysis.relations import Query, Unsupported, giving_up_on_surprises
from pipeline_assets.sql import parse, quoted, quoted_list
from pipeline_assets.staging.tables import staged_sql
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.trace.pointers import ROWS, Pointer, Rewritten, Role, TablePointer
from pipeline_assets.trace.rewrite import ROWS_AT, Rewriter

RECORD_ID = ["_sheet", "source_line"]
OCCURRENCE = "_occurrence"
"""Tells apart the rows of a table with no key that are otherwise alike."""
_PLACE = ("source_file", "source_line", "source_version", "source_sheet")


class Traceable(Protocol):
    """What a trace needs of a step. One with a `feed` holds that feed's records."""

    @property
    def table(self) -> Table: ...
    @property
    def inputs(self) -> Sequence[str]: ...
    @property
    def feed(self) -> Feed | None: ...
    def shown_sql(self) -> str:
        """The SELECT to follow, or nothing if the rows come from Python."""


@dataclass(frozen=True)
class AdHoc:
    """A query to trace that is no declared table, such as a metric's."""

    table: Table
    inputs: Sequence[str]
    sql: str
    feed: Feed | None = None

    def shown_sql(self) -> str:
        return self.sql


class Tables:
    def __init__(self, warehouse: Warehouse, steps: Mapping[str, Traceable]) -> None:
        self.steps = steps
        self.schema = cache(warehouse.schema)
        self.rewritten = cache(self._rewritten)
        self._bound = cache(self._bind)

    def is_model(self, name: str) -> bool:
        return name in self.steps and not self.steps[name].feed and name != "raw_files"

    def is_numbered(self, name: str) -> bool:
        return self.is_model(name) and not self.steps[name].table.key

    def repeatable_columns(self, name: str) -> list[str]:
        """Those that come out the same each time. A sum of floats depends on its order, and so does a list."""
        marks = ("DOUBLE", "FLOAT", "[", "STRUCT", "MAP", "JSON", "WITH TIME ZONE")
        return [column for column, kind in self.schema(name).items() if not any(mark in kind for mark in marks)]

    def numbering(self, name: str, *tie_breakers: str) -> str:
        """SQL for `OCCURRENCE`. The stored rows and the recomputed ones get the same numbers."""
        alike = self.repeatable_columns(name)
        order = [quoted(column) for column in self.schema(name) if column not in alike] + list(tie_breakers)
        return f"row_number() over (partition by {quoted_list(alike) or 'null'} order by {', '.join(order) or 'null'})"

    def scan_of_rows(self, name: str, columns: Iterable[str]) -> tuple[str, TablePointer | None]:
        """The scan that a trace starts from. Its pointer is `_row`."""
        return self.scan(name, frozenset([ROWS, *columns]), "_row")

    def scan(self, name: str, wanted: frozenset[str], pointer_name: str) -> tuple[str, TablePointer | None]:
        """SQL for a table's columns, `_row_id` and a pointer to each row. There is none if no records are behind it."""
        step, schema, rows = self.steps.get(name), self.schema(name), name
        identity, confirming = [column for column in RECORD_ID if "_sheet" in schema], []
        if step and step.feed and name.startswith("stg_"):
            identity, rows = RECORD_ID, f"({staged_sql(step.feed, with_sheet_id=True)})"
        elif step and step.feed:
            identity = [column for column in _PLACE if column in schema]
        elif self.is_numbered(name):
            identity = [*self.repeatable_columns(name), OCCURRENCE]
            rows = f"(select *, {self.numbering(name)} as {OCCURRENCE} from {name})"
        elif step and self.is_model(name):
            identity = list(step.table.key)
            confirming = [c for c in self.repeatable_columns(name) if c in wanted and c not in identity]
        columns = f"{quoted_list(schema)}, row({quoted_list((step and identity) or schema)})::varchar as _row_id"
        if not identity:
            return f"select {columns} from {rows}", None
        fields = [f"k{at} := {quoted(column)}" for at, column in enumerate(identity)]
        fields += [f"v{at} := {quoted(column)}" for at, column in enumerate(confirming)]
        sql = f"select {columns}, struct_pack({', '.join(fields)}) as {pointer_name} from {rows}"
        return sql, TablePointer(pointer_name, name, wanted, identity, confirming)

    def feeds_behind(self, pointer: Pointer, with_context: bool) -> set[str]:
        """The feeds that a pointer can lead to, whatever the rows."""
        if isinstance(pointer, TablePointer):
            try:
                inner = self.rewritten(pointer.table, pointer.wanted).pointers if self.is_model(pointer.table) else None
            except Unsupported:
                inner = None
            if inner is None:
                return {feed.suffix for feed in self.feeds_of(pointer.table)}
        else:
            inner = pointer.query.pointers
        followed = (other for other in inner if with_context or other.role is not Role.CONTEXT)
        return {feed for other in followed for feed in self.feeds_behind(other, with_context)}

    def feeds_of(self, name: str) -> Iterator[Feed]:
        """A table of the engine's own may hold the records of any feed."""
        step = self.steps.get(name)
        if step is None:
            yield from {other.feed.suffix: other.feed for other in self.steps.values() if other.feed}.values()
        elif step.feed:
            yield step.feed
        else:
            yield from (feed for source in step.inputs for feed in self.feeds_of(source))

    def _bind(self, name: str) -> Query:
        if not (sql := self.steps[name].shown_sql()):
            raise Unsupported("no SQL, being computed in Python")
        return bind(sql, lambda table: list(self.schema(table)), list(self.schema(name)))

    @giving_up_on_surprises()
    def _rewritten(self, name: str, wanted: frozenset[str]) -> Rewritten:
        positions = [at for at, column in enumerate(self.schema(name)) if column in wanted]
        positions += [ROWS_AT] * (ROWS in wanted)
        return Rewriter(self._input).query(self._bound(name), positions)

    def _input(self, name: str, wanted: frozenset[str], pointer_name: str) -> Rewritten:
        table = self.steps[name].table if name in self.steps else None
        if table and table.until:  # The days of a span say when it applies, and are none of its figures.
            wanted -= {table.day, table.until}
        sql, pointer = self.scan(name, wanted, pointer_name)
        return Rewritten(parse(sql), [pointer] if pointer else [])
