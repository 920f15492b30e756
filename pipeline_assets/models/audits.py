"""Checking the rows just written, before they are published. One scan serves all the usual checks."""

import json
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from pipeline_assets.declarations.checks import Check, Parity
from pipeline_assets.declarations.columns import Number
from pipeline_assets.declarations.tables import Daily, History, Table
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.models.analysis.binder import bind
from pipeline_assets.models.analysis.day_columns import DayColumns
from pipeline_assets.models.analysis.day_safety import day_safety
from pipeline_assets.models.analysis.relations import Unsupported
from pipeline_assets.models.model import Model
from pipeline_assets.sql import any_of, hashable, literal, quoted, quoted_list, words_in
from pipeline_assets.storage.check_results import MAX_EXAMPLES, MAX_MESSAGES, CheckResult, CheckSpec, Level
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.partition_state import UNDATED, PartitionState, is_on_days, row_counts_on
from pipeline_assets.wording import counted, listed

UNIQUE_KEY = CheckSpec("unique_key", "The key is never null and never repeats.")
VALUES_IN_RANGE = CheckSpec("values_in_range", "Required values are there, and all are in their range.")
ROW_PARITY = CheckSpec("row_parity", "Every row of the layer before is accounted for, once.")


def check_specs(table: Table) -> list[CheckSpec]:
    usual = [(UNIQUE_KEY, table.key), (VALUES_IN_RANGE, _violations(table)), (ROW_PARITY, table.parity)]
    return [spec for spec, applies in usual if applies] + [_spec(check) for check in table.checks]


@dataclass(frozen=True)
class Imbalance:
    """A parity that failed."""

    parity: Parity
    days: list[date] | None = None
    """The days on which it did, if it was checked by day."""
    day_of: dict[str, str] = field(default_factory=dict)
    """Then, for each table that it is compared with, SQL for a row's day."""


