"""A request that has been let in, with what its handler needs."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from pipeline_assets.decisions.grants import Grant
from pipeline_assets.home import Home
from pipeline_assets.report.components import Links, environment
from pipeline_assets.report.view import Place
from pipeline_assets.service.books import Books
from pipeline_assets.service.sending.lines import SourceLine
from pipeline_assets.web import words
from pipeline_assets.web.runner import Runner
from pipeline_assets.web.unsorted import Unsorted

TEMPLATES = Path(__file__).parent / "templates"
_MOST_SECONDS_UNSEEN = 4
"""Longer work gets a page that shows its progress."""

Result = TypeVar("Result")


@dataclass
class Site:
    """What the app keeps between requests."""

    home: Home
    most_bytes: int
    files_per_hour: int
    runners: dict[str, Runner] = field(default_factory=dict)
    sent_at: dict[tuple[str, str], deque[float]] = field(default_factory=lambda: defaultdict(deque))
    unsorted: Unsorted = field(default_factory=Unsorted)
    refreshed: dict[str, int] = field(default_factory=dict)
    """For each business, the time of the last warehouse for which a newer page was asked for."""

    def runner(self, business: str) -> Runner:
        if business not in self.runners:
            self.runners[business] = Runner(self.home.root, business)
        return self.runners[business]


class AppLinks(Links):
    for_analyst = False

    def __init__(self, business: str) -> None:
        self.business = business

    def page(self, path: str = "", **query: object) -> str:
        given = urlencode({name: value for name, value in query.items() if value not in (None, "")}, doseq=True)
        return f"/{self.business}/{path}" + (given and f"?{given}")

    def to(self, link: str, first: date | None = None, last: date | None = None, part: int = 1) -> str:
        return self.page(f"open/{quote(link)}", first=first, last=last, part=part if part > 1 else None)

    def source(self, place: Place) -> str:
        return self.page("line", **place._asdict())


def page(template: str, status: int = 200, **facts: Any) -> HTMLResponse:
    facts = {"links": AppLinks(""), "business": "", "grant": None, "here": "", "words": words} | facts
    return HTMLResponse(environment(TEMPLATES).get_template(f"{template}.html").render(facts), status)


@dataclass
class Visit:
    site: Site
    request: Request
    grant: Grant
    given: dict[str, str]
    """The fields of its form, or of its address."""

    @cached_property
    def books(self) -> Books:
        return Books(self.site.home.root, self.grant.business, caller="the app", by=self.grant.name)

    @cached_property
    def links(self) -> AppLinks:
        return AppLinks(self.grant.business)

    @property
    def runner(self) -> Runner:
        return self.site.runner(self.grant.business)

    def text(self, name: str) -> str:
        """What was typed loses the spaces around it. A sheet's name may end in one."""
        return self.given.get(name, "") if name == "sheet" else self.given.get(name, "").strip()

    def number(self, name: str) -> int | None:
        if (text := self.text(name)) and not (text.isascii() and text.isdecimal() and len(text) < 10):
            raise HTTPException(400, "That address is not one of ours. Go back, and try again.")
        return int(text) if text else None

    def lines(self) -> list[SourceLine]:
        """The source line that it is about."""
        sheet, column, day = map(self.text, ("sheet", "column", "day"))
        place, version = f"{self.text('file')}:{self.text('line')}", self.number("version")
        return self.books.lines(place, sheet=sheet, column=column, version=version, day=day or None)

    def page(self, template: str, status: int = 200, **facts: Any) -> HTMLResponse:
        title, business = self.books.context.business.title, self.grant.business
        return page(template, status, links=self.links, business=business, grant=self.grant, title=title, **facts)

    async def call(self, action: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
        return await run_in_threadpool(partial(action, *arguments, **options))

    async def updated(self, then: str) -> Response:
        """Brings the figures up to date, and goes on to a page of this business's."""
        is_done = await self.runner.wait(number := self.runner.request(), _MOST_SECONDS_UNSEEN)
        return RedirectResponse(then if is_done else self.links.page("working", run=number, then=then), 303)
