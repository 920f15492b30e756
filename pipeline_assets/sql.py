"""Writing SQL so that users' text stays text, and reading it with DuckDB's own parser."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from functools import cache, lru_cache, partial
from itertools import pairwise
from threading import Lock
from typing import TYPE_CHECKING, Any

from pipeline_assets.errors import UsageError

if TYPE_CHECKING:
    import duckdb

Node = dict[str, Any]
"""Part of a syntax tree, as DuckDB's `json_serialize_sql` gives it. Trees are shared, so they are never changed."""
ColumnName = tuple[str, ...]
"""A column as it is written, in lower case: `("farm_id",)` or `("turbines", "farm_id")`."""

_PARSER_LOCK = Lock()
_LONGEST_PLAIN_LIST = 500


class UnparsableSql(UsageError):
    """The text is not one SELECT that DuckDB can give a tree for."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quoted_list(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, names))


def hashable(value: str, sql_type: str) -> str:
    """Arguments for DuckDB's `hash`, which confuses a wide 0 with -1, a day with a month, and [] with null."""
    if sql_type == "INTERVAL" or sql_type.endswith("]") or sql_type.startswith(("STRUCT", "MAP")):
        return f"{value}::varchar"
    return f"{value}, {value} < 0" if sql_type.startswith(("HUGEINT", "DECIMAL")) else value


def literal(value: object) -> str:
    match value:
        case None:
            return "null"
        case bool() | int() | float() | Decimal():
            return f"({value})" if str(value).startswith("-") else str(value).lower()  # Two minuses start a comment.
        case datetime():
            return f"timestamp '{value}'"
        case date():
            return f"date '{value}'"
        case list() | tuple() | set() | frozenset():
            return f"[{', '.join(map(literal, value))}]"
        case _:
            return "'" + str(value).replace("'", "''") + "'"


def is_among(expression: str, values: Iterable[object]) -> str:
    """A condition that DuckDB can use to skip whole blocks of a table."""
    listing = ", ".join(literals := list(map(literal, values)))
    if len(literals) > _LONGEST_PLAIN_LIST:  # DuckDB's time to plan a plain list grows with its square.
        return f"{expression} in (select unnest([{listing}]))"
    return f"{expression} in ({listing})" if listing else "false"


def any_of(conditions: Iterable[str]) -> str:
    return " or ".join(f"({condition})" for condition in conditions) or "false"


def all_of(conditions: Iterable[str]) -> str:
    return " and ".join(f"({condition})" for condition in conditions) or "true"


def tokens(sql: str) -> list[str]:
    """The text cut at the start of each token. Each piece keeps the space after it, so they join up again."""
    import duckdb

    encoded = sql.encode()
    cuts = sorted({0, len(encoded), *(start for start, _ in duckdb.tokenize(sql))})
    return [encoded[start:end].decode() for start, end in pairwise(cuts)]


def words_in(sql: str) -> set[str]:
    """The names and keywords in a piece of SQL, which need not parse."""
    words = (token.strip().lower() for token in tokens(sql))
    return {word.strip('"') for word in words if word.isidentifier() or word.startswith('"')}


def columns_of(table: str, sql: str) -> list[str]:
    """The columns that a piece of SQL names as `<table>.<column>`."""
    return [column for _, column in _mentions(table, tokens(sql))] if table in sql.lower() else []


def with_flat_names(table: str, sql: str) -> str:
    """Makes each `<table>.<column>` one quoted name, and leaves the rest as it is written."""
    parts = tokens(sql) if table in sql.lower() else [sql]
    for at, column in _mentions(table, parts):
        parts[at : at + 3] = "", "", quoted(f"{table}.{column}") + parts[at + 2][len(parts[at + 2].rstrip()) :]
    return "".join(parts)


def _mentions(table: str, parts: list[str]) -> list[tuple[int, str]]:
    words = [part.strip().strip('"').lower() for part in parts]
    return [(at, words[at + 2]) for at in range(len(words) - 2) if words[at : at + 2] == [table, "."]]


def with_sql(sql: str, pieces: Mapping[str, str]) -> str:
    """Puts each piece of SQL in the place of its `$name`, outside strings, quoted names and comments."""
    if "$" not in sql:
        return sql
    parts = tokens(sql)
    for at, (sign, word) in enumerate(pairwise(list(parts))):
        if sign.endswith("$") and not sign.startswith(("$$", "--")) and (name := word.rstrip()) in pieces:
            parts[at], parts[at + 1] = sign[:-1], pieces[name] + word[len(name) :]
    return "".join(parts)