@dataclass
class Audit:
    warehouse: Warehouse
    model: Model
    partitions: list[PartitionState] = field(default_factory=list)
    imbalances: list[Imbalance] = field(default_factory=list)
    _has_null_key: bool = False
    _problems: dict[CheckSpec, list[tuple[str, list[Row]]]] = field(default_factory=lambda: defaultdict(list))

    def scan(self, days: list[date] | None) -> None:
        """Audits the rows of some days, or all."""
        table = self.model.table
        scope = "true" if days is None else is_on_days(quoted(table.day), days)
        # DuckDB groups by a plain column far faster than by an expression.
        groups = f"{quoted(table.day)}::date" if isinstance(table, Daily) else "1, 2"
        known = [set(self.model.tallied.get(day, ())) for day in days or ()]
        tallied = set.intersection(*known) if known else set()
        rows = self.warehouse.rows(
            f"select {', '.join(self._aggregates(tallied))} from {table.name} where {scope} group by {groups}"
        )
        self.partitions += [
            PartitionState(row["first"], row["last"], row["digest"] % 2**64, row["rows"], measures=self._measures(row))
            for row in rows
        ]
        self._has_null_key |= any(row["has_null_key"] for row in rows)
        is_probed = days is not None and self.model.unique_days.issuperset(days)
        if table.key and self.model.is_key_local_to_day and (self._has_null_key or not is_probed):
            self._find_repeated_keys(scope)
        if any(row["has_violation"] for row in rows):
            for condition, wording in _violations(table).items():
                if bad := self.warehouse.rows(
                    f"from {table.name} where {scope} and ({condition}) limit {MAX_EXAMPLES}"
                ):
                    self._problems[VALUES_IN_RANGE].append((f"{table.name} has {wording}.", bad))
        for number, parity in enumerate(table.parity):
            if days is not None and self._is_by_day(parity):
                self._compare_days(number, rows, days)

    def check_results(self, days: list[date] | None, is_complete: bool = True) -> list[CheckResult]:
        """A total over all days can be compared only once the table is complete."""
        table = self.model.table
        if table.key and not self.model.is_key_local_to_day:
            self._find_repeated_keys("true")
        for parity in (parity for parity in table.parity if is_complete and not self._is_by_day(parity)):
            self._compare_whole(parity)
        declared = {check.name: check for check in table.checks}
        return [
            self._run(declared[spec.name], days)
            if spec.name in declared
            else spec.found(
                table.name,
                list(dict.fromkeys(message for message, _ in self._problems[spec])),
                [row for _, rows in self._problems[spec] for row in rows],
            )
            for spec in check_specs(table)
        ]

    def _aggregates(self, tallied: Collection[str]) -> list[str]:
        table, watched = self.model.table, [name for name in self.model.watched if name not in tallied]
        first = f"coalesce({quoted(table.day)}::date, {literal(UNDATED)})" if table.day else literal(date.min)
        last = f"coalesce({quoted(table.until)}::date, {literal(date.max)})" if table.until else first
        # The day that a span ends is kept beside its digest, so that moving it leaves the days before unchanged.
        schema = self.warehouse.schema(table.name)
        ends = end_columns(table)
        content = [literal(fingerprint(schema)), *(hashable(quoted(c), schema[c]) for c in schema if c not in ends)]
        if table.until and not isinstance(table, History):  # In a history, the next version's start says the time.
            content.append(f"{quoted(table.until)}::timestamp::time")
        digest = "0" if table.view and isinstance(table, Daily) else f"sum(hash({', '.join(content)}))"
        numbers = [column.name for column in table.columns if isinstance(column, Number) and column.name in watched]
        return [
            f"{first} as first",
            f"{last if table.day else literal(date.max)} as last",
            "count(*) as rows",
            f"{digest} as digest",
            f"bool_or({_has_null_key(table)}) as has_null_key",
            f"bool_or({any_of(_violations(table, tallied))}) as has_violation",
            *(f"{parity.ours} as total_{number}" for number, parity in enumerate(table.parity)),
            *(f"count(*) - count({quoted(name)}) as {name}__nulls" for name in watched),
            *(f"avg({quoted(name)})::double as {name}__mean" for name in numbers),
        ]

    def _measures(self, row: Row) -> str | None:
        tallied = self.model.tallied.get(row["first"], {})
        measures = {
            name: tallied.get(name) or (row[f"{name}__nulls"], row.get(f"{name}__mean")) for name in self.model.watched
        }
        return json.dumps(measures) if measures else None

    def _find_repeated_keys(self, scope: str) -> None:
        table, key = self.model.table, quoted_list(self.model.table.key)
        if not self._has_null_key and not self.warehouse.may_repeat(table.key, f"{table.name} where {scope}"):
            return
        if bad := self.warehouse.rows(f"""
            select {key}, count(*) as rows_with_it from {table.name} where {scope}
            group by {key} having count(*) > 1 or {_has_null_key(table)} limit {MAX_EXAMPLES}"""):
            self._problems[UNIQUE_KEY].append((f"{table.name} has a repeated or empty {listed(table.key)}.", bad))

    def _days_of(self, name: str) -> str:
        """The column of a parity's table that matches the model's day, or nothing if their days don't correspond."""
        source = next((source for source in self.model.inputs if source.name == name), None)
        if source is None:
            return self.model.table.day
        return (source.day or self.model.table.day) if source.is_dated and not source.has_spans else ""

    def _is_by_day(self, parity: Parity) -> bool:
        return isinstance(self.model.table, Daily) and all(map(self._days_of, parity.of))

    def _compare_days(self, number: int, rows: list[Row], days: list[date]) -> None:
        parity = self.model.table.parity[number]
        ours = {row["first"]: row[f"total_{number}"] or 0 for row in rows}
        theirs: dict[date, Any] = defaultdict(int)
        columns = {name: f"{quoted(self._days_of(name))}::date" for name in parity.of}
        for name, day in columns.items():
            for group, total in self._audited_counts(name, parity, days) or self.warehouse.tuples(
                f"select coalesce({day}, {literal(UNDATED)}), {parity.theirs} from {name} "
                f"where {is_on_days(day, days)} group by 1"
            ):
                theirs[group] += total or 0
        if bad := [day for day in sorted({*ours, *theirs}) if _differ(ours.get(day, 0), theirs[day])]:
            totals = [{"day": day} | _totals(parity, ours.get(day, 0), theirs[day]) for day in bad]
            self._report(Imbalance(parity, bad, columns), totals)

    def _compare_whole(self, parity: Parity) -> None:
        ours = self.warehouse.value(f"select {parity.ours} from {self.model.name}") or 0
        totals = [self.warehouse.value(f"select {parity.theirs} from {name}") or 0 for name in parity.of]
        if _differ(ours, theirs := sum(totals)):
            self._report(Imbalance(parity), [_totals(parity, ours, theirs)])

    def _report(self, imbalance: Imbalance, totals: list[Row]) -> None:
        parity = imbalance.parity
        message = f"{parity.ours} of {self.model.name} is not {parity.theirs} of {listed(parity.of)}."
        self._problems[ROW_PARITY].append((message, totals))
        self.imbalances.append(imbalance)

    def _audited_counts(self, name: str, parity: Parity, days: list[date]) -> list[tuple[date, int]]:
        """A daily input's rows were counted when they were written, and need no second scan."""
        is_counted = parity.theirs == "count(*)" and any(source.name == name for source in self.model.inputs)
        return row_counts_on(self.warehouse, name, days) if is_counted else []

    def _run(self, check: Check, days: list[date] | None) -> CheckResult:
        table, query = self.model.table, f"from (\n{check.sql.strip().rstrip(';')}\n)"
        if check.blocking and days is not None and self._keeps_days_apart(query):
            query += f" where {is_on_days(quoted(table.day), days)}"
        bad = self.warehouse.rows(f"{query} limit {MAX_MESSAGES}")
        count = self.warehouse.value(f"select count(*) {query}") if len(bad) == MAX_MESSAGES else len(bad)
        if bad and "message" not in bad[0]:
            summary = f"{table.name} fails {check.name} in {counted(count, 'row')}. Expected: {check.description}"
            return _spec(check).found(table.name, [summary], bad, count)
        return _spec(check).found(table.name, [str(row["message"]) for row in bad], bad, count)

    def _keeps_days_apart(self, query: str) -> bool:
        """Whether a check can fail only on a day that has changed, unlike one of a running balance."""
        day, columns = self.model.table.day, list(self.warehouse.schema(query))
        days = {one.name: one.day or day for one in self.model.inputs if one.is_dated and not one.has_spans}
        dated = {name: DayColumns(own, frozenset([own])) for name, own in (days | {self.model.name: day}).items()}
        others = self.warehouse.relations().keys() - {self.model.name, *(one.name for one in self.model.inputs)}
        with suppress(Unsupported):
            if day in columns and others.isdisjoint(words_in(query)):
                bound = bind(query, lambda name: list(self.warehouse.schema(name)), columns)
                return not day_safety(bound, columns.index(day), dated).read_whole
        return False


