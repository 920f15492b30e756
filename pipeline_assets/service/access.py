"""Letting people into the app, and telling who a secret belongs to."""

import hmac
import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from urllib.parse import urlsplit

from pipeline_assets.decisions.grants import GRANTS, Grant, GrantKind
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.fetch.landing import folder_name
from pipeline_assets.home import Home
from pipeline_assets.names import folded
from pipeline_assets.service.deciding.author import moment
from pipeline_assets.service.files import feed_in

LIFETIMES = {GrantKind.LINK: timedelta(days=7), GrantKind.SESSION: timedelta(days=180)}
LOCAL_URL = "http://127.0.0.1:8000"
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Invitation:
    secret: str
    """A link, or a token. It is shown this once."""
    grant: Grant


def invite(context: BusinessContext, name: str, feed: str, as_token: bool, url: str) -> Invitation:
    """Another invitation for one name adds a phone. With another role, it takes the place of all that they had."""
    name, url = " ".join(name.split()), checked_url(url)
    if not (name and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise UsageError(f"Give a name of up to {_LONGEST_NAME} letters, such as Owner or North till.")
    feed = feed and feed_in(context, feed).folder
    # A folder in another case would be the same one on some disks, and another on others.
    name = next((grant.name for grant in _of(context, name)), name)
    person = Grant(context.name, name, GrantKind.PERSON, feed, folder_name(name) if feed else "")
    secret, grant = _made(replace(person, url=url), GrantKind.TOKEN if as_token else GrantKind.LINK)

    def with_it(grants: list[Grant]) -> list[Grant]:
        other_roles = [g for g in _of(context, name) if g.feed != feed and g.kind != GrantKind.PERSON]
        return [*(g for g in grants if g != person and g not in other_roles and not _has_expired(g)), person, grant]

    GRANTS.edit(context.home, with_it)
    return Invitation(secret if as_token else f"{url}/join/{secret}", grant)


def revoke(context: BusinessContext, name: str) -> None:
    if not (ending := [grant for grant in _of(context, name) if grant.kind != GrantKind.PERSON]):
        raise UsageError(
            f"{name} has no access to {context.name}. {suggest(name, {g.name: 0 for g in in_force(context)})}"
        )
    GRANTS.edit(context.home, lambda grants: [grant for grant in grants if grant not in ending])


def in_force(context: BusinessContext) -> list[Grant]:
    return [grant for grant in open_grants(context.home) if grant.business == context.name]


def open_grants(home: Home) -> list[Grant]:
    return [grant for grant in GRANTS.read(home) if grant.digest and not _has_expired(grant)]


def holder_of(home: Home, secret: str, kind: GrantKind) -> Grant | None:
    digest = _digest(secret)
    return next((g for g in open_grants(home) if g.kind == kind and hmac.compare_digest(g.digest, digest)), None)


def join(home: Home, secret: str) -> Invitation | None:
    """Turns a link into a session. Of two who open it at once, one gets it."""
    made: list[Invitation] = []

    def redeemed(grants: list[Grant]) -> list[Grant]:
        if link := holder_of(home, secret, GrantKind.LINK):
            made.append(Invitation(*_made(link, GrantKind.SESSION)))
        return [*(grant for grant in grants if grant != link), *(session.grant for session in made)]

    if holder_of(home, secret, GrantKind.LINK):
        GRANTS.edit(home, redeemed)
    return made[0] if made else None


def leave(home: Home, session: Grant) -> None:
    GRANTS.edit(home, lambda grants: [grant for grant in grants if grant != session])


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_plain = parts.hostname and parts.port != 0 and not (parts.path.strip("/") or parts.query or parts.username)
    except ValueError:
        is_plain = False
    if not is_plain or parts.scheme not in ("http", "https"):
        raise UsageError(f"{url} can't start a link. Write it like https://books.example.org, with no path.")
    return f"{parts.scheme}://{parts.netloc}"


def _made(like: Grant, kind: GrantKind) -> tuple[str, Grant]:
    secret, lifetime = secrets.token_urlsafe(32).replace("-", "x"), LIFETIMES.get(kind)
    expires = (datetime.now(UTC) + lifetime).isoformat(timespec="seconds") if lifetime else ""
    return secret, replace(like, kind=kind, digest=_digest(secret), at=moment(), expires=expires)


def _digest(secret: str) -> str:
    """A secret has 256 random bits, so it needs no salt and no slow hash."""
    return sha256(secret.encode(errors="replace")).hexdigest()


def _has_expired(grant: Grant) -> bool:
    return bool(grant.expires) and grant.expires <= moment()


def _of(context: BusinessContext, name: str) -> list[Grant]:
    return [g for g in GRANTS.read(context.home) if g.business == context.name and folded(g.name) == folded(name)]
