"""Each feed's newest day, run by run, and whether it has stalled."""

from datetime import date, timedelta

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.storage.check_results import CheckSpec
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import now
from pipeline_assets.storage.staged_sheets import UNDATED

WATERMARK_ADVANCES = CheckSpec("watermark_advances", "New days keep arriving.", "warning")


def watermarks(warehouse: Warehouse) -> dict[str, date]:
    """Days that are only planned don't count."""
    newest = """
        select name[5:], max(first_day) from work.days
        where starts_with(name, 'stg_') and rows > 0 and first_day <= ? group by name"""
    return {feed: day for feed, day in warehouse.tuples(newest, now().date() + timedelta(days=2)) if day != UNDATED}


def record_watermarks(warehouse: Warehouse) -> None:
    rows = ({"feed": feed, "recorded_at": now(), "watermark": day} for feed, day in watermarks(warehouse).items())
    warehouse.insert("ledger.watermarks", rows)


def stall(warehouse: Warehouse, context: BusinessContext, feed: Feed) -> list[str]:
    """A warning, if it has."""
    if feed.arrives == "irregularly" or not (newest := watermarks(warehouse).get(feed.suffix)):
        return []
    since = warehouse.value(
        "select min(recorded_at) from ledger.watermarks where feed = ? and watermark >= ?", feed.suffix, newest
    )
    monitoring = context.monitoring
    patience = timedelta(
        hours=monitoring.stall_hours if feed.arrives == "daily" else 24 * monitoring.quarterly_stall_days
    )
    if since is None or now() - since < patience:
        return []
    return [
        f"{context.name}/{feed.folder} has stalled: its watermark, {newest}, hasn't advanced since "
        f"{since:%Y-%m-%d %H:%M} UTC. Check that its exports still arrive."
    ]