def end_columns(table: Table) -> frozenset[str]:
    """The columns that change when the end of a row's span moves."""
    return frozenset(filter(None, [table.until, "is_current" if isinstance(table, History) else ""]))


def _totals(parity: Parity, ours: Any, theirs: Any) -> Row:
    return {parity.ours: ours, f"{parity.theirs} before": theirs}


def _has_null_key(table: Table) -> str:
    return any_of(f"{quoted(name)} is null" for name in table.key)


def _spec(check: Check) -> CheckSpec:
    return CheckSpec(check.name, check.description, Level.BLOCKING if check.blocking else Level.WARNING)


def _violations(table: Table, but: Collection[str] = ()) -> dict[str, str]:
    """Each condition that no row may meet, with its wording."""
    found = {}
    for column in (column for column in table.columns if column.name not in but):
        if column.required and not column.may_be_empty_with:
            found[f"{quoted(column.name)} is null"] = f"an empty {column.name}"
        if column.allowed:
            found[f"not ({column.allowed})"] = f"a {column.name} that is not {column.expected}"
    return found


def _differ(one: Any, other: Any) -> bool:
    if isinstance(one, float) or isinstance(other, float):
        return abs(float(one) - float(other)) > max(1e-9 * abs(float(one)), 1e-4)
    return bool(one != other)
