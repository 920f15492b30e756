"""A published table, as Dagster's results."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

import dagster as dg

from pipeline_assets.engine.graph import Graph
from pipeline_assets.engine.steps.base import Step
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.formatting import markdown_table
from pipeline_assets.orchestration.inspection.days import DaySummary, summarize_days
from pipeline_assets.orchestration.inspection.description import Description, describe
from pipeline_assets.orchestration.specs import asset_key, code_metadata, lineage_metadata, table_schema
from pipeline_assets.orchestration.unreported import Backlog
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.table_state import BuildDetails, read_details, read_states

_CODE_VERSION, _DATA_VERSION = "dagster/code_version", "dagster/data_version"


def materializations(
    context: dg.AssetExecutionContext,
    warehouse: Warehouse,
    graph: Graph,
    name: str,
    backlog: Backlog,
    asked_for: Sequence[date] | None,
) -> Iterator[dg.AssetMaterialization | dg.MaterializeResult[Any]]:
    """`asked_for` are the run's partitions, if it has any."""
    step, state = graph[name], read_states(warehouse)[name]
    key, about = asset_key(step.context, name), describe(warehouse, step)
    days = summarize_days(warehouse, step, (asked_for or backlog.days) if step.is_partitioned else ())
    tags = {_CODE_VERSION: state.definition}
    metadata = _how_it_was_built(graph, step, read_details(warehouse, name), about)
    if step.is_partitioned and asked_for:
        # Dagster makes an event of the result for each day. What is the same for all of them goes with the last.
        for day, summary in days.items():
            shared = metadata | {"rows in all days": about.rows} if day == asked_for[-1] else {}
            context.add_asset_metadata(shared | _day_metadata(summary), key, str(day))
        version = dg.DataVersion(fingerprint(*(summary.digest for summary in days.values())))
        yield dg.MaterializeResult(asset_key=key, data_version=version, tags=tags | backlog.cursor_after(days))
        return
    # A run with no partition records just the days that changed, however far apart they lie, and then the whole.
    inputs = _input_versions(context, key) | backlog.cursor_after(()) if days else {}
    for day, summary in days.items():
        day_tags = tags | inputs | {_DATA_VERSION: fingerprint(summary.digest)}
        yield dg.AssetMaterialization(key, partition=str(day), metadata=_day_metadata(summary), tags=day_tags)
    if about.rows is not None:
        metadata |= {"dagster/row_count": about.rows, "preview": _preview(about.preview)}
    version = dg.DataVersion(fingerprint(state.state))
    yield dg.MaterializeResult(
        asset_key=key, metadata=metadata, data_version=version, tags=tags | backlog.cursor_after(days)
    )


def _input_versions(context: dg.AssetExecutionContext, key: dg.AssetKey) -> dict[str, str]:
    """The tags that Dagster adds to a result. Without them, it would show a day as unsynced with its inputs."""
    tags = {}
    for record in context.instance.get_asset_records(list(context.assets_def.asset_deps[key])):
        if (latest := record.asset_entry.last_materialization_record) and (event := latest.asset_materialization):
            source = event.asset_key.to_user_string()
            tags[f"dagster/input_data_version/{source}"] = (event.tags or {}).get(_DATA_VERSION, "INITIAL")
            tags[f"dagster/input_event_pointer/{source}"] = str(latest.storage_id)
    return tags


def _how_it_was_built(graph: Graph, step: Step, details: BuildDetails, about: Description) -> dict[str, Any]:
    business = step.context
    texts = details.markdown | about.metadata
    metadata: dict[str, Any] = {title: dg.MetadataValue.md(text) for title, text in texts.items()}
    metadata |= code_metadata(about.code) | lineage_metadata(business, about.lineage) | {"seconds": details.seconds}
    if about.rows is None:
        metadata["path"] = dg.MetadataValue.path(business.home.report(business.name))
    else:
        metadata["dagster/column_schema"] = table_schema(graph, step.name, about.schema)
    if details.days_rebuilt:
        metadata["days rebuilt"] = details.days_rebuilt
    return metadata


def _day_metadata(summary: DaySummary) -> dict[str, Any]:
    return {"dagster/partition_row_count": summary.rows, "preview": _preview(summary.preview)}


def _preview(rows: list[Row]) -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md(markdown_table(rows) or "No rows.")
