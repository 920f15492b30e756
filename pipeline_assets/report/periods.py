"""The days that a figure covers, and the like days to compare it with."""

from calendar import monthrange
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

from pipeline_assets.sql import literal

_MOST_STRAY_DAYS, _FRIDAY_TO_MONDAY = 5, 3
_WEEK, _HALF_A_YEAR = timedelta(7), 183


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

    @property
    def dates(self) -> list[date]:
        return [self.first + timedelta(offset) for offset in range(self.days)]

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
        if (first, last) == (date(first.year, 1, 1), date(first.year, 12, 31)):
            return str(first.year)
        end = f"{last.day} {last:%B} {last.year}"
        if first == last:
            return end
        if first.year != last.year:
            return f"{Period(first, first)} to {end}"
        return f"{first.day} to {end}" if first.month == last.month else f"{first.day} {first:%B} to {end}"


def usual_span(counts: Mapping[date, int]) -> Period | None:
    """From the first day to the last, given each day's count of records, but for a few that lie far from all others."""
    if not (days := sorted(counts)):
        return None
    for cut in range(max(1, len(days) - _MOST_STRAY_DAYS), len(days)):
        if _trail_off(days[:cut], days[cut:], counts) or _slipped_a_year(days[:cut], days[cut:], counts):
            del days[cut:]
            break
    cuts = reversed(range(1, min(_MOST_STRAY_DAYS + 1, len(days))))
    return Period(days[next((cut for cut in cuts if _slipped_a_year(days[cut:], days[:cut], counts)), 0)], days[-1])


def is_covered(period: Period, span: Period, days: Iterable[date]) -> bool:
    """Whether the records reach back to its start, but for a weekend, if it has other days off too."""
    longest = max(_gaps(sorted(day for day in days if day in period)))
    return (span.first - period.first).days < min(longest, _FRIDAY_TO_MONDAY)


def usual_periods(span: Period) -> list[Period]:
    """Those that a statement is most often wanted for: the latest two months and years."""
    month, year = Period.month_of(span.last), span.last.year
    years = (Period(date(one, 1, 1), date(one, 12, 31)) for one in (year, year - 1))
    return [period for period in (month, month.months_earlier(1), *years) if period.last >= span.first]


def _trail_off(usual: list[date], later: list[date], counts: Mapping[date, int]) -> bool:
    earlier, strays = [counts[day] for day in usual], sum(counts[day] for day in later)
    gaps, gap = _gaps(usual), (later[0] - usual[-1]).days
    is_thin = strays <= median(earlier) / 4 and gap > max(3, 3 * median(gaps))
    is_remote = strays <= 2 and sum(earlier) >= 5 * strays and gap > max(45, 3 * max(gaps))
    return is_thin or is_remote


def _slipped_a_year(usual: list[date], others: list[date], counts: Mapping[date, int]) -> bool:
    """Whether a few records, far from the rest, would lie among them with another year. That shows in any handful."""
    gap = max(others[0] - usual[-1], usual[0] - others[-1]).days
    near = Period(usual[0] - _WEEK, usual[-1] + _WEEK)
    strays, usual_day = sum(counts[day] for day in others), median(counts[day] for day in usual)
    return (
        gap > max(_HALF_A_YEAR, 3 * median(_gaps(usual)))
        and max(counts[day] for day in others) <= max(1, usual_day / 2)
        and strays < sum(counts[day] for day in usual)
        and all(
            any(_months_earlier(day, 12 * (day.year - year)) in near for year in (usual[0].year, usual[-1].year))
            for day in others
        )
    )


def _gaps(days: list[date]) -> list[int]:
    return [(later - day).days for day, later in pairwise(days)] or [1]


def _month_end(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])


def _months_earlier(day: date, months: int) -> date:
    year, month = divmod(12 * day.year + day.month - 1 - months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
