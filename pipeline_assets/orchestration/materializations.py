"""What came of building a table, as Dagster's results."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from pipeline_assets.engine.outcomes import Outcome
from pipeline_assets.engine.pending import Pending
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.formatting import markdown_table
from pipeline_assets.orchestration.inspection.days import DaySummary, summarize_days
from pipeline_assets.orchestration.inspection.description import Description
from pipeline_assets.orchestration.specs import asset_key, code_metadata, lineage_metadata, table_schema
from pipeline_assets.storage.connection import Row, Warehouse

_CODE_VERSION, _DATA_VERSION = "dagster/code_version", "dagster/data_version"


def materializations(
    context: dg.AssetExecutionContext, warehouse: Warehouse, pending: Pending, outcome: Outcome, about: Description
) -> Iterator[dg.AssetMaterialization | dg.MaterializeResult[Any]]:
    key, step = asset_key(pending.context, outcome.name), pending.graph[outcome.name]
    tags, metadata = {_CODE_VERSION: outcome.definition}, _how_it_was_built(pending, outcome, about)
    touched = {*outcome.partitions, *pending.owed_days(outcome.name)} if step.is_partitioned else set()
    days = summarize_days(warehouse, step, touched)

    if step.is_partitioned and pending.request.days:
        # Dagster makes an event of the result for each day. What is the same for all of them goes with the last.
        for day, summary in days.items():
            shared = metadata | {"rows in all days": outcome.rows} if day == pending.request.days[-1] else {}
            context.add_asset_metadata(shared | _day_metadata(summary), key, str(day))
        version = fingerprint(*(summary.digest for summary in days.values()))
        yield dg.MaterializeResult(asset_key=key, data_version=dg.DataVersion(version), tags=tags)
        return

    # A run with no partition records just the days that it built, however far apart they lie, and then the whole.
    inputs = _input_versions(context, key) if days else {}
    for day, summary in days.items():
        day_tags = tags | inputs | {_DATA_VERSION: fingerprint(summary.digest)}
        yield dg.AssetMaterialization(key, partition=str(day), metadata=_day_metadata(summary), tags=day_tags)
    if outcome.rows is not None:
        metadata |= {"dagster/row_count": outcome.rows, "preview": _preview(about.preview)}
    version = fingerprint(outcome.state)
    yield dg.MaterializeResult(asset_key=key, metadata=metadata, data_version=dg.DataVersion(version), tags=tags)


def _input_versions(context: dg.AssetExecutionContext, key: dg.AssetKey) -> dict[str, str]:
    """The tags that Dagster adds to a result. Without them, it would show a day as unsynced with its inputs."""
    tags = {}
    for record in context.instance.get_asset_records(list(context.assets_def.asset_deps[key])):
        if (latest := record.asset_entry.last_materialization_record) and (event := latest.asset_materialization):
            source = event.asset_key.to_user_string()
            tags[f"dagster/input_data_version/{source}"] = (event.tags or {}).get(_DATA_VERSION, "INITIAL")
            tags[f"dagster/input_event_pointer/{source}"] = str(latest.storage_id)
    return tags


def _how_it_was_built(pending: Pending, outcome: Outcome, about: Description) -> dict[str, Any]:
    business = pending.context
    texts = outcome.metadata | about.metadata
    metadata: dict[str, Any] = {title: dg.MetadataValue.md(text) for title, text in texts.items()}
    metadata |= code_metadata(about.code) | lineage_metadata(business, about.lineage)
    metadata["seconds"] = round(outcome.seconds, 3)
    if outcome.rows is None:
        metadata["path"] = dg.MetadataValue.path(business.home.report(business.name))
    else:
        metadata["dagster/column_schema"] = table_schema(pending.graph, outcome.name, about.schema)
    if outcome.days_rebuilt:
        metadata["days rebuilt"] = outcome.days_rebuilt
    return metadata


def _day_metadata(summary: DaySummary) -> dict[str, Any]:
    return {"dagster/partition_row_count": summary.rows, "preview": _preview(summary.preview)}


def _preview(rows: list[Row]) -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md(markdown_table(rows) or "No rows.")
