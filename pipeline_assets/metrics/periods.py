"""Mending MetricFlow's SQL where it turns days into longer periods, and misses or repeats some of them."""

import re
from collections.abc import Sequence

from pipeline_assets.errors import UsageError
from pipeline_assets.sql import Node, all_of, any_of, nodes, parse, parse_expression, unparse, unparse_expression

CALENDAR_DAY = "metric_calendar_day"
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_DAY_OFFSET = re.compile(rf"(\w+\.(?:{CALENDAR_DAY}|metric_time__day)) - (INTERVAL \d+ (?:month|year)) = (.+)")
_PERIOD_OFFSET = re.compile(r"\.metric_time__(week|month|quarter|year) - INTERVAL (\d+) (\w+) =")
_TIME = re.compile(rf"metric_time__|{CALENDAR_DAY}")
_GRAIN = re.compile(r"(?:__|')(week|month|quarter|year)\b")


def with_whole_periods(sql: str, grains: Sequence[str], averaged_over: str) -> str:
    """`grains` are those asked for, the finest first. An average counts each `averaged_over`, even one with no rows."""
    _check_offsets(sql)
    if grains[0] in _MONTHS:
        sql = _DAY_OFFSET.sub(_moved_once, sql)
    tree = parse(sql)
    for select in [node for node in nodes(tree) if node.get("type") == "SELECT_NODE"]:
        for window in filter(_sums_up_a_period, list(nodes(select["select_list"]))):
            if window["function_name"] != "avg":
                _keep_one_day(select, window, grains)
            elif averaged_over:
                _count_every_day(select, window, averaged_over)
    return unparse(tree)


def _check_offsets(sql: str) -> None:
    """A year less a month is no year, so such a join would match nothing."""
    for grain, count, unit in _PERIOD_OFFSET.findall(sql):
        months = int(count) * _MONTHS.get(unit, 0)
        is_whole = unit == grain or (unit == "day" and int(count) % 7 == 0)
        if not (is_whole if grain == "week" else months and months % _MONTHS[grain] == 0):
            raise UsageError(f"This metric's offset is not a whole number of {grain}s. Ask --by a finer grain.")


def _moved_once(join: re.Match[str]) -> str:
    """Going back a month reaches 28 February four times and 31 March never, so each day goes forward instead.

    Only a month's last day lands on the last day of the other.
    """
    day, offset, source = join.groups()
    moved = f"({source} + {offset})::date"
    return f"{day} = if({source} = last_day({source}), last_day({moved}), least({moved}, last_day({moved}) - 1))"


def _sums_up_a_period(node: Node) -> bool:
    if node.get("class") != "WINDOW" or node["function_name"] not in ("first_value", "last_value", "avg"):
        return False
    keys = " ".join(map(unparse_expression, node["partitions"]))
    return bool(_TIME.search(keys)) and "mf_internal_uuid" not in keys  # That is a conversion metric's.


def _keep_one_day(select: Node, window: Node, grains: Sequence[str]) -> None:
    """A day with nothing in its window has no row, and another day must not stand in for it."""
    day = unparse_expression(window["orders"][0]["expression"])
    beside = f"{day} {'+' if window['function_name'] == 'last_value' else '-'} interval 1 {_grain_of(day)}"
    conditions = [any_of(f"date_trunc('{grain}', {beside}) <> date_trunc('{grain}', {day})" for grain in grains)]
    conditions += [unparse_expression(select["where_clause"])] if select["where_clause"] else []
    select["where_clause"] = parse_expression(all_of(conditions))


def _count_every_day(select: Node, window: Node, step: str) -> None:
    # Under an offset of months, the days are those of the period that was read.
    moved = re.search(r"last_day\(.*? \+ (to_(?:months|years)\(.*?INTEGER\)\))", unparse(select))
    starts = [key for key in map(unparse_expression, window["partitions"]) if _TIME.search(key)]
    back = f" - {moved[1]}" if moved else ""
    first = ", ".join(f"{start}{back}" for start in starts)
    after = ", ".join(f"{start}{back} + interval 1 {_grain_of(start)}" for start in starts)
    total = unparse_expression(window | {"function_name": "sum", "qualified_name": {"path": ["sum"]}})
    mean = parse_expression(f"{total} / date_diff('{step}', greatest({first}), least({after}))")
    mean["alias"] = window["alias"]
    window.clear()
    window.update(mean)


def _grain_of(time: str) -> str:
    return found[1] if (found := _GRAIN.search(time)) else "day"
