"""What a total's blank values mean: that they are unknown, that the record has none, or that its order has it."""

import re
from typing import NamedTuple

from pipeline_assets.report.grain import Orders, orders_of
from pipeline_assets.report.totals import NUMERIC, PART, Subject, Total
from pipeline_assets.sql import quoted, words_in
from pipeline_assets.storage.connection import Warehouse

_SIDE = re.compile(r"(?i)\b(debit|credit|withdrawal|deposit)s?\b")
_OF_SOME_RECORDS = re.compile(r"(?is)case when ((?:(?!\bwhen\b).)+) then ((?:(?!\b(?:when|else)\b).)+) end")


class Blanks(NamedTuple):
    unknown_when: str = ""
    """A condition for the records whose value is unknown. It is empty if a blank counts as 0."""
    orders: Orders | None = None
    """If the total is of whole orders."""


def blanks_of(warehouse: Warehouse, subject: Subject, total: Total) -> Blanks:
    scope, value = "true", total.sql
    if split := _OF_SOME_RECORDS.fullmatch(total.sql):
        scope, value = split.groups()
    elif total.is_split:
        return Blanks()
    if total.flow or _SIDE.search(total.label):
        return Blanks()
    rows = f"(select *, {value} as _value from {subject.source} where {scope})"
    [(filled, count, has_blanks)] = warehouse.tuples(f"""
        select count({value}) filter ({scope}), count(*) filter ({scope}), count({value}) < count(*)
        from {subject.source}""")
    if filled and filled < count and _has_other_side(warehouse, rows, words_in(value)):
        return Blanks()
    labels = list(subject.categories.values())
    orders = orders_of(warehouse, subject.source, value, labels) if has_blanks else None
    is_extra = total is not subject.totals[0] and 0 < filled < count / 2
    if filled == count or PART.search(total.label) or (is_extra and not orders):
        return Blanks("", orders)
    unknown = f"({scope}) and ({value}) is null"
    if orders:
        having_it = f"select {orders.name} from {subject.source} where ({value}) is not null"
        unknown += f" and {orders.name} not in ({having_it} and {orders.name} is not null)"
    return Blanks(unknown, orders)


def _has_other_side(warehouse: Warehouse, rows: str, own: set[str]) -> bool:
    """As with money in and money out: another number is given on every record without it, and on none with it."""
    columns = [
        quoted(name)
        for name, kind in warehouse.schema(f"from {rows}").items()
        if NUMERIC.match(kind) and "[" not in kind and name not in own and not name.startswith(("source_", "_"))
    ]
    tests = [
        f"bool_and(if(_value is null, {column} is not null, _value = 0 or coalesce({column}, 0) = 0))"
        f" and bool_or({column} <> 0)"
        for column in columns
    ]
    return bool(tests and warehouse.value(f"select {' or '.join(tests)} from {rows}"))
