"""The report of a business that has no `report.py`: its metrics over time, and its marts."""

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.reporting.metrics import metric_catalog
from pipeline_assets.reporting.report.page import Page
from pipeline_assets.reporting.status import Status
from pipeline_assets.sql import quoted_list
from pipeline_assets.wording import counted

_MOST_CHARTS = 6
_MOST_ROWS = 200


def write_plain(page: Page, context: BusinessContext, status: Status) -> None:
    staged, rejected = (sum(getattr(feed.rows, name) for feed in status.feeds) for name in ("staged", "rejected"))
    newest = max((feed.watermark for feed in status.feeds if feed.watermark), default=None)
    through = f", through {newest}" if newest else ""
    page.lead(f"The warehouse holds {counted(staged, 'record')}{through}; {rejected or 'none'} rejected.")
    if (context.folder / "metrics.yml").exists():
        page.section("Metrics by day")
        for name, description in list(metric_catalog(context).metrics.items())[:_MOST_CHARTS]:
            page.lines(
                description or name, [(name, row["day"], row[name]) for row in page.metrics(name, by=["day"])], name
            )
    for table in (table for table in context.business.tables if not table.name.startswith("int_")):
        page.section(table.name, table.description)
        order = f"{quoted_list([table.day])} desc" if table.day else quoted_list(table.key) or "all"
        rows = page.warehouse.rows(f"from {table.name} order by {order} limit {_MOST_ROWS}")
        page.table(
            rows, f"Its first {_MOST_ROWS} rows" if len(rows) == _MOST_ROWS else f"Its {counted(len(rows), 'row')}"
        )
