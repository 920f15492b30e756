"""What changed between two runs: rows, figures of earlier days, metrics, and why."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.tables import History, Table
from pipeline_assets.errors import PipelineError
from pipeline_assets.history.causes import ALIAS_OF, Cause, code_causes, file_causes, likeliest, line_causes
from pipeline_assets.history.comparison import PLACE, TwoRuns, two_runs
from pipeline_assets.metrics.compiler import metric_names, metrics_sql
from pipeline_assets.metrics.queries import MetricQuery
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.partition_state import UNDATED
from pipeline_assets.storage.table_state import read_states


@dataclass
class RowChange:
    before: Row | None
    after: Row | None
    causes: list[str] = field(default_factory=list)
    is_certain: bool = True
    """If not, the causes are only the likeliest of the changes to the table's inputs."""


@dataclass
class TableChanges:
    table: Table
    counts: dict[str, int] = field(default_factory=dict)
    """Of rows `added`, `removed` and `changed`."""
    examples: list[RowChange] = field(default_factory=list)
    restated: list[date] = field(default_factory=list)
    """The days that the table had before, and whose rows have changed."""
    new_columns: list[str] = field(default_factory=list)
    lost_columns: list[str] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)
    """The changes of SQL, declarations or settings that bear on it."""


class MetricChange(NamedTuple):
    name: str
    before: Any
    after: Any


@dataclass
class Changes:
    tables: list[TableChanges]
    dropped_tables: list[str]
    metrics: list[MetricChange]


def changes_since(
    warehouse: Warehouse,
    context: BusinessContext,
    previous: Path,
    tables: Mapping[str, Table],
    upstream: Mapping[str, Sequence[str]],
    most_examples: int = 3,
) -> Changes:
    """Compares the tables with those in an earlier run's file. `upstream` has all that each is built on."""
    with two_runs(warehouse, previous) as runs:
        return _Differ(runs, context, most_examples).changes(tables, upstream)


class _Differ:
    def __init__(self, runs: TwoRuns, context: BusinessContext, most_examples: int) -> None:
        self.runs, self.context, self.most_examples = runs, context, most_examples
        self.before, self.after = runs.before, runs.after
        self.record_causes: dict[str, list[Cause]] = {}

    def changes(self, tables: Mapping[str, Table], upstream: Mapping[str, Sequence[str]]) -> Changes:
        then, now, present = read_states(self.before), read_states(self.after), self.after.relations()
        found = []
        for name, table in tables.items():
            is_same = name in then and name in now and then[name].state == now[name].state
            if name in present and not name.startswith(("raw_", "old_")) and (not is_same or table.view):
                changes = self._compare(table, is_same)
                if changes.counts or changes.new_columns or changes.lost_columns:
                    self._explain(changes, [*upstream[name], name])
                    found.append(changes)
        dropped = sorted(then.keys() & self.runs.earlier_tables.keys() - present.keys())
        return Changes(found, dropped, self._metrics() if found else [])

    def _compare(self, table: Table, is_same: bool) -> TableChanges:
        name, runs, changes = table.name, self.runs, TableChanges(table)
        theirs, ours = runs.schemas(name)
        changes.new_columns = [column for column in ours if column not in theirs]
        changes.lost_columns = [column for column in theirs if column not in ours]
        if is_same or ours.keys().isdisjoint(theirs):
            return changes
        shared = runs.compare(table, runs.changed_days(name))
        changes.counts = dict(self.after.tuples("select kind, count(*) from row_changes group by 1 order by 1"))
        last_day = max(runs.days(name)[0], default=UNDATED)
        changes.restated = self.after.column("select distinct day from row_changes where day <= ? order by 1", last_day)
        changes.examples = self._examples(shared, [c for c in table.key if c in shared], changes.counts)
        if name.startswith("stg_"):
            self.record_causes[name] = line_causes(runs, self.context.business.feed(name.removeprefix("stg_")), shared)
        elif isinstance(table, History) and table.snapshots_of and changes.counts:
            # A late snapshot changes the history, and none of the staged records, which are those of the latest.
            feed = self.context.business.feed(table.snapshots_of.replace("-", "_"))
            self.record_causes[name] = file_causes(runs, feed, self.record_causes.get(f"stg_{feed.suffix}", []))
        return changes

    def _examples(self, columns: list[str], key: list[str], counts: dict[str, int]) -> list[RowChange]:
        examples = []
        order = "".join(f", coalesce(new_{columns.index(c)}::varchar, old_{columns.index(c)}::varchar)" for c in key)
        for kind in (kind for kind in ("changed", "removed", "added") if kind in counts):
            query = f"""
                select * exclude (kind, day) from row_changes where kind = ?
                order by day desc{order} limit {self.most_examples}"""
            for row in self.after.tuples(query, kind):
                old, new = (
                    dict(zip(columns, values, strict=True)) for values in (row[: len(columns)], row[len(columns) :])
                )
                examples.append(RowChange(None if kind == "added" else old, None if kind == "removed" else new))
        if not key and counts == {"added": 1, "removed": 1}:  # Such as a grand total.
            counts.clear()
            counts["changed"] = 1
            return [RowChange(examples[0].before, examples[1].after)]
        return examples

    def _explain(self, changes: TableChanges, lineage: list[str]) -> None:
        changes.causes = list(code_causes(self.runs, self.context.name, lineage))
        by_input = {name: self.record_causes.get(name, []) for name in lineage}
        for example in changes.examples:
            row = example.after or example.before or {}
            causes, is_certain = likeliest(by_input, None if changes.table.until else row.get(changes.table.day))
            if example.after and row.keys() >= set(PLACE):
                place = f"{row['source_file']}:{row['source_line']}"
                is_own = any(row["source_file"] in c for c in causes)
                decided = [cause for cause in causes if f"fix of {place} (" in cause or cause.startswith(ALIAS_OF)]
                example.causes = decided or [place] * is_own
            else:
                example.causes, example.is_certain = causes, is_certain and not changes.causes

    def _metrics(self) -> list[MetricChange]:
        found = []
        with suppress(PipelineError):  # It has no metrics, or every run names their mistake.
            for name in metric_names(self.context):
                values: list[Any] = []
                for warehouse in (self.before, self.after):
                    values.append(None)
                    with suppress(duckdb.Error, PipelineError), warehouse.read_only() as reader:
                        values[-1] = reader.value(metrics_sql(self.context, MetricQuery([name])))
                if _rounded(values[0]) != _rounded(values[1]):
                    found.append(MetricChange(name, *values))
        return found


def _rounded(value: Any) -> Any:
    return f"{value:.11g}" if isinstance(value, float) else value
