"""What a SELECT reads: tables, and the clock."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from pipeline_assets.sql import Node, UnparsableSql, nodes, parse, quoted, rewritten, unparse, words_in

SELF_CONTAINED = "SELF_CONTAINED"
"""The type of a node that stands for a recursive CTE that reads no table."""
_OTHER_SCHEMAS = ("information_schema", "ledger", "pg_catalog", "staging", "state", "work")
CLOCK_KEYWORDS = frozenset({"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"})
_CLOCK_FUNCTIONS = CLOCK_KEYWORDS | {
    *("ago", "current_localtime", "current_localtimestamp", "get_current_time", "get_current_timestamp"),
    *("now", "today", "transaction_timestamp"),
}


class Inputs(NamedTuple):
    tables: frozenset[str]
    """In lower case. May hold names that are not the business's tables."""
    reads_clock: bool


@lru_cache(maxsize=1024)
def inputs_of(sql: str) -> Inputs:
    try:
        tree = without_ctes(parse(sql))
    except (UnparsableSql, RecursionError):
        # A PIVOT that finds its own columns has no tree, and a mistake is reported when the table is built.
        words = words_in(sql)
        return Inputs(frozenset(words), not words.isdisjoint(_CLOCK_FUNCTIONS))
    tables: set[str] = set()
    reads_clock = False
    for node in nodes(tree):
        if node.get("type") == "BASE_TABLE":
            tables.add(table_name(node))
        elif node.get("type") == "TABLE_FUNCTION" and node["function"]["function_name"] in ("query", "query_table"):
            tables.update(word for part in nodes(node) if "text" in part for word in words_in(part["text"]))
        elif node.get("type") == SELF_CONTAINED:
            reads_clock = reads_clock or not words_in(node["sql"]).isdisjoint(_CLOCK_FUNCTIONS)
        elif "class" in node:
            reads_clock = reads_clock or _is_clock(node)
    return Inputs(frozenset(tables), reads_clock)


def table_name(node: Node) -> str:
    """With its schema only if it is not one of the business's. In `shop.stg_sales`, shop is the database."""
    schema, name = str(node["schema_name"]).lower(), str(node["table_name"]).lower()
    return f"{schema}.{name}" if schema in _OTHER_SCHEMAS else name


def _is_clock(node: Node) -> bool:
    if node["class"] == "COLUMN_REF":
        return len(node["column_names"]) == 1 and node["column_names"][0].lower() in CLOCK_KEYWORDS
    name = node.get("function_name", "").lower()
    return name in _CLOCK_FUNCTIONS or (name == "age" and len(node["arguments"]) == 1)


def without_ctes(tree: Any, ctes: Mapping[str, Node] | None = None) -> Any:
    """Each use of a CTE becomes a subquery, so every table name that is left is a real table's."""
    known = ctes or {}

    def replacement(node: Node) -> Node | None:
        if entries := node.get("cte_map", {}).get("map"):
            inner = dict(known)
            for entry in entries:
                inner[entry["key"].lower()] = _inlined(entry["key"].lower(), entry["value"], inner)
            return dict(without_ctes(node | {"cte_map": {"map": []}}, inner))
        is_bare = node.get("type") == "BASE_TABLE" and node["schema_name"].lower() in ("", "recurring")
        if is_bare and (cte := known.get(node["table_name"].lower())):
            renamed = node["column_name_alias"]
            return subquery_node(cte["query_node"], node["alias"] or node["table_name"]) | {
                "column_name_alias": renamed + cte["aliases"][len(renamed) :],
                "sample": node["sample"],
            }
        return None

    return rewritten(tree, replacement)


def _inlined(name: str, cte: Node, earlier: Mapping[str, Node]) -> Node:
    if cte["query_node"]["type"] == "RECURSIVE_CTE_NODE":
        if {table_name(node) for node in nodes(cte) if node.get("type") == "BASE_TABLE"} <= {name}:
            # It reads only itself, as a calendar does. Kept as text, it is one more source of generated rows.
            whole = parse(f"from {quoted(name)}") | {"cte_map": {"map": [{"key": name, "value": cte}]}}
            return cte | {"query_node": {"type": SELF_CONTAINED, "sql": unparse(whole)}}
        # Where it names itself it reads no table. The binder goes no further than the recursion.
        earlier = {**earlier, name: cte | {"query_node": parse("select null")}}
    return cte | {"query_node": without_ctes(cte["query_node"], earlier)}


def subquery_node(query: Any, alias: str) -> Node:
    """`(query) as alias`, for a FROM clause."""
    return dict(parse("from (select 1)")["from_table"], subquery={"node": query, "named_param_map": []}, alias=alias)
