"""Axes that suit their data: round numbers, and days, months or years according to the span."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from pipeline_assets.report.numbers import is_number, shown

_MOST_TICKS = 5


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    number: Callable[[Any], float] = float
    """Where a value lies among the ticks."""
    label: str = ""

    def share(self, number: float) -> float:
        """From 0 at the low end to 1 at the high one. A lone value lies in the middle."""
        return (number - self.low) / (self.high - self.low) if self.high > self.low else 0.5


def axis_for(values: Sequence[Any]) -> Axis:
    if all(isinstance(value, date) for value in values):
        return _time_axis(values)
    if all(map(is_number, values)):
        return number_axis([float(value) for value in values], whole=all(isinstance(v, int) for v in values))
    places = {label: float(place) for place, label in enumerate(dict.fromkeys(values))}
    ticks = [(place, shown(label)[:12]) for label, place in places.items()]
    return Axis(0, len(places) - 1, ticks[:: math.ceil(len(ticks) / _MOST_TICKS)], places.__getitem__)


def number_axis(values: Sequence[float], whole: bool = False) -> Axis:
    """Starts and ends on a tick."""
    low, high = min(values), max(values)
    if math.isclose(low, high):
        low, high = min(low, 0), max(high, 0) or float(low == 0)
    power = 10.0 ** math.floor(math.log10((high - low) / _MOST_TICKS))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor * _MOST_TICKS >= high - low)
    step = max(step, 1) if whole else step
    first, last = math.floor(round(low / step, 6)), math.ceil(round(high / step, 6))
    size = max(abs(low), abs(high))
    scale, suffix = next(((s, x) for s, x in ((1e9, "bn"), (1e6, "M"), (1e3, "k")) if size >= max(s, 1e4)), (1, ""))
    ticks = [(n * step, f"{n * step / scale:,.8g}{suffix}" if n else "0") for n in range(first, last + 1)]
    return Axis(first * step, last * step, ticks)


def _time_axis(moments: Sequence[date]) -> Axis:
    low, high = min(map(_days, moments)), max(map(_days, moments))
    first, last = date.fromordinal(math.ceil(low)), date.fromordinal(math.floor(high))
    ticks: list[tuple[float, str]]
    if high - low < 2 and any(_days(moment) % 1 for moment in moments):
        ticks = [(_days(end), shown(end)) for end in dict.fromkeys([min(moments), max(moments)])]
    elif high - low > 100 or (high > low and all(moment.day == 1 for moment in moments)):
        months = range(12 * first.year + first.month - (first.day == 1), 12 * last.year + last.month)
        steps = (1, 2, 3, 6, 12, 24, 60, 120, 600, 6000, 60000)
        step = next(step for step in steps if len(months) <= step * _MOST_TICKS)
        starts = [date(month // 12, month % 12 + 1, 1) for month in months if month % step == 0]
        ticks = [(_days(start), f"{start:%b %Y}" if step < 12 else str(start.year)) for start in starts]
    else:
        step = next(step for step in (1, 2, 3, 7, 14, 28) if (last - first).days < step * _MOST_TICKS)
        days = [last - timedelta(back) for back in range(0, (last - first).days + 1, step)]
        ticks = [(_days(day), f"{day.day} {day:%b}") for day in days]
    years = dict.fromkeys(str(end(moments).year) for end in (min, max))
    return Axis(low, high, ticks, _days, f"Date, {' to '.join(years)}")


def _days(moment: date) -> float:
    if not isinstance(moment, datetime):
        return moment.toordinal()
    return moment.toordinal() + (moment - datetime.combine(moment, time(), moment.tzinfo)) / timedelta(1)
