"""How each source's last fetch went. It is kept beside the source's files, as a fetch needs no warehouse."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.sources import Source
from pipeline_assets.home import write_text


@dataclass(frozen=True)
class Health:
    first_tried: float | None = None
    last_succeeded: float | None = None
    last_delivered: float | None = None
    failure: str = ""
    withheld: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    passed_over_count: int = 0

    def edited(self, edit: Callable[[str], str]) -> "Health":
        withheld, passed_over = [*map(edit, self.withheld)], [*map(edit, self.passed_over)]
        return replace(self, failure=edit(self.failure), withheld=withheld, passed_over=passed_over)


@dataclass(frozen=True)
class SourceStatus:
    """Its times are in UTC."""

    folder: str
    """Where its files land, in `materials/`."""
    feed: str
    """The feed's folder."""
    address: str
    fetched_at: datetime | None
    """When a fetch last succeeded."""
    delivered_at: datetime | None
    """When one last brought a file."""
    failure: str
    """Why the last fetch failed, if so."""
    silence: str
    """A warning, if it has brought nothing for too long."""
    withheld: list[str]
    """A warning for each message from a listed sender that could not be taken."""
    passed_over: list[str]
    """The latest of the messages and files that are not for the feed."""
    passed_over_count: int

    @property
    def warnings(self) -> list[str]:
        return [*filter(None, [self.silence]), *self.withheld]

    @property
    def problems(self) -> list[str]:
        return [*filter(None, [self.failure]), *self.warnings]


def feed_of(context: BusinessContext, source: Source) -> Feed:
    return next(feed for feed in context.business.feeds if context.path_of(feed) == source.feed)


def read_health(context: BusinessContext, source: Source) -> Health:
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):  # The next fetch writes it anew.
        return Health(**json.loads(_path(context, source).read_bytes()))
    return Health()


def save_health(context: BusinessContext, source: Source, health: Health) -> None:
    write_text(_path(context, source), json.dumps(asdict(health)))


def source_status(context: BusinessContext, source: Source, health: Health | None = None) -> SourceStatus:
    health, feed, name = health or read_health(context, source), feed_of(context, source), source.label
    return SourceStatus(
        source.path,
        feed.folder,
        name,
        _moment(health.last_succeeded),
        _moment(health.last_delivered),
        health.failure and f"{source.feed} could not be fetched from {name}. {health.failure}",
        "" if health.failure else _silence(context, source, health),
        [f"{source.feed} lacks {text}" for text in health.withheld],
        health.passed_over,
        health.passed_over_count,
    )


def _silence(context: BusinessContext, source: Source, health: Health) -> str:
    """It comes of nothing happening, so it is judged whenever it is asked for."""
    usual = context.monitoring.stall_limit(feed_of(context, source).arrives)
    limit = timedelta(hours=source.stall_hours) if source.stall_hours else usual
    since = _moment(health.last_delivered or health.first_tried)
    if not (limit and since) or datetime.now(UTC).replace(tzinfo=None) - since < limit:
        return ""
    return (
        f"{source.label} has gone quiet: it has had no new file for {source.feed} since {since:%Y-%m-%d %H:%M} UTC. "
        "Check that its exports are still made."
    )


def _moment(timestamp: float | None) -> datetime | None:
    return datetime.fromtimestamp(timestamp, UTC).replace(tzinfo=None) if timestamp else None


def _path(context: BusinessContext, source: Source) -> Path:
    return context.home.materials / source.path / ".health.json"
