"""Whether new days keep arriving."""

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.storage.check_results import CheckSpec, Level
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import now
from pipeline_assets.storage.partition_state import reached_at, watermark

WATERMARK_ADVANCES = CheckSpec("watermark_advances", "New days keep arriving.", Level.WARNING)


def stall(warehouse: Warehouse, context: BusinessContext, feed: Feed) -> list[str]:
    """A warning if the feed has stalled, and else none."""
    limit = context.monitoring.stall_limit(feed.arrives)
    if not limit or not (newest := watermark(warehouse, feed.suffix)):
        return []
    since = reached_at(warehouse, feed.suffix, newest)
    if since is None or now() - since < limit:
        return []
    return [
        f"{context.path_of(feed)} has stalled: its watermark, {newest}, hasn't advanced since "
        f"{since:%Y-%m-%d %H:%M} UTC. Check that its exports still arrive."
    ]
