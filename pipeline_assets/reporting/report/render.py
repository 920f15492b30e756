"""Putting a report's page together."""

from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.reporting.formatting import as_text, markdown_text
from pipeline_assets.reporting.report.charts import data_url
from pipeline_assets.reporting.report.page import Page
from pipeline_assets.reporting.report.plain import write_plain
from pipeline_assets.reporting.status import Status, status_of
from pipeline_assets.storage.connection import Warehouse

_MOST_ERRORS = 100


def render_report(warehouse: Warehouse, context: BusinessContext) -> tuple[str, dict[str, str]]:
    """The page, and its answer and main chart as Markdown."""
    page, status = Page(warehouse, context), status_of(warehouse, context, with_files=False)
    if module := context.module("report"):
        module.write(page)
    else:
        write_plain(page, context, status)
    health = Page(warehouse, context)
    _write_health(health, status)

    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"shown": shown, "data_url": data_url}
    templates.tests["figure"] = lambda value: isinstance(value, int | float | Decimal)
    zone = ZoneInfo(context.settings.schedule_timezone or context.settings.timezone)
    html = templates.get_template("page.html").render(
        title=context.business.title,
        page=page,
        health=health.sections[0],
        status=status,
        as_of=f"{datetime.now(zone):%Y-%m-%d %H:%M} ({zone})",
    )
    metadata = {"answer": markdown_text(page.answer)}
    if main := next((chart for section in page.sections for chart in section.charts), None):
        metadata["chart"] = f"{markdown_text(main.title)}\n\n![chart]({data_url(main, 'png')})"
    return html, metadata


def shown(value: Any, heading: str) -> str:
    """Rounded for reading. Money, whose heading ends in a currency's code, keeps its cents."""
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return as_text(value)
    if isinstance(value, int):
        return str(value) if heading.lower().endswith(("_id", "line", "year")) else f"{value:,}"
    is_money = heading[-3:].isalpha() and heading[-3:].isupper()
    return f"{value:,.{2 if is_money or 0 < abs(float(value)) < 1 else 1}f}"


def _write_health(page: Page, status: Status) -> None:
    page.section("The health of the data", "Every record that was read is used, rejected, or replaced by a later one.")
    page.table(
        [
            {
                "Feed": feed.folder,
                "Files": feed.file_counts.get("loaded", 0),
                "Read": feed.rows.read,
                "Used": feed.rows.staged,
                "Rejected": feed.rows.rejected,
                "Replaced": feed.rows.replaced,
                "Newest day": feed.watermark,
            }
            for feed in status.feeds
        ]
    )
    tables = page.warehouse.relations()
    for feed in (feed for feed in status.feeds if f"err_{feed.feed}" in tables):
        errors = page.warehouse.rows(f"""
            select source_file as "File", source_line as "Line", if(kept, 'kept', 'rejected') as "Record",
                reason as "Problem"
            from err_{feed.feed} order by kept, source_file desc, source_line limit {_MOST_ERRORS}""")
        total = feed.rows.rejected + feed.rows.flagged
        page.table(
            errors,
            f"Open errors in {feed.folder}: {total:,}" + (f" (the first {len(errors)})" if total > len(errors) else ""),
        )
