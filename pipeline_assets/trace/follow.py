"""Following pointers back to staged records, for many traced rows at once.

The rows in hand are a temporary table, the *target*. It has a pointer's fields, `_root` for the traced row that
led there, and `_times` for how often that row uses it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

import duckdb

from pipeline_assets.models.analysis.relations import Bound, Unsupported, sql_of
from pipeline_assets.sql import Node, all_of, any_of, column_node, literal, quoted, quoted_list
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.trace.pointers import Pointer, QueryPointer, Role, TablePointer, WindowPointer
from pipeline_assets.trace.tables import OCCURRENCE, Tables
from pipeline_assets.trace.windows import framed_rows
from pipeline_assets.wording import listed

_MOST_LISTED = 100
_BOUNDED_TYPES = ("DATE", "TIMESTAMP", "VARCHAR", "INTEGER", "BIGINT")
_NAMES = (f"_trace_{number}" for number in count(1))


class Scratch:
    """Temporary tables, which even a read-only connection can make."""

    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        self.names: list[str] = []

    def table(self, sql: str) -> str:
        self.warehouse.execute(f"create temp table {(name := next(_NAMES))} as {sql}")
        self.names.append(name)
        return name

    def bounds(self, table: str, columns: Sequence[tuple[str, str]]) -> str:
        """A condition that each expression is among its column's values. DuckDB pushes it down to skip most rows."""
        types = self.warehouse.schema(table)
        bounded = [(sql, quoted(name), types[name]) for sql, name in columns if types[name] in _BOUNDED_TYPES]
        if not bounded:
            return "true"
        summaries = (
            f"(min(distinct {name}, {_MOST_LISTED})::varchar[], max({name})::varchar, count({name}) < count(*))"
            for _, name, _ in bounded
        )
        [found] = self.warehouse.tuples(f"select {', '.join(summaries)} from {table}")
        conditions = []
        for (sql, _, kind), (least, greatest, has_null) in zip(bounded, found, strict=True):
            values = [f"{literal(value)}::{kind}" for value in least or []]
            within = [f"{sql} between {values[0]} and {literal(greatest)}::{kind}"] if values else []
            within += [f"{sql} in ({', '.join(values)})"] if 1 < len(values) < _MOST_LISTED else []
            conditions.append(any_of([all_of(within)] * bool(within) + [f"{sql} is null"] * has_null))
        return all_of(conditions)


@contextmanager
def scratch_space(warehouse: Warehouse) -> Iterator[Scratch]:
    yield (scratch := Scratch(warehouse))
    for name in scratch.names:
        warehouse.execute(f"drop table {name}")


@dataclass(frozen=True)
class _Feeds:
    sought: frozenset[str]
    direct: frozenset[str] = frozenset()
    """Those that the traced rows are made of. Context is followed only to other feeds."""


