"""Keeping each metric's value for each day, so that a run can tell which published figures it has moved, and why."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from pathlib import Path

import duckdb

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.tables import Daily, Table
from pipeline_assets.errors import PipelineError
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.history.causes import Cause, code_causes, file_causes, likeliest, line_causes
from pipeline_assets.history.comparison import TwoRuns, two_runs
from pipeline_assets.metrics.compiler import metric_series, series_sql
from pipeline_assets.metrics.queries import Series
from pipeline_assets.sql import quoted
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.facts import read_fact, save_fact
from pipeline_assets.storage.history import Restatement, drop_figures, update_figures
from pipeline_assets.storage.ledger import now
from pipeline_assets.storage.partition_state import UNDATED, read_partitions
from pipeline_assets.storage.table_state import TableState, read_sources, read_states
from pipeline_assets.wording import listed

_NOTED = "figures noted"
"""The fact that says, for each series, from what and when its figures were last worked out."""
_MOST_COMPARED_ROWS = 2_000_000
"""Past this, a cause names files and not their lines."""


def figure_names(context: BusinessContext, feed: Feed) -> dict[str, str]:
    """With no metrics, the history keeps a dated feed's totals, by their columns, and under "" its count of records.

    Amounts in several currencies have no one total.
    """
    columns = ["", *(() if feed.currency else (c.name for c in feed.totals if not c.apart_by))] if feed.day else []
    prefix = f"{feed.suffix}_" if len(context.business.feeds) > 1 else ""
    return {column: f"{prefix}{column or 'record_count'}" for column in columns}


def _feed_series(context: BusinessContext) -> Iterator[Series]:
    for feed in context.business.feeds:
        if names := figure_names(context, feed):
            table, sums = f"stg_{feed.suffix}", [quoted(column) if column else "1" for column in names]
            sums = [f"if(is_valid, {sql}, null)" for sql in sums] if feed.keeps_invalid else sums
            yield Series(list(names.values()), "day", [table], {table: feed.day}, sums)


@dataclass(frozen=True)
class Figures:
    warehouse: Warehouse
    context: BusinessContext
    tables: Mapping[str, Table]
    upstream_of: Callable[[Sequence[str]], list[str]]

    def update(self) -> list[tuple[Series, list[Restatement]]]:
        """Works out the days that may have changed, and gives the figures that moved."""
        try:
            every_series = metric_series(self.context) or list(_feed_series(self.context))
        except PipelineError:  # Every run names the mistake, and the first without it catches up.
            return []
        states, before = read_states(self.warehouse), json.loads(read_fact(self.warehouse, _NOTED) or "{}")
        noted = {name: before[name] for series in every_series if (name := series.metrics[0]) in before}
        moved = []
        for series in (series for series in every_series if states.keys() >= set(series.tables)):
            basis, (earlier_basis, moment) = self._basis(series, states), noted.get(series.metrics[0], (None, ""))
            span = (
                self._changed_since(series, datetime.fromisoformat(moment)) if basis == earlier_basis else (None, None)
            )
            if span:
                with suppress(duckdb.ProgrammingError, duckdb.DataError):  # Asking for the metric shows what is wrong.
                    sql = series_sql(self.context, series, *span)
                    moved.append((series, update_figures(self.warehouse, sql, series.metrics, *span)))
                    noted[series.metrics[0]] = basis, str(now())
        if noted != before:
            drop_figures(self.warehouse, but=[name for series in every_series for name in series.metrics])
            save_fact(self.warehouse, _NOTED, json.dumps(noted))
        return [(series, restatements) for series, restatements in moved if restatements]

    def explained(self, moved: Sequence[tuple[Series, list[Restatement]]], previous: Path) -> list[Restatement]:
        """Each with its cause, from a comparison with the database that was published before."""
        if not moved:
            return []
        with two_runs(self.warehouse, previous) as runs:
            return sorted(self._explained(runs, moved), key=lambda one: (one.day, one.figure))

    def _explained(self, runs: TwoRuns, moved: Sequence[tuple[Series, list[Restatement]]]) -> Iterator[Restatement]:
        feeds = {f"stg_{feed.suffix}": feed for feed in self.context.business.feeds}
        then, now = read_states(runs.before), read_states(runs.after)
        changed = [name for name in feeds if name in now and then.get(name, TableState(name)).state != now[name].state]
        last_day = max(restatement.day for _, restatements in moved for restatement in restatements)
        causes_in = cache(lambda name: self._causes_in(runs, feeds[name], last_day))
        redefined = len({read_sources(side).get("metrics.yml") for side in (runs.before, runs.after)}) > 1
        for series, restatements in moved:
            lineage = [*self.upstream_of(series.tables), *series.tables]
            code = [*code_causes(runs, self.context.name, lineage), *["a change to metrics.yml"] * redefined]
            by_input = {name: causes_in(name) for name in changed if name in lineage}
            for restatement in restatements:
                records, is_certain = likeliest(by_input, restatement.day)
                causes = list(dict.fromkeys([*code, *records]))
                doubt = "" if len(causes) < 2 or (is_certain and not code) else "possibly "
                yield restatement._replace(cause=doubt + listed(causes, most=3) or "its tables were built again")

    def _causes_in(self, runs: TwoRuns, feed: Feed, last_day: date) -> list[Cause]:
        table = self.tables[f"stg_{feed.suffix}"]
        days = runs.changed_days(table.name)
        # Later days are looked at only if nothing else can have moved a figure.
        days = {day: rows for day, rows in days.items() if day <= last_day} or days
        if sum(days.values()) <= _MOST_COMPARED_ROWS:
            with suppress(duckdb.IOException, duckdb.InvalidInputException):  # The earlier run's files are damaged.
                lines = line_causes(runs, feed, runs.compare(table, days))
                return lines + file_causes(runs, feed, lines) if feed.withdraws == "all" else lines
        return file_causes(runs, feed)

    def _by_own_day(self, series: Series) -> list[str]:
        """The tables of which a changed day moves that day's figures alone."""
        daily = (self.tables.get(name) for name in series.tables)
        return [t.name for t in daily if isinstance(t, Daily) and series.day_columns.get(t.name) == t.day]

    def _basis(self, series: Series, states: Mapping[str, TableState]) -> str:
        """A fingerprint of all that bears on every day at once."""
        dated = self._by_own_day(series)
        tables = [states[name].definition if name in dated else states[name].state for name in series.tables]
        file = self.context.folder / "metrics.yml"
        return fingerprint(file.read_bytes() if file.exists() else series, tables)

    def _changed_since(self, series: Series, moment: datetime) -> tuple[date | None, date | None] | None:
        """The first and last day that changed, if any did."""
        partitions = [p for name in self._by_own_day(series) for p in read_partitions(self.warehouse, name)]
        days = [p.first_day for p in partitions if p.changed_at and p.changed_at > moment and p.first_day != UNDATED]
        if days and len(days) == len(partitions):  # The table may have started afresh, and forgotten other days.
            return None, None
        return (min(days), max(days)) if days else None
