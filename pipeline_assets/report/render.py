"""Putting a page together: as data, and as one file that asks for nothing."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import duckdb
from markupsafe import Markup

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.formatting import markdown_text
from pipeline_assets.quality.status import status_of
from pipeline_assets.report.components import STYLESHEET, TEMPLATES, Links, environment
from pipeline_assets.report.health.accounts import write_accounts
from pipeline_assets.report.health.notices import notices_of
from pipeline_assets.report.health.proved import proved_share
from pipeline_assets.report.health.rejects import Rejects, rejects_of
from pipeline_assets.report.health.restated import write_restated
from pipeline_assets.report.numbers import shown
from pipeline_assets.report.packing import Packer, as_json
from pipeline_assets.report.page import Page
from pipeline_assets.report.plain.sections import write_plain
from pipeline_assets.report.saved import Lookup, SavedPage
from pipeline_assets.report.view import Need, Notice, Overview, View
from pipeline_assets.storage.connection import Warehouse

MOST_PAGE_BYTES = 2_900_000
_HEALTH_BYTES = 400_000
_DATA = "<!--data-->"
_NOTICES = re.compile(r"(?s)<!--notices-->.*?<!--/notices-->")


class Rendered(NamedTuple):
    html: str
    saved: SavedPage

    @property
    def markdown(self) -> dict[str, str]:
        """Its answer and its main chart."""
        view = self.saved.overview.view
        texts = {"answer": markdown_text(view.answer)}
        if main := next((drawing for section in view.sections for drawing in section.drawings), None):
            start = '<svg xmlns="http://www.w3.org/2000/svg" width="430" style="background:var(--paper)"'
            file = main.svg.replace("<svg", start, 1).replace(">", f"><style><![CDATA[{_stylesheet()}]]></style>", 1)
            image = base64.b64encode(file.encode()).decode()
            texts["chart"] = f"{markdown_text(main.title)}\n\n![chart](data:image/svg+xml;base64,{image})"
        return texts


class Report:
    """What the engine knows is gathered first, so that it can be said even if the figures can't be drawn."""

    def __init__(self, warehouse: Warehouse, context: BusinessContext) -> None:
        self.warehouse, self.context = warehouse, context
        with warehouse.read_only() as reader:
            self.status = status_of(reader, context, in_full=False)
            self.rejects = list(self._rejects())
            self.notices = notices_of(reader, context, self.status, self.rejects)

    def render(self) -> Rendered:
        with self.warehouse.read_only() as reader, ThreadPoolExecutor(1) as pool:
            pool.submit(environment().get_template, "components.html")  # It compiles while the database works.
            page = Page(reader, self.context, sum((feed.days for feed in self.rejects), Counter[date]()))
            if module := self.context.module("report"):
                module.write(page)
            else:
                write_plain(page, self.context)
            page.shared.room = _HEALTH_BYTES
            proved, moved = proved_share(reader, self.context, self.status), write_restated(page, self.context)
            return self._rendered(page, replace(self._overview(page, self.notices), proved=proved, moved=moved))

    def without_new_figures(self, earlier_html: str, earlier: SavedPage | None) -> Rendered:
        """The earlier page under today's notices. With no such page, one that has no figures."""
        stale = Notice(
            Need.ANALYST,
            "This page could not be brought up to date, so any figures here are as of the time above.",
            for_analyst=f"`pipeline run {self.context.name}` says why.",
            is_grave=True,
        )
        page = Page(self.warehouse, self.context)
        page.lead("The figures can't be shown.")
        html, saved = self._rendered(page, self._overview(page, [*self.notices, stale]))
        if earlier:
            saved = replace(earlier, overview=replace(earlier.overview, notices=saved.overview.notices))
        if _NOTICES.search(earlier_html):
            [notices] = _NOTICES.findall(html)
            html = _NOTICES.sub(lambda _: notices, earlier_html).replace(">Every check passes.<", "><")
        return Rendered(html, saved)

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

    def _overview(self, page: Page, notices: list[Notice]) -> Overview:
        write_accounts(page, self.status, self.rejects)
        settings = self.context.settings
        zone = ZoneInfo(settings.schedule_timezone or settings.timezone)
        return Overview(
            self.context.name, f"{shown(datetime.now(zone))} ({zone})", [*notices, *page.notices], page.view
        )

    def _rendered(self, page: Page, overview: Overview) -> Rendered:
        selections, sheets = page.shared.selections, {link: sheet.view for link, sheet in page.shared.sheets.items()}
        with ThreadPoolExecutor(1) as pool:
            packer = pool.submit(Packer, page.warehouse, selections)  # Its queries run while the HTML is written.
            html = self._html(overview, sheets)
        data = packer.result().packed(MOST_PAGE_BYTES - len(html.encode())) | {"business": self.context.name}
        lookups = {link: Lookup.of(selection) for link, selection in selections.items()}
        records = {selection.records.id: selection.records for selection in selections.values()}
        return Rendered(html.replace(_DATA, as_json(data)), SavedPage(overview, sheets, lookups, records))

    def _html(self, overview: Overview, sheets: dict[str, View]) -> str:
        script = "".join((TEMPLATES / name).read_text(encoding="utf-8") for name in ("listing.js", "sheets.js"))
        template = environment().get_template("page.html")
        return template.render(
            business=self.context.name,
            overview=overview,
            sheets=sheets,
            links=Links(),
            stylesheet=Markup(_stylesheet()),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )


def _stylesheet() -> str:
    return STYLESHEET.read_text(encoding="utf-8")
