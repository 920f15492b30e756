"""What staging remembers of each sheet, so that it reads a sheet again only when the result could differ."""

from dataclasses import dataclass, field
from datetime import date

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import is_among, literal
from pipeline_assets.storage.connection import Warehouse


@dataclass
class StagedSheet:
    sheet_id: int
    source_file: str
    version: int
    name: str = ""
    rank: int = 0
    """Its file's place among the feed's, earliest first."""
    position: int = 0
    """Its own place among the feed's sheets."""
    logical_file: str = ""
    is_corrected: bool = False
    is_saved_again: bool = False
    modified_ns: int = 0
    records: int = 0
    staged_with: str = ""
    date_order: str = ""
    decimal: str = ""
    date_needs: list[int] = field(default_factory=lambda: [0, 0, 0])
    """How many of its dates need day first, need month first, and read both ways."""
    number_needs: list[int] = field(default_factory=lambda: [0, 0, 0])
    """The same for a decimal point and a decimal comma."""
    own_interval: int | None = None
    """Seconds between its readings, where it has enough to tell and its stamps mark their ends."""
    stamp: int = 0
    """New each time that it is read."""
    days: list[date] = field(default_factory=list)
    day_rows: list[int] = field(default_factory=list)
    recheck_on: date | None = None
    """When a date in it stops being too far ahead."""


def read_staged_sheets(warehouse: Warehouse, feed: Feed) -> dict[int, StagedSheet]:
    rows = warehouse.rows("select * exclude (feed) from work.sheets where feed = ? order by position", feed.suffix)
    return {row["sheet_id"]: StagedSheet(**row) for row in rows}


def save_staged_sheets(warehouse: Warehouse, feed: Feed, sheets: dict[int, StagedSheet], changed: set[int]) -> None:
    """Saves the changed ones, and removes those of them that are gone."""
    warehouse.execute(f"delete from work.sheets where feed = ? and {is_among('sheet_id', changed)}", feed.suffix)
    rows = ({"feed": feed.suffix, **vars(sheet)} for sheet in sheets.values() if sheet.sheet_id in changed)
    warehouse.insert("work.sheets", rows)


def sheets_of(feed: Feed) -> str:
    """The same, as a subquery."""
    return f"(select * from work.sheets where feed = {literal(feed.suffix)})"
