"""Mending MetricFlow's parsed query where it turns days into longer periods, and misses or repeats some of them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from pipeline_assets.errors import UsageError
from pipeline_assets.metrics.queries import TIME_GRAINS
from pipeline_assets.models.analysis.relations import constant, function_name
from pipeline_assets.sql import Node, all_of, any_of, nodes, parse, parse_expression, rewritten, unparse_expression

CALENDAR, CALENDAR_DAY, METRIC_TIME = "metric_calendar", "metric_calendar_day", "metric_time__"
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_CONVERSION_ID = "mf_internal_uuid"


class _Offset(NamedTuple):
    """A join's condition `<time> - interval <length> <unit> = <source>`, by which a metric reads an earlier period."""

    time: Node
    length: int
    unit: str
    source: Node

    @property
    def interval_sql(self) -> str:
        return f"interval {self.length} {self.unit}"

    @property
    def is_months_by_day(self) -> bool:
        return self.unit in _MONTHS and _grain_of(self.time) == "day"


def with_calendar(query: Node, calendar_sql: str) -> Node:
    """MetricFlow insists on a calendar table. A subquery takes its place."""
    calendar = parse(f"from {calendar_sql}")["from_table"]

    def replaced(node: Node) -> Node | None:
        is_calendar = node.get("type") == "BASE_TABLE" and node["table_name"] == CALENDAR
        return calendar | {"alias": node["alias"]} if is_calendar else None

    changed: Node = rewritten(query, replaced)
    return changed


def with_whole_periods(query: Node, grains: Sequence[str], averaged_over: str) -> Node:
    """`grains` are those asked for, the finest first. An average counts each `averaged_over`, even one with no rows."""
    for offset in filter(None, map(_offset, nodes(query))):
        _check(offset)
    is_by_months = grains[0] in _MONTHS

    def mended(node: Node) -> Node | None:
        if node.get("type") == "SELECT_NODE":
            moved = next((o for o in map(_offset, nodes(node)) if o and o.is_months_by_day and is_by_months), None)
            select = {key: rewritten(part, mended) for key, part in node.items()}
            return _with_whole_windows(select, grains, averaged_over, moved)
        if node.get("type") == "COMPARE_GREATERTHAN" and is_by_months:
            window = _offset({"type": "COMPARE_EQUAL", "left": node["right"], "right": node["left"]})
            return _after_a_whole_month(window) if window and window.is_months_by_day else None
        offset = _offset(node)
        return _moved_once(offset) if offset and offset.is_months_by_day and is_by_months else None

    changed: Node = rewritten(query, mended)
    return changed


def _offset(node: Node) -> _Offset | None:
    if node.get("type") != "COMPARE_EQUAL" or function_name(node["left"]) != "-":
        return None
    time, *lengths = (argument["expression"] for argument in node["left"]["arguments"])
    unit = function_name(lengths[0]).removeprefix("to_").removesuffix("s") if lengths else ""
    if unit not in TIME_GRAINS or not _is_time(time):
        return None
    return _Offset(time, int(next(filter(None, map(constant, nodes(lengths))))), unit, node["right"])


def _check(offset: _Offset) -> None:
    """A year less a month is no year, so such a join would match nothing."""
    grain, months = _grain_of(offset.time), offset.length * _MONTHS.get(offset.unit, 0)
    is_weeks = offset.unit == "week" or (offset.unit == "day" and offset.length % 7 == 0)
    if not (grain == "day" or (is_weeks if grain == "week" else months and months % _MONTHS[grain] == 0)):
        raise UsageError(f"This metric's offset is not a whole number of {grain}s. Ask --by a finer grain.")


def _moved_once(offset: _Offset) -> Node:
    """Going back a month reaches 28 February four times and 31 March never, so each day goes forward instead.

    Only a month's last day lands on the last day of the other.
    """
    day, source = unparse_expression(offset.time), unparse_expression(offset.source)
    moved = f"({source} + {offset.interval_sql})::date"
    return parse_expression(
        f"{day} = if({source} = last_day({source}), last_day({moved}), least({moved}, last_day({moved}) - 1))"
    )


def _after_a_whole_month(window: _Offset) -> Node:
    """A month back from 30 April would leave 31 March in the window."""
    day, source = unparse_expression(window.time), unparse_expression(window.source)
    back = f"({day} - {window.interval_sql})::date"
    return parse_expression(f"{source} > if({day} = last_day({day}), last_day({back}), {back})")


def _with_whole_windows(select: Node, grains: Sequence[str], averaged_over: str, moved: _Offset | None) -> Node:
    """A day with nothing in its window has no row. Another day must not stand in for it, and a mean must count it."""
    windows = filter(_sums_up_a_period, nodes(select["select_list"]))
    if conditions := [_is_end_of_period(window, grains) for window in windows if window["function_name"] != "avg"]:
        conditions += [unparse_expression(select["where_clause"])] if select["where_clause"] else []
        select = select | {"where_clause": parse_expression(all_of(conditions))}
    if averaged_over:
        select = select | {"select_list": rewritten(select["select_list"], partial(_mean, averaged_over, moved))}
    return select


def _sums_up_a_period(node: Node) -> bool:
    if node.get("class") != "WINDOW" or node["function_name"] not in ("first_value", "last_value", "avg"):
        return False
    return _is_time(node["partitions"]) and _CONVERSION_ID not in _columns(node["partitions"])


def _is_end_of_period(window: Node, grains: Sequence[str]) -> str:
    time = window["orders"][0]["expression"]
    day = unparse_expression(time)
    beside = f"{day} {'+' if window['function_name'] == 'last_value' else '-'} interval 1 {_grain_of(time)}"
    return any_of(f"date_trunc('{grain}', {beside}) <> date_trunc('{grain}', {day})" for grain in grains)


def _mean(step: str, moved: _Offset | None, window: Node) -> Node | None:
    if not _sums_up_a_period(window) or window["function_name"] != "avg":
        return None
    back = f" - {moved.interval_sql}" if moved else ""  # The days are then those of the period that was read.
    starts = {unparse_expression(key) + back: _grain_of(key) for key in window["partitions"] if _is_time(key)}
    after = ", ".join(f"{start} + interval 1 {grain}" for start, grain in starts.items())
    total = unparse_expression(window | {"function_name": "sum", "qualified_name": {"path": ["sum"]}})
    mean = f"{total} / date_diff('{step}', greatest({', '.join(starts)}), least({after}))"
    return parse_expression(mean) | {"alias": window["alias"]}


def _columns(tree: object) -> list[str]:
    return [node["column_names"][-1] for node in nodes(tree) if "column_names" in node]


def _is_time(tree: object) -> bool:
    return any(name == CALENDAR_DAY or name.startswith(METRIC_TIME) for name in _columns(tree))


def _grain_of(time: Node) -> str:
    """What `date_trunc` cuts it to, or else what its column's name ends in."""
    named = [*map(constant, nodes(time)), *(name.rpartition("__")[2] for name in _columns(time))]
    return next((grain for grain in named if grain and grain in TIME_GRAINS), "day")
