"""What Dagster is told of each step before it runs."""

from collections.abc import Mapping
from datetime import timedelta

import dagster as dg

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.reporting.formatting import markdown_text
from pipeline_assets.runner.catalog import Entry, documented_columns
from pipeline_assets.runner.graph import Graph, upstream_of


def asset_key(context: BusinessContext, name: str) -> dg.AssetKey:
    return dg.AssetKey([context.name, name])


def asset_specs(context: BusinessContext, graph: Graph, catalog: Mapping[str, Entry]) -> list[dg.AssetSpec]:
    # An offset of 2 ends the partitions with tomorrow's.
    days = dg.DailyPartitionsDefinition(
        str(context.settings.first_day), timezone=context.settings.timezone, end_offset=2
    )
    specs = []
    for name, step in graph.items():
        metadata: dict[str, object] = {}
        if step.table.key:
            metadata["grain"] = f"One row per {', '.join(step.table.key)}"
        if entry := catalog.get(name):
            metadata |= {"dagster/column_schema": table_schema(graph, name, entry.schema), **sql_metadata(entry.sql)}
        specs.append(
            dg.AssetSpec(
                asset_key(context, name),
                deps=[asset_key(context, source) for source in step.inputs],
                description=step.table.description,
                group_name=context.name,
                kinds={"matplotlib"} if name == "report" else {"duckdb"},
                metadata=metadata,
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
            blocking=check.level == "blocking",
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


def sql_metadata(sql: str) -> dict[str, dg.MarkdownMetadataValue]:
    return {"sql": dg.MetadataValue.md(f"````sql\n{sql}\n````")} if sql else {}


def _freshness(context: BusinessContext, graph: Graph, name: str) -> dg.FreshnessPolicy | None:
    """A table should change as often as the busiest feed behind it. A log may stay quiet for any time."""
    feeds = [feed for other in [name, *upstream_of(graph, [name])] if (feed := graph[other].feed)]
    if not (limits := [limit for feed in feeds if (limit := context.monitoring.stall_limit(feed.arrives))]):
        return None
    patience = max(min(limits), timedelta(minutes=1))  # Dagster's least.
    return dg.FreshnessPolicy.time_window(fail_window=2 * patience, warn_window=patience)