def ask_parser(sql: str, *parameters: object) -> list[tuple[Any, ...]]:
    """Runs SQL in an empty database of this process's own."""
    with _PARSER_LOCK:
        return _parser().execute(sql, parameters).fetchall()


@cache
def _parser() -> "duckdb.DuckDBPyConnection":
    import duckdb

    return duckdb.connect(config={"threads": 1, "enable_external_access": False})


@lru_cache(maxsize=1024)
def parse(select: str) -> Node:
    [(text,)] = ask_parser("select json_serialize_sql(?)", select)
    parsed = json.loads(text)
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise UnparsableSql(parsed.get("error_message", "It must hold exactly one SELECT."))
    node: Node = parsed["statements"][0]["node"]
    return node


def unparse(select: Node) -> str:
    statement = json.dumps({"error": False, "statements": [{"node": select, "named_param_map": []}]})
    return str(ask_parser("select json_deserialize_sql(?)", statement)[0][0])


def parse_expression(expression: str) -> Node:
    try:
        select = parse(f"select (\n{expression}\n)")
    except UnparsableSql as error:
        raise UnparsableSql(f"{expression} is not a SQL expression: {error}.") from None
    items: list[Node] = select.get("select_list", [])
    if len(items) != 1 or select["from_table"]["type"] != "EMPTY" or select["where_clause"]:
        raise UnparsableSql(f"{expression} is more than one SQL expression.")
    return items[0]


def unparse_expression(expression: Node) -> str:
    return unparse(parse("select 1") | {"select_list": [expression | {"alias": ""}]}).removeprefix("SELECT ")


def column_node(*parts: str) -> Node:
    return {"class": "COLUMN_REF", "type": "COLUMN_REF", "alias": "", "column_names": list(parts)}


def rewritten(tree: Any, replacement: Callable[[Node], Any]) -> Any:
    """A copy of a tree. From the top down, a node for which `replacement` gives anything but None is replaced."""
    if isinstance(tree, list):
        return [rewritten(item, replacement) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if (new := replacement(tree)) is not None:
        return new
    return {key: rewritten(value, replacement) for key, value in tree.items()}


def nodes(tree: Any) -> Iterator[Node]:
    """Every node once, even if the tree has it in several places."""
    waiting, seen = [tree], set()
    while waiting:
        if isinstance(part := waiting.pop(), list):
            waiting += part
        elif isinstance(part, dict) and id(part) not in seen:
            seen.add(id(part))
            waiting += part.values()
            yield part


def lambda_parameters(node: Node) -> set[str]:
    """The names that a node gives a meaning of their own, if it is a lambda. `a -> b` reads JSON, and is none."""
    if node.get("class") != "LAMBDA" or node["syntax_type"] != "LAMBDA_KEYWORD":
        return set()
    return {part["column_names"][0].lower() for part in nodes(node["lhs"]) if "column_names" in part}


def without_method_call(node: Node) -> Node:
    """`name.lower()` as `lower(name)`. The parser takes the column for the function's schema."""
    *owner, function = node["qualified_name"]["path"] if node.get("class") == "FUNCTION" else [""]
    if not owner or owner[-1].lower() in ("main", "pg_catalog"):
        return node
    arguments = [{"name": "", "expression": column_node(*owner)}, *node["arguments"]]
    return node | {"catalog": "", "schema": "", "qualified_name": {"path": [function]}, "arguments": arguments}


def columns_in(expression: str) -> set[ColumnName]:
    """The columns that an expression reads."""
    found: set[ColumnName] = set()

    def visit(shadowed: set[str], node: Node) -> Any:
        if parameters := lambda_parameters(node):
            return rewritten(node["expr"], partial(visit, shadowed | parameters))
        if (call := without_method_call(node)) is not node:
            return rewritten(call, partial(visit, shadowed))
        name = tuple(part.lower() for part in node.get("column_names", ()))
        found.update([name] if name and name[0] not in shadowed else [])
        return None

    if expression.strip():
        rewritten(parse_expression(expression), partial(visit, set()))
    return found
