"""How each line is doing now: since when it has run at that rate, and what went with it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

from pipeline_assets.api import Page, Warehouse

from .fct_quality_drivers import STEPS
from .report_costs import NAMES, Z_95

TARGET_PCT, LEAST_BATCHES = 5, 30
_LEVELS = ["operator_id", "dye_formula", "fabric_type", "time_of_day"]
_MEDIAN_CHI_SQUARE, _DAYS_FOR_SCATTER = 0.455, 8
_BEYOND_CHANCE, _WORTH_TELLING = 4, 0.3
"""In standard errors, since many things are compared; and in standard deviations."""


class Stretch(NamedTuple):
    """Days on which a line failed at one rate."""

    first: date
    last: date
    batches: int
    failed: int

    @property
    def period(self) -> Page.Period:
        return Page.Period(self.first, self.last)

    @property
    def rate(self) -> float:
        return 100 * self.failed / self.batches

    @property
    def side_of_target(self) -> int:
        """A score test at 95%: 1 above, -1 within, and 0 for a rate that chance could have put on either side."""
        target = TARGET_PCT / 100
        errors = (self.failed - self.batches * target) / math.sqrt(self.batches * target * (1 - target))
        return 0 if self.batches < LEAST_BATCHES or abs(errors) <= Z_95 else 1 if errors > 0 else -1


@dataclass(frozen=True)
class Line:
    number: int
    now: Stretch
    """Its latest stretch, within the recent days."""
    since: date
    before: Stretch | None
    """The stretch before, if its rate has ever changed."""
    went_with_it: str

    @property
    def name(self) -> str:
        return f"Line {self.number}"


def lines_now(warehouse: Warehouse, span: Page.Period, recent: Page.Period) -> list[Line]:
    """Those that have run lately, the worst first."""
    lines = []
    for number, counts in warehouse.tuples(f"""
        select line_number, list((production_date, production_date, batches, failed) order by production_date) from (
            select line_number, production_date, sum(batch_count) as batches, sum(failed_count) as failed
            from fct_daily_quality where {span.sql("production_date")} group by all
        ) group by 1 having max(production_date) >= date '{recent.first}'"""):
        days = [Stretch(*day) for day in counts]
        *earlier, latest = _stretches(days, _scatter(days))
        now = together([day for day in days if day.first >= max(latest.first, recent.first)])
        before = earlier[-1] if earlier else None
        causes = _went_with(warehouse, number, now, before) if now.side_of_target > 0 else ""
        lines.append(Line(number, now, latest.first, before, causes))
    return sorted(lines, key=lambda line: (-line.now.side_of_target, -line.now.rate, line.number))


def together(days: Sequence[Stretch]) -> Stretch:
    return Stretch(days[0].first, days[-1].last, sum(day.batches for day in days), sum(day.failed for day in days))


def _stretches(days: Sequence[Stretch], scatter: float) -> list[Stretch]:
    """Binary segmentation: cuts where two rates explain the days far better than one, and then tries each side."""
    whole = together(days)
    sums = zip(accumulate(day.batches for day in days), accumulate(day.failed for day in days), strict=True)
    gains = {
        cut: 2 * (_fit(batches, failed) + _fit(whole.batches - batches, whole.failed - failed) - _fit(*whole[2:]))
        for cut, (batches, failed) in enumerate(sums, 1)
        if LEAST_BATCHES <= batches <= whole.batches - LEAST_BATCHES
    }
    cut = max(gains, key=gains.__getitem__, default=0)
    # The best of many cuts gains something by chance, and more so the more there are.
    if not cut or gains[cut] / scatter < _BEYOND_CHANCE**2 + math.log(len(days)):
        return [whole]
    return [*_stretches(days[:cut], scatter), *_stretches(days[cut:], scatter)]


def _fit(batches: int, failed: int) -> float:
    """The log likelihood of their own rate."""
    return sum(count * math.log(count / batches) for count in (failed, batches - failed) if count)


def _scatter(days: Sequence[Stretch]) -> float:
    """How much more than chance one day differs from the next, as the weather makes it."""
    steps = [
        2 * (_fit(*one[2:]) + _fit(*other[2:]) - _fit(*together([one, other])[2:])) for one, other in pairwise(days)
    ]
    return max(1, median(steps) / _MEDIAN_CHI_SQUARE) if len(days) >= _DAYS_FOR_SCATTER else 1


def _went_with(warehouse: Warehouse, line: int, now: Stretch, before: Stretch | None) -> str:
    """What changed when its rate rose. Failing that, what its failed batches have in common."""
    lately = f"line_number = {line} and {now.period.sql('production_date')}"
    if before and before.rate < now.rate:
        earlier = f"line_number = {line} and {before.period.sql('production_date')}"
        if changes := _differences(warehouse, lately, earlier, "before"):
            return f"With it came {changes}."
    marks = _differences(warehouse, f"{lately} and not is_pass", f"{lately} and is_pass", "in the rest")
    return f"Its failed batches had {marks}." if marks else "Nothing that is recorded went with it."


def _differences(warehouse: Warehouse, these_sql: str, others_sql: str, others: str) -> str:
    """The two greatest, in words."""
    batches = f"(select *, {these_sql} as is_these from int_batch_quality where ({these_sql}) or ({others_sql}))"
    found = sorted([*_of_measurements(warehouse, batches), *_of_levels(warehouse, batches)], reverse=True)
    return " and ".join(f"{what} ({was} {others})" for _, what, was in found[:2])


def _of_measurements(warehouse: Warehouse, batches: str) -> Iterator[tuple[float, str, str]]:
    for factor in STEPS:
        sides = warehouse.tuples(f"""
            select count({factor}), avg({factor}), var_pop({factor}) from {batches}
            group by is_these having count({factor}) > 0 order by is_these desc""")
        if len(sides) == 2 and (size := _size(*sides)):
            now, was = (NAMES[factor].format(f"{mean:.3g}") for _, mean, _ in sides)
            yield size, now[0].lower() + now[1:], was.partition(" ")[2]


def _of_levels(warehouse: Warehouse, batches: str) -> Iterator[tuple[float, str, str]]:
    for factor in _LEVELS:
        levels = warehouse.tuples(
            f"select {factor}, countif(is_these), countif(not is_these) from {batches} group by 1"
        )
        counts = [sum(level[side] for level in levels) for side in (1, 2)]
        for level, *own in levels if all(counts) else ():
            now, was = shares = [part / count for part, count in zip(own, counts, strict=True)]
            if now > was and (size := _size(*((n, p, p * (1 - p)) for n, p in zip(counts, shares, strict=True)))):
                name = NAMES[factor].format(level.replace("_", " "))
                yield size, f"{name[0].lower()}{name[1:]} on {now:.0%} of batches", f"{was:.0%}"


def _size(one: Sequence[float], other: Sequence[float]) -> float:
    """Two means' distance in standard deviations, or 0 if it is small or may be chance."""
    (count, mean, variance), (other_count, other_mean, other_variance) = one, other
    distance, total = abs(mean - other_mean), count + other_count
    spread = math.sqrt(
        (count * variance + other_count * other_variance + distance**2 * count * other_count / total) / total
    )
    size = distance / spread if spread > 1e-9 else 0
    return size if size >= _WORTH_TELLING and size > _BEYOND_CHANCE * math.sqrt(1 / count + 1 / other_count) else 0
