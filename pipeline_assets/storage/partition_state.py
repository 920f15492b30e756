"""What each table holds for each day, and from what it was built. All staleness is worked out from this."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, timedelta
from operator import itemgetter
from typing import NamedTuple

from pipeline_assets.sql import is_among, literal
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.kept import KeptTable
from pipeline_assets.storage.ledger import now

BATCH_ROWS = 3_000_000
UNDATED = date.min
"""Stands for the day of a row that has none."""


class PartitionState(NamedTuple):
    """A table's rows that bear on a run of days: usually one day, and all days for a table that has none."""

    first_day: date
    last_day: date
    digest: int
    rows: int
    built_from: str = ""
    measures: str | None = None
    """JSON: each column's null count and mean, for watching trends."""
    changed_at: datetime | None = None


PARTITIONS = KeptTable("state.partitions", "name", PartitionState._fields, PartitionState._make, is_long=True)


def read_partitions(warehouse: Warehouse, name: str) -> list[PartitionState]:
    return sorted(PARTITIONS.read(warehouse, name), key=itemgetter(0, 1))


def save_partitions(
    warehouse: Warehouse, name: str, partitions: Iterable[PartitionState], days: Iterable[date] | None
) -> None:
    """Replaces what is known of these days, or of all."""
    replaced = set(days or ())
    others = [] if days is None else [p for p in PARTITIONS.read(warehouse, name) if p.first_day not in replaced]
    PARTITIONS.write(warehouse, name, [*others, *partitions])


def row_count(warehouse: Warehouse, name: str) -> int:
    """How many rows the table had when it was last audited."""
    return sum(partition.rows for partition in PARTITIONS.read(warehouse, name))


def row_counts_on(warehouse: Warehouse, name: str, days: Iterable[date]) -> list[tuple[date, int]]:
    """The same for each of these days that it has."""
    wanted = set(days)
    return [(p.first_day, p.rows) for p in PARTITIONS.read(warehouse, name) if p.first_day in wanted]


def digests_on(partitions: Iterable[PartitionState], days: list[date]) -> list[int]:
    """For each of the sorted days, the sum of the digests of the partitions that cover it."""
    steps = sorted(
        step
        for partition in partitions
        for step in (
            (partition.first_day.toordinal(), partition.digest),
            (partition.last_day.toordinal() + 1, -partition.digest),
        )
    )
    sums, total, taken = [], 0, 0
    for day in days:
        while taken < len(steps) and steps[taken][0] <= day.toordinal():
            total, taken = total + steps[taken][1], taken + 1
        sums.append(total % 2**64)
    return sums


def rows_by_day(partitions: Iterable[PartitionState]) -> Counter[date]:
    """The days that the partitions cover, each with the rows that are its alone. Open-ended ones cover none."""
    rows: Counter[date] = Counter()
    covered_until = date.min
    for partition in sorted(partitions, key=lambda partition: partition.first_day):
        if partition.first_day == partition.last_day and partition.rows:
            rows[partition.first_day] += partition.rows
        elif partition.rows and partition.first_day > UNDATED and partition.last_day < date.max:
            first = max(partition.first_day, covered_until)
            rows.update({first + timedelta(offset): 0 for offset in range((partition.last_day - first).days + 1)})
            covered_until = max(covered_until, partition.last_day)
    return rows


def in_batches(days: Mapping[date, int]) -> Iterator[list[date]]:
    """The days in order, in runs with few enough rows to keep memory bounded."""
    batch: list[date] = []
    rows = 0
    for day in sorted(days):
        if batch and rows + days[day] > BATCH_ROWS:
            yield batch
            batch, rows = [], 0
        batch.append(day)
        rows += days[day]
    if batch:
        yield batch


def is_on_days(column: str, days: Iterable[date]) -> str:
    dated = sorted(set(days))
    has_undated = bool(dated) and dated[0] == UNDATED
    dated = dated[has_undated:]
    condition = f"{column} between {literal(dated[0])} and {literal(dated[-1])}" if dated else "false"
    if dated and len(dated) <= (dated[-1] - dated[0]).days:
        condition += f" and {is_among(column, dated)}"
    return f"({condition} or {column} is null)" if has_undated else f"({condition})"


def watermark(warehouse: Warehouse, feed: str) -> date | None:
    """A feed's newest day. Days that are only planned don't count."""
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
