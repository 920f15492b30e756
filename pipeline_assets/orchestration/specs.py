"""What Dagster is told of each step before it runs."""

import re
from collections.abc import Mapping
from datetime import timedelta

import dagster as dg

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.catalog import Entry, Lineage, column_lineage, documented_columns
from pipeline_assets.engine.graph import Graph, upstream_of
from pipeline_assets.fetch.health import feed_of
from pipeline_assets.formatting import markdown_text
from pipeline_assets.orchestration.inspection.code import Code, code_of
from pipeline_assets.orchestration.inspection.days import DayRange
from pipeline_assets.orchestration.sources.specs import source_key
from pipeline_assets.storage.check_results import Level


def asset_key(context: BusinessContext, name: str) -> dg.AssetKey:
    return dg.AssetKey([context.name, name])


def asset_specs(
    context: BusinessContext, graph: Graph, catalog: Mapping[str, Entry], loaded: DayRange | None
) -> list[dg.AssetSpec]:
    days, specs = _partitions(context, loaded), []
    for name, step in graph.items():
        metadata: dict[str, object] = {}
        if step.table.key:
            metadata["grain"] = f"One row per {', '.join(step.table.key)}"
        if entry := catalog.get(name):
            metadata["dagster/column_schema"] = table_schema(graph, name, entry.schema)
            metadata |= lineage_metadata(context, column_lineage(graph, catalog, name))
        if entry or (catalog and name == "report"):
            metadata |= code_metadata(code_of(step))
        specs.append(
            dg.AssetSpec(
                asset_key(context, name),
                deps=[*(asset_key(context, table) for table in _shown_inputs(graph, name)), *_sources(context, name)],
                description=step.table.description,
                group_name=context.name,
                kinds={"html"} if name == "report" else {"duckdb"},
                tags={"layer": _layer(name)},
                metadata=metadata,
                code_version=step.definition,
                partitions_def=days if step.is_partitioned else None,
                freshness_policy=_freshness(context, graph, name),
                skippable=True,
            )
        )
    return specs


def check_specs(context: BusinessContext, graph: Graph) -> list[dg.AssetCheckSpec]:
    """None is partitioned: the warehouse keeps each day's failures, and a check reports on all days at once."""
    return [
        dg.AssetCheckSpec(
            check.name,
            asset=asset_key(context, name),
            description=check.description,
            blocking=check.level is Level.BLOCKING,
        )
        for name, step in graph.items()
        for check in step.checks
    ]


def table_schema(graph: Graph, name: str, types: Mapping[str, str]) -> dg.TableSchema:
    documented = documented_columns(graph, name)
    descriptions = {
        name: markdown_text(column.description + (f" In {column.unit}." if column.unit else ""))
        for name, column in documented.items()
    }
    return dg.TableSchema([dg.TableColumn(column, kind, descriptions.get(column)) for column, kind in types.items()])


def code_metadata(code: Code | None) -> dict[str, dg.MarkdownMetadataValue]:
    return {code.language: dg.MetadataValue.md(fenced(*code))} if code else {}


def lineage_metadata(context: BusinessContext, lineage: Lineage) -> dict[str, dg.TableColumnLineage]:
    deps = {
        column: [dg.TableColumnDep(asset_key(context, table), source) for table, source in sources]
        for column, sources in lineage.items()
    }
    return {"dagster/column_lineage": dg.TableColumnLineage(deps)} if deps else {}


def fenced(language: str, text: str) -> str:
    """A block of Markdown that nothing in the text can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _partitions(context: BusinessContext, loaded: DayRange | None) -> dg.DailyPartitionsDefinition:
    """The days that have records. Where more may come, they run until tomorrow, which is an offset of 2."""
    first, zone = str(loaded.first if loaded else context.settings.first_day), context.settings.timezone
    if loaded and loaded.last:
        return dg.DailyPartitionsDefinition(first, str(loaded.last + timedelta(days=1)), timezone=zone)
    return dg.DailyPartitionsDefinition(first, timezone=zone, end_offset=2)


def _layer(name: str) -> str:
    """For narrowing a large graph, as by `not tag:layer=audit`."""
    if name == "raw_files" or name.startswith(("err_", "old_")):
        return "audit"
    return {"raw_": "raw", "stg_": "staging"}.get(name[:4], "model")


def _shown_inputs(graph: Graph, name: str) -> list[str]:
    """The list of files and the report follow nearly everything. An edge that another implies only crosses the rest."""
    inputs = graph[name].inputs
    implied = upstream_of(graph, inputs) if name in ("raw_files", "report") else []
    return [source for source in inputs if source not in implied]


def _sources(context: BusinessContext, name: str) -> list[dg.AssetKey]:
    return [source_key(context, one) for one in context.sources if name == f"raw_{feed_of(context, one).suffix}"]


def _freshness(context: BusinessContext, graph: Graph, name: str) -> dg.FreshnessPolicy | None:
    """A table should change as often as the busiest feed behind it. A log may stay quiet for any time."""
    feeds = [feed for other in [name, *upstream_of(graph, [name])] if (feed := graph[other].feed)]
    if not (limits := [limit for feed in feeds if (limit := context.monitoring.stall_limit(feed.arrives))]):
        return None
    patience = max(min(limits), timedelta(minutes=1))  # Dagster's least.
    return dg.FreshnessPolicy.time_window(fail_window=2 * patience, warn_window=patience)
