"""Figures, and what is behind them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline_assets.engine.error_messages import explained
from pipeline_assets.engine.graph import graph_of
from pipeline_assets.errors import UsageError
from pipeline_assets.metrics.compiler import metric_catalog, metrics_sql
from pipeline_assets.metrics.queries import MetricCatalog, MetricQuery, as_day, as_list
from pipeline_assets.service.books.base import Base, Day, Names, PathLike
from pipeline_assets.service.exports import Answer, export
from pipeline_assets.service.reading import for_users_sql, in_todays_format
from pipeline_assets.sql import all_of
from pipeline_assets.storage.history import restatements_sql, runs_sql
from pipeline_assets.storage.snapshots import previous_run

if TYPE_CHECKING:
    import polars as pl

    from pipeline_assets.history.diff import Changes
    from pipeline_assets.report.saved import SavedPage
    from pipeline_assets.report.view import Overview, View
    from pipeline_assets.trace.tracer import Trace


class Queries(Base):
    def page(self) -> "Overview | None":
        """The owner's page as data, as the last run with reports saved it."""
        saved = self._saved_page()
        return saved.overview if saved else None

    @explained()
    def opened(self, link: str, first: Day = None, last: Day = None, part: int = 1) -> "View":
        """What one of the page's links opens to. A statement is for the days from `first` to `last`."""
        if not (saved := self._saved_page()):
            raise UsageError(f"{self.business} has no page yet.")
        with for_users_sql(self.context, self.log) as warehouse:
            return saved.opened(warehouse, link, as_day(first), as_day(last), part)

    def _saved_page(self) -> "SavedPage | None":
        from pipeline_assets.report.saved import SavedPage

        return SavedPage.read(self.home.report_data(self.business))

    def query(self, sql: str) -> "pl.DataFrame":
        """One SELECT, which can read the warehouse and no other file."""
        with self.stream(sql) as answer:
            return answer.frame()

    @contextmanager
    def stream(self, sql: str) -> Iterator[Answer]:
        """The same as `.columns` and `.rows()`, for an answer of any size."""
        with explained(), for_users_sql(self.context, self.log) as warehouse:
            yield Answer(warehouse, sql)

    def save(self, sql: str, file: PathLike) -> None:
        """The same as a .csv, .xlsx, .parquet or .json file."""
        path = self._outside(file)
        with self.stream(sql) as answer:
            export(answer, path)

    @explained()
    def export(self, file: PathLike, first: Day = None, last: Day = None) -> dict[str, int]:
        """The accountant's workbook, for the days from `first` to `last`. Gives each sheet's count of rows."""
        from pipeline_assets.service.workbook import export_workbook

        path, days = self._outside(file), (as_day(first), as_day(last))
        with in_todays_format(context := self.context, self.log) as warehouse:
            return export_workbook(warehouse, context, path, days)

    def _outside(self, file: PathLike) -> Path:
        ours = self.home.database(self.business).parent, self.home.materials
        if any(map(Path(file).resolve().is_relative_to, ours)):
            raise UsageError("You can't write into warehouse/ or materials/. Choose another folder.")
        return Path(file)

    def metrics(
        self, *names: str, by: Names = (), where: Mapping[str, object] = {}, first: Day = None, last: Day = None
    ) -> "pl.DataFrame":
        """`where` has, for a dimension, the value or the list of values to keep."""
        return self.query(self.metrics_sql(MetricQuery.of(names, by, where, first, last)))

    @explained()
    def metrics_sql(self, question: MetricQuery) -> str:
        return metrics_sql(self.context, question)

    @explained()
    def metric_catalog(self) -> MetricCatalog:
        return metric_catalog(self.context)

    def history(self, since: Day = None, *, runs: bool = False) -> "pl.DataFrame":
        """Each figure that moved after it was first published, or else the runs."""
        return self.query(self.history_sql(since, runs=runs))

    @explained()
    def history_sql(self, since: Day = None, *, runs: bool = False) -> str:
        with in_todays_format(self.context, self.log):
            return (runs_sql if runs else restatements_sql)(as_day(since))

    @explained()
    def diff(self, examples: int = 3) -> "Changes | None":
        """What the last run changed. None if there is no earlier run to compare with."""
        from pipeline_assets.service.compare import changes_of

        with in_todays_format(context := self.context, self.log) as warehouse:
            previous = previous_run(warehouse, context)
            return changes_of(warehouse, context, previous, examples) if previous else None

    @explained()
    def trace(
        self,
        table: str | None = None,
        *,
        where: Names | Mapping[str, object] = (),
        columns: Names = (),
        metrics: Names = (),
        by: Names = (),
        first: Day = None,
        last: Day = None,
        sample: int | None = None,
        limit: int = 10,
        records: int | None = None,
        with_context: bool = False,
    ) -> "Trace":
        """The source lines behind a table's rows, which `where` chooses in SQL, or behind `metrics`."""
        from pipeline_assets.trace.subjects import trace_metric, trace_table
        from pipeline_assets.trace.tracer import TraceRequest

        if bool(table) == bool(metrics):
            raise UsageError("Name either a table or a --metric to trace.")
        if table and (by or first or last or isinstance(where, Mapping)):
            raise UsageError("--by, --from and --to go with --metric. Choose a table's rows with --where, in SQL.")
        if metrics and where and not isinstance(where, Mapping):
            raise UsageError('For metrics, where has the values to keep, as in where={"farm_id": "DK-01"}.')
        filters, conditions = (where, []) if isinstance(where, Mapping) else ({}, as_list(where))
        chosen = all_of(f"{condition}\n" for condition in conditions)
        request = TraceRequest(
            table or "", chosen, sample or limit, bool(sample), as_list(columns), records, with_context
        )
        graph = graph_of(context := self.context)
        with for_users_sql(context, self.log) as warehouse:
            if table:
                return trace_table(warehouse, context, graph, request)
            return trace_metric(warehouse, context, graph, MetricQuery.of(metrics, by, filters, first, last), request)
