"""The amounts of a new feed that belong to a whole order or invoice, and not to one of its lines."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from pipeline_assets.report.grain import orders_of
from pipeline_assets.scaffold.columns import ColumnDraft
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about
from pipeline_assets.sql import quoted
from pipeline_assets.storage.snapshots import empty_warehouse

_MOST_TRIED = 12


@dataclass(frozen=True)
class Documents:
    name: ColumnDraft
    amounts: list[ColumnDraft]
    own: list[ColumnDraft]
    """The columns that never differ between the lines of one."""
    on_first_lines: list[ColumnDraft]
    """The columns that its further lines leave blank."""


def on_each_line(name: ColumnDraft, amounts: list[ColumnDraft], columns: Sequence[ColumnDraft]) -> Documents:
    """For amounts that are repeated on each line of their invoice, or may be."""
    lines = pl.DataFrame({column.name: column.examined.text for column in columns}).drop_nulls(name.name)
    varies = lines.group_by(name.name).agg(pl.all().drop_nulls().n_unique() > 1).drop(name.name).max()
    return Documents(name, amounts, [c for c in columns if c is not name and not varies[c.name][0]], [])


def on_first_lines(columns: Sequence[ColumnDraft]) -> Documents | None:
    """Told as the owner's page tells it, by the first amount that only an order's first line has."""
    summed = [c for c in columns if not c.not_summed and c.examined.is_number]
    sparse = [c for c in summed if is_about(c.examined.name, Topic.MONEY) and c.examined.values.has_nulls()]
    if not sparse:
        return None
    cells = {
        c.name: c.examined.values if c.examined.is_number and c.kind != "Text" else c.examined.text for c in columns
    }
    dated = [column.name for column in columns if column.examined.is_dated]
    lines = pl.DataFrame(cells).drop(dated).with_row_index("source_line").with_columns(source_file=pl.lit(""))
    by_sql = {quoted(column.name): column for column in columns if column.name not in dated}
    with empty_warehouse() as warehouse, warehouse.viewing("lines", lines):
        for amount in sorted(sparse, key=lambda column: column.examined.values.null_count())[:_MOST_TRIED]:
            if orders := orders_of(warehouse, "lines", quoted(amount.name), list(by_sql)):
                own, first = ([c for sql, c in by_sql.items() if sql in found] for found in orders[1:])
                amounts = [column for column in columns if not column.not_summed and column in first]
                return Documents(by_sql[orders.name], amounts, own, first)
    return None


def has_summary_lines(orders: Documents, amounts: Sequence[ColumnDraft], columns: Sequence[ColumnDraft]) -> bool:
    """Whether each order of several items has a line above them that names none, and adds up their quantities."""
    is_first = pl.select(pl.any_horizontal(one.examined.values.is_not_null() for one in orders.amounts)).to_series()
    heads = is_first & ~is_first.shift(-1, fill_value=True)
    texts = (column.examined.text for column in columns if column.kind == "Text")
    if not heads.any() or not any((text.is_null() == heads).all() for text in texts):
        return False
    for column in (column for column in amounts if column.examined.is_number):
        lines = pl.DataFrame({"order": is_first.cum_sum(), "own": column.examined.values.fill_null(0)})
        sums = (
            lines.group_by("order").agg(pl.len(), first=pl.first("own"), whole=pl.sum("own")).filter(pl.col("len") > 1)
        )
        if ((2 * sums["first"] == sums["whole"]) & (sums["first"] != 0)).all():
            return True
    return False
