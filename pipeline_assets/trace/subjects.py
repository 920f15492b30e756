"""What can be traced: a table or a metric. Either comes with a word of caution if the warehouse is behind its SQL."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Protocol

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.tables import Table
from pipeline_assets.errors import PipelineError, UsageError, suggest
from pipeline_assets.metrics.compiler import metrics_sql
from pipeline_assets.metrics.queries import MetricQuery
from pipeline_assets.models.analysis.inputs import inputs_of
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.table_state import TableState, read_failures, read_states
from pipeline_assets.trace.tables import AdHoc, Traceable
from pipeline_assets.trace.tracer import Trace, TraceRequest, trace_rows
from pipeline_assets.wording import listed


class Buildable(Traceable, Protocol):
    @property
    def definition(self) -> str: ...
    def built_from(self, states: Mapping[str, TableState]) -> str: ...


Graph = Mapping[str, Buildable]


def trace_table(warehouse: Warehouse, context: BusinessContext, graph: Graph, request: TraceRequest) -> Trace:
    traceable = [name for name in graph if name not in ("report", "raw_files")]
    if request.table not in traceable:
        raise UsageError(f"{context.name} has no table {request.table} to trace. {suggest(request.table, traceable)}")
    if request.table not in warehouse.relations():
        raise PipelineError(f"{request.table} has not been built yet. Run `pipeline run {context.name}` first.")
    return _with_staleness(warehouse, graph, [request.table], trace_rows(warehouse, context, graph, request))


def trace_metric(
    warehouse: Warehouse, context: BusinessContext, graph: Graph, question: MetricQuery, request: TraceRequest
) -> Trace:
    name, sql = "traced_metric", metrics_sql(context, question)
    metric = AdHoc(Table(name, "The answer.", key=question.by), sorted(inputs_of(sql).tables & graph.keys()), sql)
    warehouse.execute(f"create or replace temp table {name} as {sql}")
    found = trace_rows(warehouse, context, {**graph, name: metric}, replace(request, table=name))
    return _with_staleness(warehouse, graph, metric.inputs, found)


def _with_staleness(warehouse: Warehouse, graph: Graph, names: Iterable[str], found: Trace) -> Trace:
    """A trace follows today's SQL over the tables as they stand, which is exact only if they were built so."""
    states, needed, stale = read_states(warehouse), set(names), []
    failed = {failure.table for failure in read_failures(warehouse)}
    for name, step in reversed(list(graph.items())):
        if name in needed and name.startswith(("int_", "dim_", "fct_")):
            needed.update(step.inputs)
            state = states.get(name, TableState(name))
            # A run that failed published nothing, so the table still agrees with its inputs.
            is_behind = name not in failed and state.built_from != step.built_from(states)
            if is_behind or state.definition != step.definition:
                stale.append(name)
    if not stale:
        return found
    doubt = f"The next run will rebuild {listed(reversed(stale))}. Trace again after it."
    return replace(found, rows=[replace(row, doubts=[doubt, *row.doubts]) for row in found.rows])
