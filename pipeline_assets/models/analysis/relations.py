"""A SELECT with every name resolved. Expressions stay DuckDB's syntax trees, with `Bound` parts in them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import duckdb

from pipeline_assets.sql import Node, ask_parser, parse_expression, rewritten, unparse, unparse_expression

_AGGREGATE_MACROS = {
    *("geomean", "geometric_mean", "wavg", "weighted_avg"),
    *("json_group_array", "json_group_object", "json_group_structure"),
}
_ROW_GENERATORS = {"unnest", "unlist", "generate_subscripts", "regexp_split_to_table"}


class Unsupported(Exception):
    """Valid SQL that the analysis can't follow. The message completes "it has ..."."""


@contextmanager
def giving_up_on_surprises() -> Iterator[None]:
    """DuckDB's grammar is large, and grows. A tree of a shape that we don't know must not stop a table being built."""
    try:
        yield
    except (LookupError, TypeError, ValueError, RecursionError, duckdb.ProgrammingError) as error:
        raise Unsupported("syntax that can't be followed") from error


@dataclass(eq=False)
class Bound:
    node: Any


Expression = Node | Bound


@dataclass(eq=False)
class Scan:
    table: str
    columns: list[str]


@dataclass(eq=False)
class Generated:
    """Rows that come from no table: VALUES, `range` or `unnest`."""

    columns: list[str]


@dataclass(eq=False)
class Source(Bound):
    """One item of a FROM clause, under an alias that is unique in the whole query."""

    alias: str
    columns: list[str]
    relation: "Scan | Generated | Query"


class Origin(NamedTuple):
    source: Source
    position: int


@dataclass(eq=False)
class ColumnRef(Bound):
    origin: Origin
    is_field: bool = False
    """It reads a field of the column's struct."""


@dataclass(eq=False)
class Subquery(Bound):
    """One that stands in an expression."""

    query: "Query"


@dataclass(eq=False)
class Named(Bound):
    """An item of a select list."""

    name: str


@dataclass(eq=False)
class Select(Bound):
    """Stars are expanded, aliases are replaced by what they stand for, and each join has an ON."""

    columns: list[str]
    outputs: list[Expression]
    grouping_sets: list[list[Expression]] = field(default_factory=list)
    """One for a plain GROUP BY, an empty one for a grand total, and none if it does not aggregate."""

    @property
    def sources(self) -> list[Source]:
        return sources_in(self.node["from_table"])


@dataclass(eq=False)
class SetOperation(Bound):
    """The branches' columns are in one order, even under UNION BY NAME."""

    columns: list[str]
    branches: list["Query"]


Query = Select | SetOperation


def sources_in(from_table: Expression) -> list[Source]:
    if isinstance(from_table, Source):
        return [from_table]
    return [source for side in ("left", "right") if (part := get(from_table, side)) for source in sources_in(part)]


def joins_in(from_table: Expression) -> list[Node]:
    if isinstance(from_table, Bound) or from_table["type"] != "JOIN":
        return []
    return [*joins_in(from_table["left"]), *joins_in(from_table["right"]), from_table]


def get(expression: Expression | None, key: str) -> Any:
    """An entry of a syntax node, and None for anything else."""
    return expression.get(key) if isinstance(expression, dict) else None


def walk(tree: Any, stop_at: Callable[[Expression], bool] = lambda _: False) -> Iterator[Expression]:
    """Every part of a tree. One at which it stops is given, and what is inside that is not."""
    waiting = [tree]
    while waiting:
        if isinstance(part := waiting.pop(), list):
            waiting += reversed(part)
        elif isinstance(part, (dict, Bound)):
            yield part
            if not stop_at(part):
                waiting += [part.node] if isinstance(part, Bound) else reversed(part.values())


def own_parts(tree: Any) -> Iterator[Expression]:
    """The parts that belong to one SELECT, without those of the queries inside it."""
    return walk(tree, lambda part: isinstance(part, Select | SetOperation))


def column_refs(tree: Any) -> list[ColumnRef]:
    """The references to columns from outside the tree. For a query, these are what it is correlated by."""
    parts = list(walk(tree))
    inside = {part.alias for part in parts if isinstance(part, Source)}
    return list(dict.fromkeys(p for p in parts if isinstance(p, ColumnRef) and p.origin.source.alias not in inside))


def conjuncts(condition: Expression | None) -> list[Expression]:
    if get(condition, "type") == "CONJUNCTION_AND":
        return [part for child in get(condition, "children") for part in conjuncts(child)]
    return [condition] if condition else []


def function_name(expression: Expression) -> str:
    return str(get(expression, "function_name")).lower() if get(expression, "class") == "FUNCTION" else ""


def arguments(call: Expression) -> list[Expression]:
    return [argument["expression"] for argument in get(call, "arguments")]


def constant(expression: Expression) -> str | None:
    """A literal's text."""
    text: str | None = (get(expression, "literal") or {}).get("text")
    return text


def is_window(expression: Expression) -> bool:
    return bool(get(expression, "class") == "WINDOW")


def is_aggregate(expression: Expression) -> bool:
    return bool(name := function_name(expression)) and name in _aggregate_functions()


def generates_rows(expression: Expression) -> bool:
    return function_name(expression) in _ROW_GENERATORS


@cache
def _aggregate_functions() -> set[str]:
    listing = "select distinct function_name from duckdb_functions() where function_type = 'aggregate'"
    return {name for (name,) in ask_parser(listing)} | _AGGREGATE_MACROS


def template(sql: str, **parts: Expression) -> Expression:
    """An expression, with these parts in the place of each `$name`."""
    filled: Expression = rewritten(
        parse_expression(sql), lambda node: parts[node["identifier"]] if node.get("class") == "PARAMETER" else None
    )
    return filled


def plain(tree: Any, instead: Mapping[Bound, Any] | None = None) -> Any:
    """The tree as DuckDB takes it, with some parts replaced."""
    if isinstance(tree, Bound):
        node = plain(instead.get(tree, tree.node) if instead else tree.node, instead)
        return node | {"alias": tree.name} if isinstance(tree, Named) else node
    if isinstance(tree, list):
        return [plain(item, instead) for item in tree]
    return {key: plain(value, instead) for key, value in tree.items()} if isinstance(tree, dict) else tree


def sql_of(query: Expression, instead: Mapping[Bound, Any] | None = None) -> str:
    return unparse(plain(query, instead))


def text_of(expression: Expression) -> str:
    """Equal for two expressions that compute the same thing in the same way."""
    return unparse_expression(plain(expression))
