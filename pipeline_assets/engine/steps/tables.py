"""The steps that build a business's own tables."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property

import duckdb

from pipeline_assets import __version__
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.tables import Computed, Daily, History, MetricTable, Table
from pipeline_assets.engine.error_messages import explained
from pipeline_assets.engine.steps.base import Built, Step, StepContext
from pipeline_assets.errors import UsageError
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import read_source
from pipeline_assets.metrics.compiler import metrics_sql
from pipeline_assets.metrics.queries import MetricQuery
from pipeline_assets.models.analysis.inputs import Inputs, inputs_of
from pipeline_assets.models.audits import ROW_PARITY, Imbalance, check_specs
from pipeline_assets.models.cache import cached
from pipeline_assets.models.planning import Upstream, plan_model
from pipeline_assets.models.scd2 import completed, history_sql, snapshot_history_sql
from pipeline_assets.models.write import materialize
from pipeline_assets.sql import quoted, tokens
from pipeline_assets.storage.check_results import CheckResult
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.table_state import TableState, content_state, read_states
from pipeline_assets.wording import listed


class TableStep(Step):
    """A table with a `<name>.sql`."""

    def __init__(self, context: BusinessContext, table: Table, names: Collection[str]) -> None:
        super().__init__(context)
        table = replace(table, checks=[replace(check, sql=context.sql(check.sql)) for check in table.checks])
        self.table = completed(table, context.monitoring) if isinstance(table, History) else table
        self.is_partitioned = isinstance(table, Daily) and table.partitioned
        self.is_report, self.checks = table.for_reports, check_specs(self.table)
        self.file = context.folder / self._file_name()
        if not self.file.exists():
            raise UsageError(f"{table.name} is declared, but {self.file} is missing. Write it, or remove the table.")
        self.source = read_source(self.file)
        reads = [self._reads(), *(self._inputs_of(check.sql) for check in table.checks)]
        named = {name for read in reads for name in read.tables}.union(*(parity.of for parity in table.parity))
        named |= {f"stg_{name[4:]}" for name in named if name.startswith("raw_")}  # It says which files are held.
        self.inputs = [name for name in names if name in named and name != table.name]
        self.reads_clock = any(read.reads_clock for read in reads)
        self.graph: Mapping[str, Step] = {}
        """All steps of its business."""

    def _file_name(self) -> str:
        return f"{self.name}.sql"

    def _reads(self) -> Inputs:
        return self._inputs_of(self.context.sql(self.source))

    def _inputs_of(self, sql: str) -> Inputs:
        tables, reads_clock = cached(
            self.context, "inputs", sql, lambda: (sorted(inputs_of(sql).tables), inputs_of(sql).reads_clock)
        )
        return Inputs(frozenset(tables), reads_clock)

    @cached_property
    def definition(self) -> str:
        return fingerprint(__version__, self.table, self.context.sql(self.source))

    def built_from(self, states: Mapping[str, TableState]) -> str:
        return super().built_from(states) + self._as_of()

    def _as_of(self) -> str:
        """Any SQL may turn a moment into a day."""
        return fingerprint(self.context.settings.timezone, self.reads_clock and self.context.today)

    def sql(self) -> str:
        text = self.context.sql(self.source)
        duckdb.extract_statements(text)  # A syntax error is shown on the file's own line.
        parts = tokens(text)
        end = next((at for at, token in enumerate(parts) if token.startswith(";")), len(parts))
        select = "".join(parts[:end]).strip()
        if not (_is_query(select) and all(token.startswith((";", "--", "/*")) for token in parts[end:])):
            raise UsageError("It must hold exactly one SELECT.")
        return history_sql(self.table, select) if isinstance(self.table, History) else select

    def rows_sql(self, warehouse: Warehouse) -> str:
        """A SELECT for the table's rows, over its inputs as this warehouse has them."""
        return self.sql()

    def build(self, run: StepContext) -> Built:
        warehouse, sql = run.warehouse, self.rows_sql(run.warehouse)
        upstream = {name: Upstream(self.graph[name].table, self.graph[name].feed) for name in self.inputs}
        model, notes = plan_model(warehouse, self.context, self.table, sql, upstream, self._as_of())
        # The query has bound by now, so a wrong name can only be in the declaration.
        with explained(self.context.folder / "business.py", only=duckdb.BinderException):
            written = materialize(warehouse, model, run.days if self.is_partitioned else None, run.progress)
        is_news = notes and read_states(warehouse).get(self.name, TableState(self.name)).definition != self.definition
        return Built(
            content_state(warehouse, self.name),
            [self._with_records(warehouse, result, written.imbalances) for result in written.check_results],
            written.rebuilt_days,
            written.is_complete,
            notes if is_news else [],
        )

    def _with_records(self, warehouse: Warehouse, result: CheckResult, imbalances: list[Imbalance]) -> CheckResult:
        if result.name != ROW_PARITY.name or not imbalances:
            return result
        from pipeline_assets.trace.parity import with_records_at_fault  # Most runs never need it.

        try:
            return with_records_at_fault(warehouse, self.context, self.graph, result, imbalances)
        except duckdb.Error:  # The check has failed either way, and its totals still say where.
            return result


