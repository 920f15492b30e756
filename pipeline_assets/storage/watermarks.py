"""Each feed's newest day, and since when it has been the newest."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta

from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import now
from pipeline_assets.storage.partition_state import PARTITIONS, UNDATED


def watermark(warehouse: Warehouse, feed: str) -> date | None:
    """Days that are only planned don't count."""
    latest = now().date() + timedelta(days=2)
    days = (
        p.first_day for p in PARTITIONS.read(warehouse, f"stg_{feed}") if p.rows and UNDATED < p.first_day <= latest
    )
    return max(days, default=None)


def record_watermarks(warehouse: Warehouse, feeds: Iterable[str]) -> None:
    rows = ({"feed": feed, "recorded_at": now(), "watermark": watermark(warehouse, feed)} for feed in feeds)
    warehouse.insert("ledger.watermarks", (row for row in rows if row["watermark"]))


def reached_at(warehouse: Warehouse, feed: str, day: date) -> datetime | None:
    """When the feed's watermark first reached the day."""
    first = "select min(recorded_at) from ledger.watermarks where feed = ? and watermark >= ?"
    moment: datetime | None = warehouse.value(first, feed, day)
    return moment
