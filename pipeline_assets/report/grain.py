"""Telling an amount of a whole order, which stands on its first line alone, from an amount of each line."""

from collections.abc import Sequence
from typing import NamedTuple

from pipeline_assets.report.totals import NUMERIC
from pipeline_assets.sql import any_of, quoted
from pipeline_assets.storage.connection import Warehouse

_MOST_LINES = 100_000
_NAMING_TYPES = ("VARCHAR", "BIGINT", "INTEGER")


class Orders(NamedTuple):
    """Runs of lines that each have one value of an amount. The other fields hold some of the labels asked about."""

    name: str
    """The column that names an order."""
    own: set[str]
    """What never differs between the lines of an order."""
    on_first_lines: set[str]
    """Those of them that its further lines leave blank."""


def orders_of(warehouse: Warehouse, source: str, amount_sql: str, labels: Sequence[str]) -> Orders | None:
    """None unless most lines without the amount go on from a line with it. `labels` are SQL."""
    schema = warehouse.schema(f"from {source}")
    if not {"source_file", "source_line"} <= schema.keys():
        return None
    lines = f"""(
        select *, count(_amount) over (partition by source_file order by source_line) as _order
        from (select *, {amount_sql} as _amount from {source} limit {_MOST_LINES}))"""
    columns = {quoted(name): kind for name, kind in schema.items() if not name.startswith("source_")}
    if not (name := _naming_column(warehouse, lines, columns)):
        return None
    own, on_first_lines = set[str](), set[str]()
    if labels:
        of_each = ", ".join(
            f"(min({label}) is not distinct from max({label}), count({label}) filter (_amount is null) = 0) as _{at}"
            for at, label in enumerate(labels)
        )
        [found] = warehouse.tuples(f"""
            select {", ".join(f"(bool_and(_{at}[1]), bool_and(_{at}[2]))" for at in range(len(labels)))} from (
                select {of_each} from (from {lines} qualify {_goes_on(name)} or {name} is null)
                group by source_file, _order)""")
        own = {label for label, (is_same, _) in zip(labels, found, strict=True) if is_same}
        on_first_lines = {label for label, (_, is_blank) in zip(labels, found, strict=True) if is_blank}
    return Orders(name, own, on_first_lines)


def _naming_column(warehouse: Warehouse, lines: str, columns: dict[str, str]) -> str:
    """No two orders of a file share it. Further lines repeat it, or leave it blank and have a figure of their own."""
    if not (names := [column for column, kind in columns.items() if kind in _NAMING_TYPES]):
        return ""
    has_figures = any_of(f"count({column}) = count(*)" for column, kind in columns.items() if NUMERIC.match(kind))
    tests = ", ".join(
        f"""(count(distinct (source_file, {name})) filter (_amount is not null and {name} is not null) = count(_amount),
        2 * count(*) filter (_amount is null and _order > 0 and _goes_on_{at}) > count(*) - count(_amount),
        count(_amount) between 2 and count(*) - 1 and count({name}) = count(_amount) and ({has_figures}))"""
        for at, name in enumerate(names)
    )
    going_on = ", ".join(f"{_goes_on(name)} as _goes_on_{at}" for at, name in enumerate(names))
    [found] = warehouse.tuples(f"select {tests} from (select *, {going_on} from {lines})")
    unique = [(name, *how) for name, (is_unique, *how) in zip(names, found, strict=True) if is_unique]
    repeated = (name for name, is_repeated, _ in unique if is_repeated)
    return next(repeated, "") or next((name for name, _, is_left_blank in unique if is_left_blank), "")


def _goes_on(name: str) -> str:
    return f"{name} = first({name}) over (partition by source_file, _order order by source_line)"
