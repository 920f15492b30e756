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
from pipeline_assets.metrics.compiler import metric_names, metrics_sql
from pipeline_assets.metrics.queries import MetricQuery
from pipeline_assets.sql import quoted
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.partition_state import UNDATED, is_on_days, read_partitions
from pipeline_assets.storage.table_state import read_sources, read_states
from pipeline_assets.wording import counted

_LOADED = "select feed, source_file, version from {}raw_files where status = 'loaded'"
_NOW, _THEN = _LOADED.format(""), _LOADED.format("_earlier.main.")
_PLACE = ("source_file", "source_line")
_NUMERIC = ("DOUBLE", "FLOAT", "DECIMAL", "BIGINT", "INTEGER", "HUGEINT")


class Cause(NamedTuple):
    day: date | None
    """None if it can bear on any day, as a price list can."""
    text: str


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
    previous: Path | str,
    tables: Mapping[str, Table],
    upstream: Mapping[str, Sequence[str]],
    most_examples: int = 3,
) -> Changes:
    """Compares the tables with those in an earlier run's file. `upstream` has all that each is built on."""
    with warehouse.attached(previous, "_earlier"), warehouse.read_only("_earlier") as before:
        return _Differ(warehouse, before, context, most_examples).changes(tables, upstream)


class _Differ:
    def __init__(self, after: Warehouse, before: Warehouse, context: BusinessContext, most_examples: int) -> None:
        self.after, self.before, self.context, self.most_examples = after, before, context, most_examples
        self.earlier_tables, self.record_causes = before.relations(), dict[str, list[Cause]]()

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
        dropped = sorted(then.keys() & self.earlier_tables.keys() - present.keys())
        return Changes(found, dropped, self._metrics() if found else [])

    def _compare(self, table: Table, is_same: bool) -> TableChanges:
        name, changes = table.name, TableChanges(table)
        ours = self.after.schema(name)
        theirs = self.before.schema(name) if name in self.earlier_tables else ours
        changes.new_columns, changes.lost_columns = (
            [c for c in ours if c not in theirs],
            [c for c in theirs if c not in ours],
        )
        shared = [column for column in ours if column in theirs]
        if is_same or not shared:
            return changes
        scope, last_day = self._changed_days(table)
        earlier = f"_earlier.main.{name}" if name in self.earlier_tables else f"(from {name} limit 0)"
        ignored = () if name.startswith("err_") else _PLACE
        compared = [_comparable(c, ours[c], theirs[c]) for c in shared if c not in (*ignored, "source_version")]
        key = [quoted(c) for c in table.key] if table.key and set(table.key) <= set(shared) else []
        day = f"{quoted(table.day)}::date" if table.day in shared and not table.until else "null::date"
        # With no key, equal rows pair off one for one, and the rest were added or removed.
        identity = (
            f"hash({', '.join(key)})"
            if key and all(ours[c] == theirs[c] for c in table.key)
            else ("hash(content, row_number() over (partition by content))")
        )
        before, after = (
            f"""(select *, {identity} as identity from (
                select *, {day} as _day, hash({", ".join(compared) or 0}) as content from {source} where {scope}))"""
            for source in (earlier, name)
        )
        rows = ", ".join(f"{side}.{quoted(c)} as {side}_{n}" for side in ("old", "new") for n, c in enumerate(shared))
        self.after.execute(f"""
            create or replace temp table row_changes as
            select if(old.identity is null, 'added', if(new.identity is null, 'removed', 'changed')) as kind,
                coalesce(new._day, old._day) as day, {rows}
            from {before} as old full join {after} as new on old.identity = new.identity
            where old.content is distinct from new.content""")
        changes.counts = dict(self.after.tuples("select kind, count(*) from row_changes group by 1 order by 1"))
        restated = "select distinct day from row_changes where day <= ? order by 1"
        changes.restated = self.after.column(restated, last_day) if last_day else []
        changes.examples = self._examples(shared, [c for c in table.key if c in shared], changes.counts)
        if name.startswith("stg_"):
            self.record_causes[name] = self._record_causes(name, shared)
        elif isinstance(table, History) and table.snapshots_of and changes.counts:
            self.record_causes[name] = self._snapshot_causes(table)
        return changes

    def _changed_days(self, table: Table) -> tuple[str, date | None]:
        """A condition that keeps the days whose digests differ, and the last day that the table had before."""
        if not table.day or table.until:
            return "true", None
        then, now = (
            {p.first_day: p.digest for p in read_partitions(w, table.name) if p.rows} for w in (self.before, self.after)
        )
        days = [day for day in then.keys() | now.keys() if then.get(day) != now.get(day)]
        is_by_date = self.after.schema(table.name)[table.day] == "DATE" and table.day in self._earlier_columns(
            table.name
        )
        scope = is_on_days(quoted(table.day), days) if is_by_date else "true"
        return scope, max(then.keys() - {UNDATED}, default=None)

    def _earlier_columns(self, name: str) -> dict[str, str]:
        return self.before.schema(name) if name in self.earlier_tables else {}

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

    def _record_causes(self, name: str, columns: list[str]) -> list[Cause]:
        """A record that is on the same line of the same version as before changed for some other reason."""
        file, line = (columns.index(column) for column in _PLACE)
        came = f"select source_file from ({_NOW} except {_THEN})"
        causes = [
            Cause(
                day, f"{source}:{', '.join(map(str, lines))}" if count <= 3 else f"{counted(count, 'line')} of {source}"
            )
            for day, source, count, lines in self.after.tuples(f"""
                select day, new_{file}, count(*), min(new_{line}, 3) from row_changes
                where kind <> 'removed' and (new_{file} in ({came}) or new_{file} <> old_{file})
                group by all order by all""")
        ]
        if not self.after.value("select 1 from row_changes where kind = 'removed' limit 1"):
            return causes
        return causes + [
            Cause(
                day, f"{source}:{first}{f' and {count - 1:,} more' * (count > 1)}, {reason or 'which no longer counts'}"
            )
            for day, source, count, first, reason in self.after.tuples(f"""
                select day, old_{file}, count(*), min(old_{line}), arg_min(reason, old_{line}) from row_changes
                left join (
                    select source_file, source_line, arg_max(reason, source_version) as reason
                    from old_{name[4:]} group by all
                ) on source_file = old_{file} and source_line = old_{line}
                where kind = 'removed' group by all order by all""")
        ]

    def _snapshot_causes(self, table: History) -> list[Cause]:
        """A late snapshot changes the history, and none of the staged records, which are those of the latest."""
        feed = self.context.business.feed(table.snapshots_of.replace("-", "_"))
        files = "select distinct source_file from ({} except {}) where feed = ? order by 1"
        came, went = (self.after.column(files.format(*sides), feed.suffix) for sides in ((_NOW, _THEN), (_THEN, _NOW)))
        texts = {file: f"{file}, which no longer counts" for file in went} | {file: file for file in came}
        staged = self.record_causes.get(f"stg_{feed.suffix}", [])  # These name their lines, which says more.
        return [Cause(None, text) for file, text in texts.items() if not any(file in cause.text for cause in staged)]

    def _explain(self, changes: TableChanges, lineage: list[str]) -> None:
        then, now = read_sources(self.before), read_sources(self.after)
        definitions = [
            {name: state.definition for name, state in read_states(w).items()} for w in (self.before, self.after)
        ]
        if then and any(definitions[0].get(name) != definitions[1].get(name) for name in lineage):
            for source in (source for source in now if then.get(source) != now[source]):
                stem, _, suffix = source.rpartition(".")
                if source.startswith(f"[{self.context.name}]"):
                    changes.causes.append(f"the setting {source}, which was {then.get(source)} and is {now[source]}")
                elif stem in lineage or (suffix != "sql" and stem != "report"):
                    changes.causes.append(f"a change to {source}")
        changed_inputs = [found for name in lineage if (found := self.record_causes.get(name))]
        causes = [cause for found in changed_inputs for cause in found]
        for example in changes.examples:
            row = example.after or example.before or {}
            on = row.get(changes.table.day) if not changes.table.until else None
            own = [f"{row['source_file']}:{row['source_line']}"] if example.after and set(_PLACE) <= row.keys() else []
            likely = [cause for cause in causes if cause.day in (on, None)] if on else []
            texts = list(dict.fromkeys(cause.text for cause in likely or causes))
            is_own = own and any(row["source_file"] in text for text in texts)
            example.causes = own if is_own else [] if own else texts
            # Rows are not traced, so a cause is sure only where nothing else could have moved the row.
            is_of_its_day = bool(likely) and all(cause.day for cause in likely)
            is_alone = len(changed_inputs) == 1 and not changes.causes
            example.is_certain = bool(own) or (is_alone and (is_of_its_day or len(texts) == 1))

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


def _comparable(column: str, ours: str, theirs: str) -> str:
    """The order in which floats are summed changes their last digits, which is no change."""
    is_numeric = ours.startswith(_NUMERIC) and theirs.startswith(_NUMERIC) and "[" not in ours + theirs
    if is_numeric and (ours != theirs or ours in ("DOUBLE", "FLOAT")):
        return f"round({quoted(column)}::double, 7)"
    return quoted(column) if ours == theirs else f"{quoted(column)}::varchar"


def _rounded(value: Any) -> Any:
    return f"{value:.11g}" if isinstance(value, float) else value
