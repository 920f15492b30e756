"""Whether a blank value is unknown, or only means that the record has none."""

import re

from pipeline_assets.report.totals import NUMERIC, PART, Subject, Total
from pipeline_assets.sql import quoted, words_in
from pipeline_assets.storage.connection import Warehouse

_SIDE = re.compile(r"(?i)\b(debit|credit|withdrawal|deposit)s?\b")
_OF_SOME_RECORDS = re.compile(r"(?is)case when ((?:(?!\bwhen\b).)+) then ((?:(?!\b(?:when|else)\b).)+) end")


def unknown_when(warehouse: Warehouse, subject: Subject, total: Total) -> str:
    """A condition for the records whose value is unknown. It is empty if a blank counts as 0."""
    scope, value = "true", total.sql
    if split := _OF_SOME_RECORDS.fullmatch(total.sql):
        scope, value = split.groups()
    elif total.is_split:
        return ""
    if PART.search(total.label) or _SIDE.search(total.label):
        return ""
    every_row = f"(select *, {value} as _value from {subject.source})"
    rows = f"(from {every_row} where {scope})"
    [(filled, count)] = warehouse.tuples(f"select count(_value), count(*) from {rows}")
    if filled < count:
        own, schema = words_in(value), warehouse.schema(f"from {subject.source}")
        others = {quoted(c): kind for c, kind in schema.items() if c not in own and not c.startswith("source_")}
        is_extra = total is not subject.totals[0] and filled < count / 2
        if filled and (is_extra or _has_other_side(warehouse, rows, others)):
            return ""
        if _is_on_first_lines(warehouse, every_row, others):
            return ""
    return f"({scope}) and ({value}) is null"


def _has_other_side(warehouse: Warehouse, rows: str, columns: dict[str, str]) -> bool:
    """As with money in and money out: another number is given on every record without it, and on none with it."""
    tests = [
        f"bool_and(if(_value is null, {column} is not null, _value = 0 or coalesce({column}, 0) = 0))"
        f" and bool_or({column} <> 0)"
        for column, kind in columns.items()
        if NUMERIC.match(kind) and "[" not in kind
    ]
    return bool(tests and warehouse.value(f"select {' or '.join(tests)} from {rows}"))


def _is_on_first_lines(warehouse: Warehouse, rows: str, columns: dict[str, str]) -> bool:
    """As with an order's total: one line of each order has it, and the others lack some further column too."""
    lacking = [f"(count({c}) > 0 and count({c}) filter (_value is null) = 0)" for c in columns]
    if not (lacking and warehouse.value(f"select {' or '.join(lacking)} from {rows}")):
        return False
    return any(
        warehouse.value(f"select bool_and(is_once) from (select count(_value) = 1 as is_once from {rows} group by {c})")
        for c, kind in columns.items()
        if kind in ("VARCHAR", "BIGINT", "INTEGER")
    )
