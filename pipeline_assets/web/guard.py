"""The one place that decides who may see what, and which requests are heard at all."""

from enum import Enum, auto
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pipeline_assets.decisions.grants import Grant, GrantKind
from pipeline_assets.home import Home
from pipeline_assets.service.access import holder_of, open_grants

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_NEEDS_A_LINK = "Open the link that you were sent. If it no longer works, ask for a new one."


class Needs(Enum):
    NOTHING = auto()
    SESSION = auto()
    """Of the business's owner, or of a sender."""
    OWNER = auto()
    TOKEN = auto()


def cookie_of(business: str) -> str:
    return f"session-{business}"


def session_in(home: Home, request: HTTPConnection, business: str) -> Grant | None:
    grant = holder_of(home, request.cookies.get(cookie_of(business), ""), GrantKind.SESSION)
    return grant if grant and grant.business == business else None


def admitted(home: Home, request: HTTPConnection, needs: Needs) -> Grant:
    """A business that doesn't exist is refused like any other, so that nobody learns which do."""
    business = request.path_params["business"]
    if needs is Needs.TOKEN:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        grant = holder_of(home, secret.strip(), GrantKind.TOKEN) if scheme.lower() == "bearer" else None
        if not grant or grant.business != business:
            raise HTTPException(401, "That token is not in force for this business.", {"WWW-Authenticate": "Bearer"})
        return grant
    if not (grant := session_in(home, request, business)):
        raise HTTPException(401, _NEEDS_A_LINK)
    if needs is Needs.OWNER and grant.feed:
        raise HTTPException(403, "This is for the owner. You can send files, and see how yours fared.")
    return grant


def feed_allowed(grant: Grant, asked: str) -> str:
    """Empty where an owner leaves it to the header."""
    if grant.feed and asked not in ("", grant.feed):
        raise HTTPException(403, f"You may send files to {grant.feed} only.")
    return grant.feed or asked


def folder_allowed(grant: Grant) -> str:
    """The one whose files they may hear about, in the business's."""
    return f"{grant.feed}/{grant.folder}" if grant.feed else ""


class Gate:
    """Turns away a request for an unknown host or from another site, and gives every answer its headers."""

    def __init__(self, app: ASGIApp, home: Home, hosts: set[str]) -> None:
        self.app, self.home, self.hosts = app, home, {"localhost", *hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        app = self.app
        if scope["type"] == "http":
            if not self._is_known((headers := Headers(scope=scope)).get("host", "")):
                app = PlainTextResponse("This app doesn't answer to that address. Use the one in your link.", 400)
            elif scope["method"] not in ("GET", "HEAD") and _is_from_elsewhere(headers):
                app = PlainTextResponse("That came from another site, so nothing was done.", 403)
        await app(scope, receive, send_with_headers)

    def _is_known(self, host: str) -> bool:
        """Another site can point a name of its own at this machine, but can't be served from a bare address of ours."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            invited = (urlsplit(grant.url).hostname for grant in open_grants(self.home))
            return name in self.hosts or name in invited or bool(ip_address(name))
        except ValueError:
            return False


def _is_from_elsewhere(headers: Headers) -> bool:
    """Browsers send the first of these over HTTPS, and the second always. A script sends neither."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2].lower() != headers["host"].lower()
