"""Tracing a business's tables and metrics, with a word of caution where the warehouse is behind their SQL."""

from dataclasses import replace

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.tables import Table
from pipeline_assets.errors import PipelineError, UsageError, suggest
from pipeline_assets.materialize.analysis.inputs import inputs_of
from pipeline_assets.reporting.metrics import MetricQuery, metrics_sql
from pipeline_assets.reporting.trace.tables import AdHoc
from pipeline_assets.reporting.trace.tracer import Trace, TraceRequest, trace_rows
from pipeline_assets.runner.graph import Graph, graph_of, upstream_of
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.table_state import read_states
from pipeline_assets.wording import listed


def trace_table(warehouse: Warehouse, context: BusinessContext, request: TraceRequest) -> Trace:
    graph = graph_of(context)
    traceable = [name for name in graph if name not in ("report", "raw_files")]
    if request.table not in traceable:
        raise UsageError(f"{context.name} has no table {request.table} to trace. {suggest(request.table, traceable)}")
    if request.table not in warehouse.relations():
        raise PipelineError(f"{request.table} has not been built yet. Run `pipeline run {context.name}` first.")
    return _with_staleness(warehouse, graph, [request.table], trace_rows(warehouse, context, graph, request))


def trace_metric(warehouse: Warehouse, context: BusinessContext, question: MetricQuery, request: TraceRequest) -> Trace:
    graph, sql = graph_of(context), metrics_sql(context, question)
    inputs = [name for name in graph if name in inputs_of(sql).tables]
    metric = AdHoc(Table("traced_metric", "The answer.", key=question.by), inputs, sql)
    warehouse.execute(f"create or replace temp table {metric.table.name} as {sql}")
    found = trace_rows(
        warehouse, context, {**graph, metric.table.name: metric}, replace(request, table=metric.table.name)
    )
    return _with_staleness(warehouse, graph, inputs, found)


def _with_staleness(warehouse: Warehouse, graph: Graph, names: list[str], found: Trace) -> Trace:
    """A trace follows today's SQL over the tables as they stand, which is exact only if they were built so."""
    states = read_states(warehouse)
    models = [graph[name] for name in [*upstream_of(graph, names), *names] if name.startswith(("int_", "dim_", "fct_"))]
    stale = [s.name for s in models if s.name not in states or states[s.name].built_from != s.built_from(states)]
    if not stale:
        return found
    doubt = f"The next run will rebuild {listed(dict.fromkeys(stale))}. Trace again after it."
    return replace(found, rows=[replace(row, doubts=[doubt, *row.doubts]) for row in found.rows])
