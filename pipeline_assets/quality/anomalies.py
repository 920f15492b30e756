"""Days that stand out from the days before them. These checks warn, and never block."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median, stdev

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.settings import Monitoring
from pipeline_assets.staging.tables import dispositions_table, errors_table, live_records
from pipeline_assets.storage.check_results import CheckResult, CheckSpec, Level
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.partition_state import UNDATED, read_partitions
from pipeline_assets.storage.staged_sheets import IS_IN_FORCE, sheets_of

STEADY_DAYS = CheckSpec(
    "steady_days", "Row counts, empty values, rejects and means are near their usual.", Level.WARNING
)
NO_MISSING_DAY = CheckSpec("no_missing_day", "No day is missing between the first and the newest.", Level.WARNING)

_LEAST_HISTORY = 5
_LEAST_ODD_ROWS = 3
_LEAST_MEAN_CHANGE = 0.2
_WEEK = timedelta(days=7)


@dataclass(frozen=True)
class DayFigures:
    rows: int
    rejected: int
    nulls: dict[str, int]
    means: dict[str, float]


def anomaly_checks(warehouse: Warehouse, context: BusinessContext, feed: Feed) -> list[CheckResult]:
    table, days = f"stg_{feed.suffix}", _figures(warehouse, feed, context.monitoring)
    unusual = [f"{table}: {text}" for text in unusual_days(days, context.monitoring, context.today)]
    loaded = {s.first_day for s in read_partitions(warehouse, live_records(feed)) if s.rows} - {UNDATED}
    missing = [f"{table}: {day} is missing; it has no records." for day in missing_days(loaded, context.monitoring)]
    return [STEADY_DAYS.found(table, unusual), NO_MISSING_DAY.found(table, missing)]


def unusual_days(days: dict[date, DayFigures], limits: Monitoring, today: date) -> Iterator[str]:
    """Newest first."""
    ordered = sorted(days)
    for at in reversed(range(max(_LEAST_HISTORY, len(ordered) - limits.recent_days), len(ordered))):
        day, history = ordered[at], [days[earlier] for earlier in ordered[max(0, at - limits.history_days) : at]]
        if day < today and (usual := _unusual_count(days[day], history, days.get(day - _WEEK), limits)):
            yield f"{day} has an unusual row count: {days[day].rows:,}, against the usual {usual:,.0f}."
        yield from (f"{day} {text}." for text in _unusual_values(days[day], history, limits))


def missing_days(days: Collection[date], limits: Monitoring) -> list[date]:
    """Newest first. A weekday that never has records, two weeks running, is a day off."""
    if not days:
        return []
    first, last = min(days), max(days)
    watched = (last - timedelta(back) for back in range(min(limits.recent_days, (last - first).days)))
    worked = {day.weekday() for day in days}
    has_days_off = len(days) >= 10 and len(worked) >= 4
    return [day for day in watched if day not in days and (day.weekday() in worked or not has_days_off)]


def _unusual_count(
    day: DayFigures, history: list[DayFigures], week_ago: DayFigures | None, limits: Monitoring
) -> float:
    """The usual count, if the day's is far from it, and from last week's, by more than such counts scatter."""

    def is_far_from(count: float) -> bool:
        return min(day.rows, count) <= limits.count_ratio * max(day.rows, count)

    usual = median(earlier.rows for earlier in history)
    scatter = median(abs(earlier.rows - usual) for earlier in history)
    is_weekly = week_ago is not None and not is_far_from(week_ago.rows)
    return usual if is_far_from(usual) and abs(day.rows - usual) > 3 * scatter and not is_weekly else 0


def _unusual_values(day: DayFigures, history: list[DayFigures], limits: Monitoring) -> Iterator[str]:
    def reject_share(figures: DayFigures) -> float:
        return figures.rejected / (figures.rows + figures.rejected)

    usual = median(map(reject_share, history))
    if day.rejected >= _LEAST_ODD_ROWS and reject_share(day) - usual >= limits.reject_share_rise:
        yield f"has {reject_share(day):.0%} of its records rejected, against the usual {usual:.0%}"
    for name, nulls in day.nulls.items():
        usual = median(earlier.nulls.get(name, 0) / max(earlier.rows, 1) for earlier in history)
        if nulls >= _LEAST_ODD_ROWS and nulls / day.rows - usual >= limits.null_share_rise:
            yield f"has {name} empty in {nulls / day.rows:.0%} of its rows, against the usual {usual:.0%}"
    for name, mean in day.means.items():
        means = [earlier.means[name] for earlier in history if name in earlier.means]
        if len(means) >= _LEAST_HISTORY:
            usual = median(means)
            if abs(mean - usual) > max(limits.mean_deviations * stdev(means), _LEAST_MEAN_CHANGE * abs(usual)):
                yield f"has an unusual mean {name}: {mean:,.1f}, against the usual {usual:,.1f}"


def _figures(warehouse: Warehouse, feed: Feed, limits: Monitoring) -> dict[date, DayFigures]:
    rejected = dict(
        warehouse.tuples(f"""
            select coalesce(errors.day, list_max(sheets.days)), count(*)
            from {errors_table(feed)} as errors
            anti join {dispositions_table(feed)} using (sheet_id, source_line)
            join {sheets_of(feed)} as sheets using (sheet_id)
            where is_rejected and {IS_IN_FORCE} group by all""")
    )
    partitions = [s for s in read_partitions(warehouse, f"stg_{feed.suffix}") if s.rows and s.first_day != UNDATED]
    figures = {}
    for partition in partitions[-limits.recent_days - limits.history_days :]:
        measures = json.loads(partition.measures or "{}")
        figures[partition.first_day] = DayFigures(
            partition.rows,
            rejected.get(partition.first_day, 0),
            {name: nulls for name, (nulls, _) in measures.items()},
            {name: mean for name, (_, mean) in measures.items() if mean is not None},
        )
    return figures
