"""What a name means at one place in a query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pipeline_assets.models.analysis.relations import (
    ColumnRef,
    Expression,
    Origin,
    Source,
    Unsupported,
    template,
)
from pipeline_assets.sql import Node, ask_parser, column_node, literal, quoted, unparse_expression

Column = tuple[str, Expression]


@dataclass
class Scope:
    outer: "Scope | None" = None
    tables: dict[str, Source] = field(default_factory=dict)
    """By the name that the query gives them, in lower case."""
    columns: list[Column] = field(default_factory=list)
    """What `*` stands for. A column of USING is there once."""
    aliases: dict[str, Expression] = field(default_factory=dict)

    def resolve(self, parts: Sequence[str]) -> Expression | None:
        """In DuckDB's order: a table's column, a struct's field, an alias, and then the enclosing query."""
        for at in range(min(len(parts) - 1, 3)):  # The table may come after its database and schema.
            source = self.tables.get(parts[at].lower())
            if source and (found := find(columns_of(source), parts[at + 1])):
                return _field(found, parts[at + 2 :])
        if found := find(self.columns, parts[0]) or self.aliases.get(parts[0].lower()):
            return _field(found, parts[1:])
        return self.outer.resolve(parts) if self.outer else None

    def expand(self, star: Node) -> Iterator[tuple[str, Expression]]:
        """The columns of `*`, `table.*` or `COLUMNS(...)`. What REPLACE gives is still to be bound."""
        owner = star["relation_name"].lower()
        if owner and owner not in self.tables:
            raise Unsupported(f"{star['relation_name']}.*, which is no table")
        columns = columns_of(self.tables[owner]) if owner else self.columns
        if star["expr"]:
            columns = [(name, value) for name in _chosen(star, columns) if (value := find(columns, name))]
        excluded = [{"table": "", "column": name} for name in star["exclude_list"]] + star["qualified_exclude_list"]
        replaced = {entry["key"].lower(): entry["value"] for entry in star["replace_list"]}
        for name, value in columns:
            if not any(self._is_named(entry, name, value) for entry in excluded):
                renamed = [entry["value"] for entry in star["rename_list"] if self._is_named(entry["key"], name, value)]
                yield (renamed[0] if renamed else name), replaced.get(name.lower(), value)

    def _is_named(self, wanted: Node, name: str, value: Expression) -> bool:
        if wanted["column"].lower() != name.lower():
            return False
        if not wanted.get("table"):
            return True
        return isinstance(value, ColumnRef) and value.origin.source is self.tables.get(wanted["table"].lower())


def columns_of(source: Source) -> list[Column]:
    return [
        (name, ColumnRef(column_node(source.alias, name), Origin(source, position)))
        for position, name in enumerate(source.columns)
    ]


def find(columns: Sequence[Column], name: str) -> Expression | None:
    wanted = name.lower()
    found = next((value for other, value in columns if other.lower() == wanted), None)
    # Each mention is an object of its own, so that one can be told from another.
    return ColumnRef(found.node, found.origin) if isinstance(found, ColumnRef) else found


def distinct_names(names: Sequence[str]) -> list[str]:
    """A repeated name gets a number, as DuckDB gives it."""
    taken: dict[str, str] = {}
    for name in names:
        numbered = (f"{name}_{number}" if number else name for number in range(len(names) + 1))
        free = next(candidate for candidate in numbered if candidate.lower() not in taken)
        taken[free.lower()] = free
    return list(taken.values())


def _field(value: Expression, path: Sequence[str]) -> Expression:
    if path and isinstance(value, ColumnRef):
        return ColumnRef(column_node(*value.node["column_names"], *path), value.origin, is_field=True)
    for name in path:
        value = template(f"$value[{literal(name)}]", value=value)
    return value


def _chosen(star: Node, columns: Sequence[Column]) -> list[str]:
    """DuckDB itself applies the pattern, list or lambda of COLUMNS."""
    row = ", ".join(f"null as {quoted(name)}" for name, _ in columns)
    return [name for name, *_ in ask_parser(f"describe select {unparse_expression(star)} from (select {row})")]
