"""The days that a figure covers, and the like days to compare it with."""

from calendar import monthrange
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

from pipeline_assets.sql import literal

_MOST_STRAY_DAYS = 5


@dataclass(frozen=True, order=True)
class Period:
    """From `first` through `last`. As text it is "March 2025", "Q4 2024" or "1 to 14 March 2025"."""

    first: date
    last: date

    @classmethod
    def ending(cls, last: date, days: int = 1) -> "Period":
        return cls(last - timedelta(days - 1), last)

    @classmethod
    def month_of(cls, day: date) -> "Period":
        return cls(day.replace(day=1), _month_end(day))

    @classmethod
    def quarter_of(cls, day: date) -> "Period":
        first = date(day.year, day.month - (day.month - 1) % 3, 1)
        return cls(first, _month_end(first.replace(month=first.month + 2)))

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1

    def within(self, other: "Period") -> "Period":
        """The days that both have, or all of its own if they share none."""
        first, last = max(self.first, other.first), min(self.last, other.last)
        return Period(first, last) if first <= last else self

    def months_earlier(self, months: int) -> "Period":
        """The same days of an earlier month, so that half a month is compared with half a month."""
        first, last = (_months_earlier(day, months) for day in (self.first, self.last))
        return Period(first, _month_end(last) if self.last == _month_end(self.last) else last)

    def before(self) -> "Period":
        """As many days, ending the day before it starts."""
        return Period.ending(self.first - timedelta(1), self.days)

    def sql(self, column: str) -> str:
        return f"{column} between {literal(self.first)} and {literal(self.last)}"

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last

    def __str__(self) -> str:
        first, last = self.first, self.last
        if self == Period.month_of(first):
            return f"{first:%B} {first.year}"
        if self == Period.quarter_of(first):
            return f"Q{(first.month + 2) // 3} {first.year}"
        end = f"{last.day} {last:%B} {last.year}"
        if first == last:
            return end
        if first.year != last.year:
            return f"{Period(first, first)} to {end}"
        return f"{first.day} to {end}" if first.month == last.month else f"{first.day} {first:%B} to {end}"


def latest_day(counts: Mapping[date, int]) -> date | None:
    """The last day, given each day's count of records, but for a few records that lie long after all the others."""
    days = sorted(counts)
    for cut in range(max(1, len(days) - _MOST_STRAY_DAYS), len(days)):
        earlier, strays = [counts[day] for day in days[:cut]], sum(counts[day] for day in days[cut:])
        gaps = [(later - day).days for day, later in pairwise(days[:cut])] or [1]
        gap = (days[cut] - days[cut - 1]).days
        is_thin = strays <= median(earlier) / 4 and gap > max(3, 3 * median(gaps))
        is_remote = strays <= 2 and sum(earlier) >= 5 * strays and gap > max(45, 3 * max(gaps))
        if is_thin or is_remote:
            return days[cut - 1]
    return days[-1] if days else None


def _month_end(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])


def _months_earlier(day: date, months: int) -> date:
    year, month = divmod(12 * day.year + day.month - 1 - months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
