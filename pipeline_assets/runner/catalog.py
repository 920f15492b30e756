"""Every table's columns, found by creating the tables empty in memory, so that no schema is written twice."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from pipeline_assets.declarations.columns import Column
from pipeline_assets.errors import PipelineError
from pipeline_assets.materialize.analysis.binder import bind
from pipeline_assets.materialize.analysis.inputs import inputs_of
from pipeline_assets.materialize.analysis.lineage import lineage_of
from pipeline_assets.materialize.analysis.relations import Unsupported
from pipeline_assets.runner.error_messages import explained
from pipeline_assets.runner.graph import Graph, upstream_of
from pipeline_assets.storage.snapshots import empty_warehouse


@dataclass(frozen=True)
class Entry:
    schema: dict[str, str]
    sql: str


def catalog_of(graph: Graph) -> dict[str, Entry]:
    """A table with a mistake in its SQL is left out. Building it names the mistake."""
    catalog = {}
    with empty_warehouse() as warehouse:
        for name, step in graph.items():
            with suppress(PipelineError), explained(step.file):
                step.create_empty(warehouse)
                if name != "report":
                    catalog[name] = Entry(warehouse.schema(name), step.shown_sql())
    return catalog


def column_lineage(graph: Graph, catalog: Mapping[str, Entry], name: str) -> dict[str, list[tuple[str, str]]]:
    """For each column of a model, the (table, column) pairs that its value is computed from.

    Empty for a feed's own tables, and for a table whose SQL can't be followed.
    """
    if name not in catalog or graph[name].feed or not catalog[name].sql:
        return {}
    if not inputs_of(catalog[name].sql).tables <= catalog.keys():
        return {}
    columns = list(catalog[name].schema)
    try:
        query = bind(catalog[name].sql, lambda table: list(catalog[table].schema), columns)
    except Unsupported:
        return {}
    return {column: sorted(lineage_of(query, position)) for position, column in enumerate(columns)}


def documented_columns(graph: Graph, name: str) -> dict[str, Column]:
    """The declaration of each column that has one: the table's own, or else that of the nearest table before it."""
    tables = [graph[other].table for other in [*upstream_of(graph, [name]), name]]
    return {column.name: column for table in tables for column in table.columns if column.description}
