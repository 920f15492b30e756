"""Which rows a window function's result is made of: a frame, one other row, or the rows ranked before."""

from typing import Any

from pipeline_assets.models.analysis.relations import (
    Expression,
    Subquery,
    Unsupported,
    column_refs,
    template,
    text_of,
    walk,
)
from pipeline_assets.sql import Node, column_node, unparse_expression

_PICKS = ("lag", "lead", "first", "first_value", "last", "last_value", "nth_value")
_OF_WHOLE_PARTITION = ("percent_rank", "cume_dist", "ntile")


def operands_of(window: Node) -> tuple[list[Expression], list[Expression], Node]:
    """All its operands, the partition first; those that give its value; and the window over columns `w0...` of them."""
    if window["exclude_clause"] in ("GROUP", "TIES") or window["function_name"].lower() == "fill":
        raise Unsupported("a window with gaps in its frame")
    if window["function_name"].lower() in ("lag", "lead") and _has_default_from_elsewhere(window):
        raise Unsupported("a lag or lead whose default is a subquery or another column")
    operands: list[Expression] = []

    def column(operand: Expression | None) -> Node | None:
        if operand is None:
            return None
        operands.append(operand)
        return column_node(f"w{len(operands) - 1}")

    in_columns = window | {"partitions": [column(key) for key in window["partitions"]]}
    for listed in ("orders", "arg_orders", "arguments"):
        in_columns[listed] = [item | {"expression": column(item["expression"])} for item in window[listed]]
    for single in ("start_expr", "end_expr", "filter_expr"):
        in_columns[single] = column(window[single])
    # A rank has no arguments. It is computed from what it orders by.
    return operands, [item["expression"] for item in window["arguments"] or window["orders"]], in_columns


def framed_rows(window: Node, rows: str, keys: int, matches: str) -> str:
    """SQL for `_root` and the pointers of each row that is in a frame. `matches` pairs `_target` with its row, `q`.

    Rows are numbered in the window's order, so a frame is a run of numbers and its rows need never be listed.
    """
    partition = "".join(f", w{at}" for at in range(keys))
    first, last = _bounds(window)
    counted = unparse_expression(window["filter_expr"]) if window["filter_expr"] else "true"
    return f"""
        with numbered as materialized (
            select *, row(0{partition})::varchar as _partition, {_over(window, "row_number")} as _at from ({rows})
        ),
        frames as (
            select _root, _partition, _first, max(_last) as _last
            from _target join (select *, {first} as _first, {last} as _last from numbered) as q on {matches}
            group by all
        )
        select _root, numbered.*
        from (select distinct _root, _partition, unnest(range(_first, _last + 1)) as _at from frames)
        join numbered using (_partition, _at)
        where {counted}"""


def _has_default_from_elsewhere(window: Node) -> bool:
    """A default stands where there is no row to pick, so no frame leads to it. The row's own value is traced anyway."""
    value, default = window["arguments"][:1], window["arguments"][2:]
    own = {ref.origin for ref in column_refs(value)}
    has_subquery = any(isinstance(part, Subquery) for part in walk(default))
    return has_subquery or any(ref.origin not in own for ref in column_refs(default))


def _bounds(window: Node) -> tuple[str, str]:
    name = window["function_name"].lower()
    if name == "row_number":
        return "1", "_at"
    if name in ("rank", "dense_rank", "rank_dense"):
        return "1", f"{_over(window, 'rank')} - 1"
    if name in _OF_WHOLE_PARTITION:
        return "1", "count(*) over (partition by _partition)"
    # Where ties can change the result, they are broken as they were when the rows were numbered.
    if name in ("lag", "lead") or "ROWS" in window["start"] + window["end"]:
        [order] = _node("rank() over (order by _at)")["orders"]
        window = window | {"orders": [order]}
    if name not in _PICKS:
        return _over(window, "min", "_at"), _over(window, "max", "_at")
    value, *others = window["arguments"]
    at = column_node("_at")
    if window["ignore_nulls"]:
        at = _node("case when $value is not null then _at end", value=value["expression"])
    picked = unparse_expression(window | {"arguments": [value | {"expression": at}, *others[:1]]})
    return picked, picked


def _over(window: Node, function: str, argument: str = "") -> str:
    """Another function over the same window."""
    shape = {key: window[key] for key in ("partitions", "orders", "start", "end", "start_expr", "end_expr")}
    return text_of(_node(f"{function}({argument}) over ()") | shape)


def _node(sql: str, **parts: Expression) -> Any:
    return template(sql, **parts)
