"""The pages that need no session: the front door, and a link."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from pipeline_assets.decisions.grants import GrantKind
from pipeline_assets.report.components import STYLESHEET
from pipeline_assets.service.access import LIFETIMES, holder_of, join, leave
from pipeline_assets.web.guard import cookie_of, session_in
from pipeline_assets.web.visit import TEMPLATES, Site, Visit, page

_SPENT = "This link has been used, or is over a week old. If you used it, you are in. Otherwise ask for a new one."


def stylesheet(site: Site, request: Request) -> Response:
    text = "".join(path.read_text(encoding="utf-8") for path in (STYLESHEET, TEMPLATES / "app.css"))
    return Response(text, media_type="text/css", headers={"Cache-Control": "max-age=3600"})


def front_door(site: Site, request: Request) -> Response:
    named = (name.removeprefix(cookie_of("")) for name in request.cookies if name.startswith(cookie_of("")))
    businesses = sorted(business for business in named if session_in(site.home, request, business))
    return RedirectResponse(f"/{businesses[0]}/", 303) if len(businesses) == 1 else page("door", businesses=businesses)


def show_link(site: Site, request: Request) -> Response:
    """Chat programs fetch a link to preview it, so this changes nothing and names nothing."""
    if not holder_of(site.home, request.path_params["secret"], GrantKind.LINK):
        raise HTTPException(410, _SPENT)
    return page("join")


def use_link(site: Site, request: Request) -> Response:
    if not (session := join(site.home, request.path_params["secret"])):
        raise HTTPException(410, _SPENT)
    grant = session.grant
    response = RedirectResponse(f"/{grant.business}/", 303)
    response.set_cookie(
        cookie_of(grant.business),
        session.secret,
        max_age=int(LIFETIMES[GrantKind.SESSION].total_seconds()),
        secure=request.url.scheme == "https" or grant.url.startswith("https:"),
        httponly=True,
        samesite="lax",  # With "strict", a bookmark in a chat would open the app as nobody.
    )
    return response


async def sign_out(visit: Visit) -> Response:
    await visit.call(leave, visit.site.home, visit.grant)
    (response := RedirectResponse("/", 303)).delete_cookie(cookie_of(visit.grant.business))
    return response
