"""Putting a report's page together, as one file that asks for nothing."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from functools import cache
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import duckdb
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.formatting import markdown_text, printable
from pipeline_assets.quality.status import status_of
from pipeline_assets.report import restated
from pipeline_assets.report.charts import svg
from pipeline_assets.report.health import write_health
from pipeline_assets.report.notices import notices_of
from pipeline_assets.report.numbers import shown
from pipeline_assets.report.packing import as_json, pack
from pipeline_assets.report.page import Page
from pipeline_assets.report.plain.sections import write_plain
from pipeline_assets.report.records import Selection
from pipeline_assets.report.rejects import Rejects, rejects_of
from pipeline_assets.report.subpage import Notice, Room, Subpage
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.wording import shell_argument

MOST_PAGE_BYTES = 2_900_000
_HEALTH_BYTES = 400_000
_TEMPLATES = Path(__file__).parent / "templates"
_DATA = "<!--data-->"
_NOTICES = re.compile(r"(?s)<!--notices-->.*?<!--/notices-->")


class Report:
    """What the engine knows is gathered first, so that it can be said even if the figures can't be drawn."""

    def __init__(self, warehouse: Warehouse, context: BusinessContext) -> None:
        self.warehouse, self.context = warehouse, context
        with warehouse.read_only() as reader:
            self.status = status_of(reader, context, in_full=False)
            self.rejects = list(self._rejects())
            self.notices = notices_of(reader, context, self.status, self.rejects)

    def render(self, previous_run: Path | None) -> tuple[str, dict[str, str]]:
        """The page, and its answer and main chart as Markdown."""
        closing = Subpage("", Room(_HEALTH_BYTES))
        summary = self._write_restated(closing, previous_run)
        with self.warehouse.read_only() as reader:
            page = Page(reader, self.context, sum((feed.days for feed in self.rejects), Counter[date]()))
            if module := self.context.module("report"):
                module.write(page)
            else:
                write_plain(page, self.context)
            html = self._html(page, closing, self.notices, summary)
        metadata = {"answer": markdown_text(page.answer)}
        if main := next((chart for section in page.sections for chart in section.charts), None):
            image = base64.b64encode(svg(main, as_file=True).encode()).decode()
            metadata["chart"] = f"{markdown_text(main.title)}\n\n![chart](data:image/svg+xml;base64,{image})"
        return html, metadata

    def without_new_figures(self, earlier_page: str) -> str:
        """The earlier page under today's notices. With no such page, one that has no figures."""
        stale = Notice(
            "This page could not be brought up to date, so any figures here are as of the time above.",
            commands=[("To see why", f"pipeline run {self.context.name}")],
            is_grave=True,
        )
        page = Page(self.warehouse, self.context)
        page.lead("The figures can't be shown.")
        html = self._html(page, Subpage("", Room(_HEALTH_BYTES)), [*self.notices, stale], "")
        if not _NOTICES.search(earlier_page):
            return html
        [notices] = _NOTICES.findall(html)
        return _NOTICES.sub(lambda _: notices, earlier_page).replace(">Every check passes.<", "><")

    def _rejects(self) -> Iterator[Rejects]:
        for feed, status in zip(self.context.business.feeds, self.status.feeds, strict=True):
            if not status.rows.rejected + status.rows.flagged:
                continue
            try:
                with self.warehouse.read_only() as reader:
                    yield rejects_of(reader, self.context, feed)
            except duckdb.Error:
                if not self.status.failures:  # Else the last good tables may be older than the declarations.
                    raise
                yield Rejects(feed, Counter({feed.folder: status.rows.rejected}))

    def _write_restated(self, sheet: Subpage, previous_run: Path | None) -> str:
        """Returns a summary, if anything was restated."""
        note = "There is no earlier run to compare with."
        if previous_run:
            note = f"The run before has other columns, or can't be opened. Try `pipeline diff {self.context.name}`."
            with suppress(duckdb.Error):
                changes = restated.restated_since(self.warehouse, self.context, previous_run)
                restated.write_restated(sheet, changes, self.context.name)
                return " ".join(changes.summary)
        sheet.section(restated.TITLE, note)
        return ""

    def _html(self, page: Page, closing: Subpage, notices: list[Notice], restated_summary: str) -> str:
        write_health(closing, self.status, self.rejects)
        settings, links = self.context.settings, _Links()
        zone = ZoneInfo(settings.schedule_timezone or settings.timezone)
        script = "".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in ("listing.js", "sheets.js"))
        html = (
            _environment()
            .get_template("page.html")
            .render(
                business=self.context.name,
                page=page,
                closing=closing,
                notices=notices,
                restated=restated_summary,
                restated_title=restated.TITLE,
                links=links,
                as_of=f"{shown(datetime.now(zone))} ({zone})",
                script=Markup(script),
                script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            )
        )
        room = MOST_PAGE_BYTES - len(html.encode())
        data = pack(page.warehouse, links.selections, room) | {"business": self.context.name}
        return html.replace(_DATA, as_json(data))


class _Links:
    """Numbers the selections and sheets that a page opens to, as the template comes to them."""

    def __init__(self) -> None:
        self.selections: list[Selection] = []
        self.sheets: list[Subpage] = []

    def to(self, target: Selection | Subpage) -> str:
        if isinstance(target, Selection):
            self.selections.append(target)
            return str(len(self.selections) - 1)
        if target not in self.sheets:
            self.sheets.append(target)
        return f"sheet-{self.sheets.index(target)}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    environment.filters |= {"svg": svg, "anchor": _anchor, "with_code": _with_code, "argument": shell_argument}
    return environment


def _printable(value: Any) -> Any:
    return printable(value) if type(value) is str else value


def _anchor(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower())


def _with_code(text: str) -> Markup:
    """Sets a `command` in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(printable(text)))))
