"""The ways in which one record can restate another, in the order in which they are tried."""

from dataclasses import dataclass

from pipeline_assets.declarations.columns import Day, Name
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import quoted
from pipeline_assets.wording import listed


@dataclass(frozen=True)
class Way:
    wording: str
    columns: tuple[str, ...]
    versions_only: bool = False
    matches_nulls: bool = False
    unless_differs: str = ""
    is_key: bool = False
    fixes_dates: bool = False
    """It holds only if the later file turns out to be a re-export."""


def ways_of(feed: Feed) -> list[Way]:
    if feed.key:
        ways = [Way("same key", tuple(feed.key), is_key=True)]
    else:
        ways = [Way("same values", tuple(c.name for c in feed.stored), versions_only=True, matches_nulls=True)]
    ways += [
        Way(f"same {listed(same.columns)}", tuple(same.columns), same.versions_only, unless_differs=same.unless_differs)
        for same in feed.restated_by
    ]
    if feed.dates_get_fixed:
        undated = tuple(column.name for column in feed.stored if not isinstance(column, Day))
        ways.append(Way("a date put right", undated, versions_only=True, matches_nulls=True, fixes_dates=True))
    return ways


def comparable(feed: Feed, name: str) -> str:
    """SQL for a column's value as records are compared by it."""
    column = f"records.{quoted(name)}"
    return f"name_key({column})" if isinstance(feed.column(name), Name) and name not in feed.key else column