class SnapshotHistoryStep(TableStep):
    table: History

    def _file_name(self) -> str:
        return "business.py"

    def _reads(self) -> Inputs:
        return Inputs(frozenset([f"stg_{self._snapshots.suffix}"]), reads_clock=False)

    @property
    def _snapshots(self) -> Feed:
        return self.context.business.feed(self.table.snapshots_of.replace("-", "_"))

    def sql(self) -> str:
        return snapshot_history_sql(self.table, self._snapshots)


class MetricStep(TableStep):
    table: MetricTable

    def _file_name(self) -> str:
        return "metrics.yml"

    def _reads(self) -> Inputs:
        """Its SQL takes MetricFlow a second to write, so the declared inputs stand in, and are checked later."""
        has_clock = any(call in self.source.lower() for call in ("current_date", "current_time", "now()", "today()"))
        return Inputs(frozenset(self.table.inputs), has_clock)

    def sql(self) -> str:
        sql = metrics_sql(self.context, MetricQuery(self.table.metrics, self.table.key))
        if missing := sorted(self._inputs_of(sql).tables.intersection(self.graph).difference(self.inputs)):
            raise UsageError(f"The metrics of {self.name} read {listed(missing)}. Add that to its inputs.")
        return sql


class ComputedStep(TableStep):
    table: Computed

    def _file_name(self) -> str:
        return f"{self.name}.py"

    def _reads(self) -> Inputs:
        return Inputs(frozenset(self.table.inputs), reads_clock=False)

    @cached_property
    def definition(self) -> str:
        code = [file.read_bytes() for file in sorted(self.context.folder.rglob("*.py"))]
        return fingerprint(__version__, self.table, code)

    def sql(self) -> str:
        return f"select {', '.join(f'null::{c.sql_type} as {quoted(c.name)}' for c in self.table.columns)} limit 0"

    def shown_sql(self) -> str:
        return ""

    def rows_sql(self, warehouse: Warehouse) -> str:
        module = self.context.module(self.name)
        # `compute` may reuse the rows that it gave last time, unless its code has changed since.
        before = read_states(warehouse).get(self.name)
        if before is None or before.definition != self.definition or self.name not in warehouse.relations():
            warehouse.execute(f"create or replace table {self.name} as {self.sql()}")
        if not hasattr(module, "compute"):
            raise UsageError("It must have a function compute(warehouse) that returns the rows.")
        warehouse.execute(f"create or replace temp table computed as {self.sql()}")
        with warehouse.read_only() as reader:
            rows = list(module.compute(reader))  # type: ignore[union-attr]
        warehouse.insert("computed", rows)
        return "from computed"


def _is_query(sql: str) -> bool:
    """A PIVOT that finds its own columns counts as several statements, but can stand where a query can."""
    try:
        return len(duckdb.extract_statements(f"from (\n{sql}\n)")) == 1
    except duckdb.ParserException:
        return False


def table_step(context: BusinessContext, table: Table, names: Collection[str]) -> TableStep:
    if isinstance(table, History) and table.snapshots_of:
        return SnapshotHistoryStep(context, table, names)
    kind = MetricStep if isinstance(table, MetricTable) else ComputedStep if isinstance(table, Computed) else TableStep
    return kind(context, table, names)