@dataclass
class Follower:
    tables: Tables
    scratch: Scratch
    with_context: bool = False
    stop_at: Sequence[str] = ()
    reached: list[tuple[TablePointer, str]] = field(default_factory=list)
    """The targets at which it stopped: records, and rows of `stop_at`."""
    doubts: dict[int, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    """For each root whose trace is not exact, why."""
    context_left_out: set[str] = field(default_factory=set)

    def start(self, pointer: TablePointer, rows: str) -> None:
        """`rows` is a table with `_root`, `_times` and the pointer."""
        feeds = self.tables.feeds_behind
        self._follow_all([pointer], rows, _Feeds(frozenset(feeds(pointer, True)), frozenset(feeds(pointer, False))))

    def _follow_all(self, pointers: Sequence[Pointer], rows: str, feeds: _Feeds) -> None:
        for pointer in pointers:
            behind, within = self.tables.feeds_behind(pointer, True) & feeds.sought, feeds
            if pointer.role is Role.CONTEXT and not self.with_context:
                self.context_left_out |= behind & feeds.direct
                behind -= feeds.direct
                within = _Feeds(frozenset(behind), feeds.direct | self.tables.feeds_behind(pointer, False))
            if not behind:
                continue
            times = "0" if pointer.role is Role.OPERAND else "sum(_times)::bigint"
            target = self.scratch.table(f"""
                select _root, _times, unnest({pointer.name}) from (
                    select _root, {times} as _times, {pointer.name}
                    from {rows} where {pointer.name} is not null group by _root, {pointer.name}
                )""")
            if self.scratch.warehouse.value(f"select exists (from {target})"):
                self._follow(pointer, target, within)

    def _follow(self, pointer: Pointer, target: str, feeds: _Feeds) -> None:
        if not isinstance(pointer, TablePointer):
            rows = (
                self._members(pointer, target) if isinstance(pointer, QueryPointer) else self._frames(pointer, target)
            )
            self._follow_all(pointer.query.pointers, rows, feeds)
        elif pointer.table in self.stop_at or not self.tables.is_model(pointer.table):
            self.reached.append((pointer, target))
        else:
            try:
                self._model(pointer, target, feeds)
            except Unsupported as obstacle:
                self._approximate(pointer, target, feeds, f"has {obstacle}")
            except (duckdb.ProgrammingError, duckdb.NotSupportedError, duckdb.DataError):
                self._approximate(pointer, target, feeds, "has SQL that a trace can't follow")

    def _members(self, pointer: QueryPointer, target: str) -> str:
        keys = [f"k{at}" for at in range(pointer.keys)]
        weight = "q._weight" if pointer.has_checksum else "1"
        rows = self.scratch.table(f"""
            select _root, _times, _target.rowid as _of, {weight} as _weight{_columns(pointer.query.pointers)}
            from {target} as _target, ({_correlated(pointer)}) as q{f"({', '.join(keys)})" if keys else ""}
            where {_same(keys, keys)} and {self.scratch.bounds(target, [(f"q.{key}", key) for key in keys])}""")
        if pointer.has_checksum or pointer.role is Role.ROW:
            is_wrong = "_weight is distinct from checksum" if pointer.has_checksum else "_weight is null"
            found = f"select _of, sum(_weight) as _weight from {rows} group by _of"
            self._doubt(
                f"{target} left join ({found}) on _of = {target}.rowid where {is_wrong}",
                "A group came out with other members when it was computed again. Its SQL may pick among ties.",
            )
        return rows

    def _frames(self, pointer: WindowPointer, target: str) -> str:
        if pointer.outer:
            raise Unsupported("a window in a correlated subquery")
        scope = self.scratch.bounds(target, [(f"w{at}", f"k{at}") for at in range(pointer.keys)])
        rows = f"from ({sql_of(pointer.query.node)}) where {scope}"
        framed = framed_rows(pointer.window, rows, pointer.keys, "q._row_id = _target.id")
        return self.scratch.table(f"""
            with _target as (from {target})
            select _root, 0 as _times{_columns(pointer.query.pointers)} from ({framed}) as q""")

    def _model(self, pointer: TablePointer, target: str, feeds: _Feeds) -> None:
        """Computes the target's rows again, this time with their pointers."""
        name, query = pointer.table, self.tables.rewritten(pointer.table, pointer.wanted)
        keys = [f"k{at}" for at in range(len(pointer.identity))]
        pairs = [(quoted(c), key) for c, key in zip(pointer.identity, keys, strict=True) if c != OCCURRENCE]
        numbering = f", {self.tables.numbering(name, '_row_id')} as {OCCURRENCE}" * self.tables.is_numbered(name)
        agrees = _same(pointer.confirming, [f"v{at}" for at in range(len(pointer.confirming))])
        rows = self.scratch.table(f"""
            select _root, _times, _is_found and {agrees} as _agrees{_columns(query.pointers)}
            from {target} as _target
            left join (
                select *, true as _is_found{numbering}
                from ({sql_of(query.node)}) as q({quoted_list(self.tables.schema(name))})
                where {self.scratch.bounds(target, pairs)}
            ) as q on {_same(pointer.identity, keys)}""")
        why = f"{name} has a row that its SQL does not give again. It may read the clock, or pick among ties."
        self._doubt(f"{rows} where _agrees is not true", why)
        self._follow_all(query.pointers, rows, feeds)

    def _approximate(self, pointer: TablePointer, target: str, feeds: _Feeds, obstacle: str) -> None:
        """Takes the input rows that agree with the target in the columns of its key."""
        step, parts = self.tables.steps[pointer.table], []
        for name in step.table.traces_to or step.inputs:
            schema, own = self.tables.schema(name), self.tables.schema(pointer.table)
            shared = [column for column in step.table.key if schema.get(column) == own[column]]
            keys = [f"k{pointer.identity.index(column)}" for column in shared]
            sql, source = self.tables.scan_of_rows(name, schema)
            if source:
                parts.append(f"the rows of {name} with the same {listed(shared)}" if shared else f"all of {name}")
                scope = self.scratch.bounds(target, [(f"q.{quoted(c)}", k) for c, k in zip(shared, keys, strict=True)])
                rows = self.scratch.table(f"""
                    select _root, 0 as _times, _row
                    from (select distinct {", ".join(["_root", *keys])} from {target}) as _target, ({sql}) as q
                    where {_same(shared, keys)} and {scope}""")
                self._follow_all([source], rows, feeds)
        self._doubt(target, f"{pointer.table} {obstacle}. In its place stand {listed(parts) or 'no records'}.")

    def _doubt(self, rows: str, why: str) -> None:
        for root in self.scratch.warehouse.column(f"select distinct _root from {rows}"):
            self.doubts[root][why] = None


def _correlated(pointer: QueryPointer) -> str:
    """Its query, taking from the target what it took from the enclosing query."""
    instead: dict[Bound, Node] = {ref: column_node("_target", f"o{at}") for at, ref in enumerate(pointer.outer)}
    return sql_of(pointer.query.node, instead)


def _columns(pointers: Sequence[Pointer]) -> str:
    return "".join(f", q.{pointer.name}" for pointer in pointers)


def _same(columns: Sequence[str], fields: Sequence[str]) -> str:
    pairs = zip(columns, fields, strict=True)
    return all_of(f"q.{quoted(column)} is not distinct from _target.{name}" for column, name in pairs)
