"""Each feed's newest day, and since when it has been the newest."""

from datetime import date, datetime, timedelta

from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import now
from pipeline_assets.storage.partition_state import UNDATED


def watermarks(warehouse: Warehouse) -> dict[str, date]:
    """By feed. Days that are only planned don't count."""
    newest = """
        select name[5:], max(first_day) from state.partitions
        where starts_with(name, 'stg_') and rows > 0 and first_day <= ? group by name"""
    return {feed: day for feed, day in warehouse.tuples(newest, now().date() + timedelta(days=2)) if day != UNDATED}


def record_watermarks(warehouse: Warehouse) -> None:
    rows = ({"feed": feed, "recorded_at": now(), "watermark": day} for feed, day in watermarks(warehouse).items())
    warehouse.insert("ledger.watermarks", rows)


def reached_at(warehouse: Warehouse, feed: str, day: date) -> datetime | None:
    """When the feed's watermark first reached the day."""
    first = "select min(recorded_at) from ledger.watermarks where feed = ? and watermark >= ?"
    moment: datetime | None = warehouse.value(first, feed, day)
    return moment
