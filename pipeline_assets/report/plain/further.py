"""Below the totals: its other metrics, and its own tables."""

from contextlib import suppress

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import UsageError
from pipeline_assets.metrics.compiler import metric_catalog, metric_names
from pipeline_assets.report.numbers import (
    in_words,
)
from pipeline_assets.report.page import Page
from pipeline_assets.report.totals import summed_metrics
from pipeline_assets.sql import quoted_list
from pipeline_assets.wording import counted

_MOST_ROWS = 200


def write_other_metrics(page: Page, context: BusinessContext) -> None:
    """Ratios and the like, which only the semantic layer can work out."""
    charts, summed = [], summed_metrics(context)
    for name in (name for name in metric_names(context) if name not in summed):
        description = metric_catalog(context).metrics[name]
        with suppress(UsageError):  # Not every metric can be had by month.
            points = [(in_words(name), row["month"], row[name]) for row in page.metrics(name, by=["month"])]
            charts.append((description.rstrip(".") or in_words(name), points))
    if charts:
        page.section("Other figures by month", "The first and the latest month may be incomplete.")
    for title, points in charts:
        page.lines(title, points, "")


def write_tables(page: Page, context: BusinessContext) -> None:
    tables = [table for table in context.business.tables if not table.name.startswith("int_")]
    if tables:
        page.section("Tables")
    for table in tables:
        order = f"{quoted_list([table.day])} desc" if table.day else quoted_list(table.key) or "all"
        count = page.warehouse.value(f"select count(*) from {table.name}")
        rows = page.warehouse.rows(f"from {table.name} order by {order} limit {_MOST_ROWS}")
        page.table(
            [{in_words(name): value for name, value in row.items()} for row in rows],
            f"{in_words(table.name)}: {table.description.rstrip('.')} ({counted(count, 'row')})",
            query=f"from {table.name}",
            count=count,
        )
