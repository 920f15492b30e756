"""What a feed's declaration may say, and the mistakes in one."""

import json
from collections import Counter
from typing import TYPE_CHECKING, Literal, get_args

from pipeline_assets.declarations.columns import Day, Number, Time, check_lists, check_name
from pipeline_assets.errors import UsageError
from pipeline_assets.sql import columns_in
from pipeline_assets.wording import listed

if TYPE_CHECKING:
    from pipeline_assets.declarations.feeds import Balance, Feed

Withdraws = Literal["by file", "by day", "never", "by period", "all"]

RESERVED_COLUMNS = {"source_file", "source_line", "source_name", "source_sheet", "is_valid", "sheet_id"}
MOVEMENT = "net_movement"
"""The column that a running balance adds: money in, and below zero money out."""


def check_feed(feed: "Feed") -> None:
    check_name(feed.suffix, "feed's tables")
    check_lists(feed, "key", "within")
    names = Counter(column.name for column in feed.columns)
    if taken := [name for name in names if names[name] > 1 or name in RESERVED_COLUMNS]:
        raise UsageError(f"Feed {feed.folder} can't have the column name {taken[0]}: it is taken. Rename it.")
    mentioned = [*feed.key, *feed.within, feed.closed_by, feed.day, *(rule.column for rule in feed.rules)]
    mentioned += [name for same in feed.restated_by for name in [*same.columns, same.unless_differs]]
    mentioned += [name for c in feed.columns for name in (c.may_be_empty_with, c.on if isinstance(c, Time) else "")]
    mentioned += [name for column in feed.columns if isinstance(column, Number) for name in column.apart_by]
    for name in filter(None, mentioned):
        feed.column(name)
    if optional := [name for name in feed.key if not feed.column(name).required]:
        raise UsageError(f"{optional[0]} is in the key of feed {feed.folder}, so it needs required=True.")
    if feed.day and type(feed.column(feed.day)) is not Day:
        raise UsageError(f'day must name a Day column. Add one: Day("day", derive="{feed.day}::date").')
    if not feed.day and (
        feed.partitioned or feed.withdraws in ("by day", "by period") or feed.arrives != "irregularly"
    ):
        raise UsageError(f"Feed {feed.folder} is handled by day, so it needs day=<a Day column>.")
    if feed.withdraws not in get_args(Withdraws):
        raise UsageError(f"withdraws takes {listed(map(json.dumps, get_args(Withdraws)), last='or')}.")
    if feed.within and feed.withdraws != "by period" and not feed.balance:
        raise UsageError('within goes with withdraws="by period", or with a balance.')
    if feed.balance:
        _check_balance(feed, feed.balance)
    if feed.closed_by and not feed.key:
        raise UsageError(f"Feed {feed.folder} needs a key for closed_by.")
    if feed.arrives not in ("daily", "quarterly", "irregularly"):
        raise UsageError('arrives takes "daily", "quarterly" or "irregularly".')
    if feed.keeps_invalid and (feed.key or feed.partitioned):
        raise UsageError(f"Feed {feed.folder} keeps invalid records, so it can have no key and no partitions.")
    if feed.children and (feed.is_private or any(child.is_private for child in feed.children)):
        raise UsageError(f"Feed {feed.folder} can't have both Children and personal data: a list is stored whole.")
    if clash := [column.name for column in feed.carried if column.name in names]:
        raise UsageError(
            f"{feed.listed_in} carries its parent's key {clash[0]}, so its own column needs another name, "
            f'with headers=["{clash[0]}"].'
        )


def _check_balance(feed: "Feed", balance: "Balance") -> None:
    if not isinstance(feed.column(balance.column), Number):
        raise UsageError(f"The balance of feed {feed.folder} must be a column of numbers.")
    if any(column.name == MOVEMENT for column in feed.columns):
        raise UsageError(f"A balance adds the column {MOVEMENT} to feed {feed.folder}. Rename your own.")
    moving = [feed.column(name[-1]) for name in sorted(columns_in(balance.moves))]
    for column in (feed.column(balance.column), *moving, *map(feed.column, feed.within)):
        if column.derive or column.convert:
            raise UsageError(f"A balance is proved from the file as it is written, so it can't use {column.name}.")
