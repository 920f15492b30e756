"""The steps that build a business's own tables."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import duckdb

from pipeline_assets import __version__
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.tables import Computed, Daily, History, MetricTable, Table
from pipeline_assets.errors import PipelineError, UsageError
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import read_source
from pipeline_assets.materialize.audits import check_specs
from pipeline_assets.materialize.model import Input, Model
from pipeline_assets.materialize.scd2 import completed, history_sql
from pipeline_assets.materialize.write import materialize
from pipeline_assets.reporting.metrics import MetricQuery, metrics_sql
from pipeline_assets.runner.error_messages import explained
from pipeline_assets.runner.steps.base import Built, Step, StepContext
from pipeline_assets.sql import quoted, words_in
from pipeline_assets.storage.partition_state import row_count
from pipeline_assets.storage.table_state import content_state, read_states


class TableStep(Step):
    """A table with a `<name>.sql`."""

    def __init__(self, context: BusinessContext, table: Table, names: Collection[str]) -> None:
        super().__init__(context)
        table = replace(table, checks=[replace(check, sql=context.sql(check.sql)) for check in table.checks])
        self.table = completed(table, context.monitoring) if isinstance(table, History) else table
        self.is_partitioned = isinstance(table, Daily) and table.partitioned
        self.checks = check_specs(self.table)
        self.file = context.folder / self._file_name()
        if not self.file.exists():
            raise UsageError(f"{table.name} is declared, but {self.file} is missing. Write it, or remove the table.")
        self.source = read_source(self.file)
        mentioned = words_in(" ".join([self._mentions(), *(f"{check.sql}\n" for check in table.checks)]))
        mentioned.update(name for parity in table.parity for name in parity.of)
        self.inputs = [name for name in names if name in mentioned and name != table.name]
        self.upstream: Mapping[str, Table] = {}

    def _file_name(self) -> str:
        return f"{self.name}.sql"

    def _mentions(self) -> str:
        return self.source + "\n"

    @cached_property
    def definition(self) -> str:
        return fingerprint(__version__, self.table, self.context.sql(self.source))

    def sql(self) -> str:
        statements = duckdb.extract_statements(text := self.context.sql(self.source))
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise UsageError("It must hold exactly one SELECT.")
        ending = [at for at, _ in duckdb.tokenize(text) if text.encode()[at : at + 1] == b";"]
        select = (text.encode()[: ending[0]].decode() if ending else text).strip()
        return history_sql(self.table, select) if isinstance(self.table, History) else select

    def build(self, run: StepContext) -> Built:
        return self._publish(run, self.sql())

    def _publish(self, run: StepContext, sql: str) -> Built:
        table, warehouse = self.table, run.warehouse
        is_key_local = bool(table.key) and not table.until and (not table.day or table.day in table.key)
        model = Model(table, sql, [self._input(self.upstream[name]) for name in self.inputs], is_key_local)
        warehouse.schema(f"from (\n{sql}\n)")  # Once the query binds, a wrong name can only be in the declaration.
        with explained(self.context.folder / "business.py", only=duckdb.BinderException):
            written = materialize(warehouse, model, run.days if self.is_partitioned else None, run.progress)
        rows = row_count(warehouse, self.name)
        state = content_state(warehouse, self.name)
        return Built(state, rows, written.check_results, written.rebuilt_days, written.is_complete)

    def _input(self, other: Table) -> Input:
        """Days correspond only if the columns have one name, so grouping by another date is never taken for it."""
        is_dated = bool(other.until) or (bool(other.day) and other.day == self.table.day)
        return Input(other.name, is_dated, has_calendar=is_dated and not isinstance(other, History))


class MetricStep(TableStep):
    table: MetricTable

    def _file_name(self) -> str:
        return "metrics.yml"

    def _mentions(self) -> str:
        return " ".join(self.table.inputs)

    def sql(self) -> str:
        return metrics_sql(self.context, MetricQuery(self.table.metrics, self.table.key))

    def warm_up(self) -> None:
        with suppress(PipelineError), explained(self.file):  # A mistake is reported when the table's turn comes.
            self.sql()


class ComputedStep(TableStep):
    table: Computed
    is_report = True

    def _file_name(self) -> str:
        return f"{self.name}.py"

    def _mentions(self) -> str:
        return " ".join(self.table.inputs)

    @cached_property
    def definition(self) -> str:
        code = [file.read_bytes() for file in sorted(self.context.folder.glob("*.py"))]
        return fingerprint(__version__, self.table, code)

    def sql(self) -> str:
        return f"select {', '.join(f'null::{c.sql_type} as {quoted(c.name)}' for c in self.table.columns)} limit 0"

    def shown_sql(self) -> str:
        return ""

    def build(self, run: StepContext) -> Built:
        warehouse, module = run.warehouse, self.context.module(self.name)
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
        return self._publish(run, "from computed")


def table_step(context: BusinessContext, table: Table, names: Collection[str]) -> TableStep:
    kind = MetricStep if isinstance(table, MetricTable) else ComputedStep if isinstance(table, Computed) else TableStep
    return kind(context, table, names)
