"""All writing of tables: whole, or for the days that are stale. The caller publishes the result, or discards it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date

from pipeline_assets.declarations.tables import Daily
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.models.audits import Audit, Imbalance
from pipeline_assets.models.model import Model
from pipeline_assets.progress import Progress
from pipeline_assets.sql import quoted
from pipeline_assets.storage.check_results import CheckResult, Level, read_check_results
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import now
from pipeline_assets.storage.partition_state import (
    UNDATED,
    PartitionState,
    digests_on,
    in_batches,
    is_on_days,
    read_partitions,
    rows_by_day,
    save_partitions,
)


@dataclass
class Materialized:
    check_results: list[CheckResult]
    rebuilt_days: list[date] = field(default_factory=list)
    is_complete: bool = True
    """False if stale days were left for another run."""
    imbalances: list[Imbalance] = field(default_factory=list)


def materialize(
    warehouse: Warehouse, model: Model, only_days: Collection[date] | None, progress: Progress
) -> Materialized:
    was_there = model.name in warehouse.relations()
    if create_relation(warehouse, model.name, model.sql, model.table.view):
        save_partitions(warehouse, model.name, [], None)
        only_days = None if was_there else only_days  # New columns reach every day at once.
    _check_declared_columns(warehouse, model)
    if isinstance(model.table, Daily):
        return _write_days(warehouse, model, only_days, progress)

    if not model.table.view:
        warehouse.execute(f"delete from {model.name}; insert into {model.name} from (\n{model.sql}\n)")
    audit = Audit(warehouse, model)
    audit.scan(None)
    save_partitions(warehouse, model.name, audit.partitions, None)
    return Materialized(audit.check_results(None), imbalances=audit.imbalances)


def create_relation(warehouse: Warehouse, name: str, sql: str, is_view: bool) -> bool:
    """Makes sure that a view has this SQL, or a table these columns. True if its rows had to start afresh."""
    kind, existing = "view" if is_view else "table", warehouse.relations().get(name)
    if existing not in (None, kind):
        warehouse.execute(f"drop {existing} {name}")
    if is_view:
        warehouse.execute(f"create or replace view {name} as\n{sql}")
        return existing != kind
    query = f"from (\n{sql}\n)"
    if existing == kind and list(warehouse.schema(name).items()) == list(warehouse.schema(query).items()):
        return False
    warehouse.execute(f"create or replace table {name} as {query} limit 0")
    return True


def _check_declared_columns(warehouse: Warehouse, model: Model) -> None:
    table, columns = model.table, warehouse.schema(model.name)
    for name in filter(None, [*table.key, table.day, table.until, *(column.name for column in table.columns)]):
        if name not in columns:
            raise UsageError(
                f"{table.name} is declared with {name}, which its SQL doesn't give. {suggest(name, columns)}"
            )
    if isinstance(table, Daily) and columns[table.day] != "DATE":
        raise UsageError(f"{table.day} is the day of {table.name}, so it must be a date. Add ::date to it.")


def _write_days(
    warehouse: Warehouse, model: Model, only_days: Collection[date] | None, progress: Progress
) -> Materialized:
    name, column = model.name, quoted(model.table.day)
    built = {partition.first_day: partition for partition in read_partitions(warehouse, name)}
    wanted, sizes = _wanted_states(warehouse, model, built)
    stale = {day for day, state in wanted.items() if day not in built or built[day].built_from != state}
    days = sorted(stale if only_days is None else stale.intersection(only_days))

    if built and stale == wanted.keys() and not model.table.view:  # Its rows may have had another day, or none.
        warehouse.execute(f"delete from {name} where {is_on_days(column, wanted)} is not true")
    audit, done = Audit(warehouse, model), 0
    for batch in in_batches({day: sizes.get(day, 0) for day in days}):
        if not model.table.view:
            scope = is_on_days(column, batch)
            warehouse.execute(
                f"delete from {name} where {scope}; insert into {name} from (\n{model.sql}\n) where {scope}"
            )
        audit.scan(batch)
        done += len(batch)
        progress(f"Building {name}", done, len(days))

    found = {partition.first_day: partition for partition in audit.partitions}
    partitions = [
        _stamped(found.get(d, PartitionState(d, d, 0, 0)), wanted[d], built.get(d), model.table.view) for d in days
    ]
    save_partitions(warehouse, name, partitions, days)
    left = stale.difference(days)
    check_results = _with_open_failures(warehouse, audit.check_results(days, not left), days, left)
    return Materialized(check_results, days, not left, audit.imbalances)


def _wanted_states(
    warehouse: Warehouse, model: Model, built: dict[date, PartitionState]
) -> tuple[dict[date, str], dict[date, int]]:
    """For each day that may have rows, what it should be built from, and how many input rows that takes."""
    partitions = {source: read_partitions(warehouse, source.name) for source in model.inputs}
    undated = [
        [
            (partition.first_day, partition.last_day, partition.digest)
            for partition in partitions[source]
            if partition.rows
        ]
        for source in model.inputs
        if not source.is_dated
    ]
    common = fingerprint(model.sql, model.table, model.as_of, undated)
    sizes = rows_by_day(partition for source in model.inputs if source.has_calendar for partition in partitions[source])
    days = {*sizes, *built}
    if model.has_own_days or not any(source.has_calendar for source in model.inputs):
        days |= {
            day or UNDATED
            for day in warehouse.column(f"select distinct {quoted(model.table.day)} from (\n{model.sql}\n)")
        }
    ordered = sorted(days)
    digests = [digests_on(partitions[source], ordered) for source in model.inputs if source.is_dated]
    for source in (source for source in model.inputs if source.ends_matter):
        ends = (partition._replace(first_day=partition.last_day) for partition in partitions[source])
        digests.append(digests_on(ends, ordered))
    return {day: common + fingerprint([of_input[at] for of_input in digests]) for at, day in enumerate(ordered)}, sizes


def _stamped(
    partition: PartitionState, built_from: str, before: PartitionState | None, is_view: bool
) -> PartitionState:
    """A view's rows follow from what it is built from, so that serves as its digest and spares hashing them."""
    digest = int(fingerprint(built_from), 16) if is_view and partition.rows else partition.digest
    is_same = digest == (before.digest if before else 0)
    changed_at = (before.changed_at if before else None) if is_same else now()
    return partition._replace(digest=digest, built_from=built_from, changed_at=changed_at)


def _with_open_failures(
    warehouse: Warehouse, check_results: list[CheckResult], days: list[date], left: set[date]
) -> list[CheckResult]:
    """One day's pass must not hide the failure of another day that is still held back."""
    if not check_results:
        return check_results
    earlier = {result.name: result for result in read_check_results(warehouse, check_results[0].table)}
    for result in check_results:
        if result.has_held_back:
            result.days = sorted(left.intersection(earlier[result.name].days if result.name in earlier else ())) + days
    return [
        replace(earlier[result.name], level=Level.ERROR)
        if result.passed and result.name in earlier and not left.isdisjoint(earlier[result.name].days)
        else result
        for result in check_results
    ]
