"""Every table's columns, found by creating the tables empty in memory, so that no schema is written twice."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from pipeline_assets.declarations.columns import Column
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.engine.error_messages import explained
from pipeline_assets.engine.graph import Graph, upstream_of
from pipeline_assets.engine.steps.base import Step
from pipeline_assets.engine.steps.staging import StagingStep
from pipeline_assets.engine.steps.tables import TableStep
from pipeline_assets.errors import PipelineError
from pipeline_assets.models.analysis.binder import bind
from pipeline_assets.models.analysis.inputs import inputs_of
from pipeline_assets.models.analysis.lineage import lineage_of
from pipeline_assets.models.analysis.relations import Unsupported
from pipeline_assets.models.cache import cached
from pipeline_assets.sql import words_in
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.snapshots import empty_warehouse

Lineage = dict[str, list[tuple[str, str]]]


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


def column_lineage(graph: Graph, catalog: Mapping[str, Entry], name: str) -> Lineage:
    """For each column of a model, the (table, column) pairs that its value is computed from.

    Empty for a feed's own tables, and for a table whose SQL can't be followed.
    """
    if name not in catalog or graph[name].feed or not catalog[name].sql:
        return {}
    return _follow(name, catalog[name].sql, {table: list(entry.schema) for table, entry in catalog.items()})


def built_lineage(warehouse: Warehouse, step: Step) -> Lineage:
    """The same for a table that was just built, and for staging too."""
    if isinstance(step, StagingStep):
        return _staging_lineage(step.feed)
    if not isinstance(step, TableStep) or not (sql := step.shown_sql()):
        return {}
    # The definitions settle every schema, so a run with only new rows neither describes a table nor parses SQL.
    definitions = [step.graph[name].definition for name in [*upstream_of(dict(step.graph), [step.name]), step.name]]

    def work_out() -> Lineage:
        return _follow(step.name, sql, {name: list(warehouse.schema(name)) for name in [*step.inputs, step.name]})

    found = cached(step.context, "lineage", (sql, definitions), work_out)
    return {column: [(table, source) for table, source in sources] for column, sources in found.items()}


def _follow(name: str, sql: str, columns: Mapping[str, list[str]]) -> Lineage:
    if not inputs_of(sql).tables <= columns.keys():
        return {}
    try:
        query = bind(sql, columns.__getitem__, columns[name])
    except Unsupported:
        return {}
    return {column: sorted(lineage_of(query, position)) for position, column in enumerate(columns[name])}


def _staging_lineage(feed: Feed) -> Lineage:
    """A column comes from its own text, and from those that its conversion or its derivation names."""
    read = {column.name for column in feed.read}
    named = {column.name: words_in(column.derive or f"{column.name} {column.convert}") for column in feed.stored}
    return {column: [(f"raw_{feed.suffix}", name) for name in sorted(read & words)] for column, words in named.items()}


def documented_columns(graph: Graph, name: str) -> dict[str, Column]:
    """The declaration of each column that has one: the table's own, or else that of the nearest table before it."""
    tables = [graph[other].table for other in [*upstream_of(graph, [name]), name]]
    return {column.name: column for table in tables for column in table.columns if column.description}
