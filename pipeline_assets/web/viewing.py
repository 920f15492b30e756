"""The owner's pages that only show."""

import shutil
from pathlib import Path
from tempfile import mkdtemp

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, RedirectResponse, Response

from pipeline_assets.web.uploads import send_form
from pipeline_assets.web.visit import Visit

_MOST_LISTED = 100


async def front_page(visit: Visit) -> Response:
    if visit.grant.feed:
        return await visit.call(send_form, visit)
    _refresh_page(visit)
    return await visit.call(_figures, visit)


def _refresh_page(visit: Visit) -> None:
    """A run without reports has left the page behind."""
    home, business = visit.site.home, visit.grant.business
    built, written = (
        p.stat().st_mtime_ns if p.exists() else 0 for p in (home.database(business), home.report_data(business))
    )
    if built > written and visit.site.refreshed.get(business) != built and not visit.runner.is_busy:
        visit.site.refreshed[business] = built
        visit.runner.request()


def _figures(visit: Visit) -> Response:
    overview = visit.books.page()
    asked = [notice for notice in (overview.notices if overview else ()) if notice.choices]
    unseen = {n.file for n in asked if visit.books.contents(n.file, n.version).fate.is_pdf}
    return visit.page("figures", here="figures", overview=overview, unseen=unseen, runner=visit.runner)


def opened(visit: Visit) -> Response:
    link, days = visit.request.path_params["link"], (visit.text(name) or None for name in ("first", "last"))
    first, last = days
    return visit.page("opened", view=visit.books.opened(link, first, last, visit.number("part") or 1), link=link)


def file(visit: Visit, problem: str = "") -> Response:
    contents = visit.books.contents(visit.text("file"), visit.number("version"), visit.number("part") or 1)
    return visit.page(
        "file", 400 if problem else 200, here="files", contents=contents, problem=problem, typed=visit.given
    )


def line(visit: Visit, problem: str = "") -> Response:
    lines = visit.lines()
    zone = visit.books.context.settings.timezone
    return visit.page("line", 400 if problem else 200, lines=lines, problem=problem, typed=visit.given, zone=zone)


def names(visit: Visit, problem: str = "") -> Response:
    context = visit.books.context
    has_names = any(feed.names for feed in context.business.feeds) and context.database.exists()
    pairs = visit.books.similar_names().rows() if has_names else []
    facts = {"has_names": has_names, "pairs": pairs[:_MOST_LISTED], "more": len(pairs) - _MOST_LISTED}
    return visit.page("names", 400 if problem else 200, here="names", problem=problem, typed=visit.given, **facts)


def history(visit: Visit) -> Response:
    books, part, context = visit.books, visit.number("part") or 1, visit.books.context
    skip, moved = (part - 1) * _MOST_LISTED, []
    if context.database.exists():
        order = f"order by run desc, day desc, figure limit {_MOST_LISTED + 1} offset {skip}"
        moved = books.query(f"from ({books.history_sql()}) {order}").to_dicts()
    decisions = books.decisions()[skip : skip + _MOST_LISTED + 1]
    sent = [fate for fate in books.files(most=_MOST_LISTED) if fate.origin]
    for one in moved:
        causing = (fate for fate in sent if fate.counted_in == one["run"] and fate.source_file in one["cause"])
        one["senders"] = list(dict.fromkeys(fate.origin for fate in causing))
    return visit.page(
        "history",
        here="history",
        moved=moved[:_MOST_LISTED],
        decisions=decisions[:_MOST_LISTED],
        part=part,
        has_more=max(len(moved), len(decisions)) > _MOST_LISTED,
        zone=context.settings.timezone,
    )


def workbook(visit: Visit) -> Response:
    folder = Path(mkdtemp())
    try:
        path = folder / f"{visit.grant.business}.xlsx"
        visit.books.export(path, first=visit.text("first") or None, last=visit.text("last") or None)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, folder))


async def working(visit: Visit) -> Response:
    """It asks for itself again until the run is done. `then` can only be a page of this business's."""
    then, home = visit.text("then"), visit.links.page()
    if visit.runner.has_done(visit.number("run") or 0):
        return RedirectResponse(then if then.startswith(home) and then.isascii() else home, 303)
    response = await visit.call(visit.page, "working", step=visit.runner.step)
    response.headers["Refresh"] = "2"
    return response
