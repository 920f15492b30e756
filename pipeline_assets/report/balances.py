"""Each account's balance at the end of each day. Lines may lie in any order within a day, and may lack a balance."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from itertools import groupby
from typing import Any, NamedTuple

from pipeline_assets.declarations.feed_rules import MOVEMENT
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.report.periods import Period
from pipeline_assets.report.totals import Subject
from pipeline_assets.sql import quoted, quoted_list
from pipeline_assets.staging.tables import account_sql, stretches_table
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.staged_sheets import IS_IN_FORCE, sheets_of


class DayOfAccount(NamedTuple):
    day: date
    money_in: Decimal
    money_out: Decimal
    closing: Decimal | None
    is_stated: bool
    """Some line of the day gives a balance. Otherwise it is carried on from the day before."""


@dataclass(frozen=True)
class Account:
    name: str
    """Empty for the only one."""
    unit: str
    is_owed: bool
    equal: dict[str, object]
    """The SQL and the values that pick its lines out."""
    days: list[DayOfAccount]

    @property
    def measure(self) -> str:
        return "Owed" if self.is_owed else "Balance"

    @property
    def label(self) -> str:
        return self.measure + (f", {self.name}" if self.name else "")

    @property
    def is_known(self) -> bool:
        return any(day.closing is not None for day in self.days)

    def opening(self, day: DayOfAccount) -> Decimal | None:
        moved = day.money_in - day.money_out
        return None if day.closing is None else day.closing - (-moved if self.is_owed else moved)

    def on(self, day: date) -> DayOfAccount | None:
        """Its last day up to then."""
        at = bisect_right(self.days, day, key=lambda one: one.day)
        return self.days[at - 1] if at else None

    def months(self, first: date, last: date) -> Iterator[tuple[Any, ...]]:
        """Each with its opening, money in, money out and closing. One with no lines keeps its balance."""
        while first <= last and (latest := self.on(end := min(Period.month_of(first).last, last))):
            own = self.days[bisect_left(self.days, first, key=lambda one: one.day) : self.days.index(latest) + 1]
            came, went = sum(day.money_in for day in own), sum(day.money_out for day in own)
            yield first.replace(day=1), self.opening(own[0]) if own else latest.closing, came, went, latest.closing
            first = end + timedelta(1)


def accounts_of(warehouse: Warehouse, subject: Subject, lone_name: str = "") -> list[Account]:
    """`lone_name` tells a feed's only account from those of other feeds."""
    if not (subject.day and (feed := subject.feed) and feed.balance):
        return []
    within, balance = [*map(quoted, feed.within)], quoted(feed.balance.column)
    currency = quoted(feed.currency) if feed.currency else "null"
    # A day's last balance is the one from which no other line of that day starts.
    days = warehouse.rows(f"""
        with lines as (
            select {account_sql(feed)} as _account, ({subject.day})::date as _day, {balance} as _balance,
                {MOVEMENT} as _net, {currency} as _currency, row({quoted_list(feed.within) or "null"}) as _values
            from {subject.source} where _day is not null
        ),
        ends as (
            select _account, _day, list(mark) as ends from (
                select _account, _day, mark from (
                    select _account, _day, unnest([_balance, _balance - {feed.movement_sign} * _net]) as mark,
                        unnest([1, -1]) as times
                    from lines where _balance is not null
                ) group by all having sum(times) > 0
            ) group by all
        )
        select * from (
            select _account, _day, coalesce(sum(greatest(_net, 0)), 0) as money_in,
                coalesce(sum(greatest(-_net, 0)), 0) as money_out, count(_balance) > 0 as is_stated,
                any_value(_currency) as currency, any_value(_values) as own_values
            from lines group by all
        ) left join ends using (_account, _day) order by _account, _day""")
    stretches = warehouse.rows(f"""
        from {stretches_table(feed)} semi join (from {sheets_of(feed)} where {IS_IN_FORCE}) using (sheet_id)
        order by first_day""")
    groups = {name: list(own) for name, own in groupby(days, lambda day: day["_account"])}
    return [
        Account(
            name if len(groups) > 1 else lone_name,
            feed.column(feed.balance.column).unit or own[-1]["currency"] or "",
            feed.balance.owed,
            dict(zip(within, own[0]["own_values"], strict=False)),
            _course(feed, own, [stretch for stretch in stretches if stretch["account"] == name]),
        )
        for name, own in groups.items()
    ]


def _course(feed: Feed, days: list[Row], stretches: list[Row]) -> list[DayOfAccount]:
    """What the bank states goes before what the movements make, so a missing statement shifts no later balance."""
    openings = {stretch["first_day"]: stretch["opening"] for stretch in reversed(stretches)}
    closings = {stretch["last_day"]: stretch["closing"] for stretch in stretches}
    course, closing = [], None
    for day in days:
        ends, opening = day["ends"] or [], closing if closing is not None else openings.get(day["_day"])
        closing = None if opening is None else opening + feed.movement_sign * (day["money_in"] - day["money_out"])
        if len(ends) == 1:
            closing = ends[0]
        elif day["is_stated"] and closing not in ends:
            closing = closings.get(day["_day"], None if ends else closing)
        course.append(DayOfAccount(day["_day"], day["money_in"], day["money_out"], closing, day["is_stated"]))
    return course
