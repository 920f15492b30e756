"""What came of a step, as Dagster events.

They are yielded as they are, not as results of the op. So a run can record just the partitions that changed,
however far apart they lie, and writes half as many events.
"""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.orchestration.specs import asset_key, table_schema
from pipeline_assets.reporting.formatting import markdown_table, markdown_text
from pipeline_assets.runner.graph import Graph
from pipeline_assets.runner.outcomes import Outcome
from pipeline_assets.storage.check_results import CheckResult

_MOST_MESSAGES = 20


def materializations(context: BusinessContext, graph: Graph, outcome: Outcome) -> Iterator[dg.AssetMaterialization]:
    key = asset_key(context, outcome.name)
    metadata: dict[str, Any] = {title: dg.MetadataValue.md(text) for title, text in outcome.metadata.items()}
    metadata["seconds"] = round(outcome.seconds, 3)
    if outcome.rows is None:
        metadata["path"] = dg.MetadataValue.path(context.home.report(context.name))
    else:
        metadata |= {
            "dagster/row_count": outcome.rows,
            "dagster/column_schema": table_schema(graph, outcome.name, outcome.schema),
            "preview": dg.MetadataValue.md(markdown_table(outcome.preview) or "No rows."),
        }
    if outcome.days_rebuilt:
        metadata["days rebuilt"] = outcome.days_rebuilt
    if not graph[outcome.name].is_partitioned:
        yield dg.AssetMaterialization(key, metadata=metadata)
    last = max(outcome.partitions, default=None)
    for day, rows in sorted(outcome.partitions.items()):
        # What describes the whole table is sent once, with the last day.
        shared = metadata if day == last else {}
        yield dg.AssetMaterialization(key, partition=str(day), metadata=shared | {"dagster/partition_row_count": rows})


def evaluation(key: dg.AssetKey, result: CheckResult) -> dg.AssetCheckEvaluation:
    metadata: dict[str, Any] = {}
    if not result.passed:
        listing = "\n".join(f"- {markdown_text(message)}" for message in result.messages[:_MOST_MESSAGES])
        metadata = {"problems": result.count, "what is wrong": dg.MetadataValue.md(listing)}
    if result.examples and set(result.examples[0]) != {"message"}:
        metadata["offending rows"] = dg.MetadataValue.md(markdown_table(result.examples))
    return dg.AssetCheckEvaluation(
        asset_key=key,
        check_name=result.name,
        passed=result.passed,
        metadata=metadata,
        severity=dg.AssetCheckSeverity.WARN if result.level == "warning" else dg.AssetCheckSeverity.ERROR,
        description=None if result.passed else markdown_text(result.messages[0]),
        blocking=result.level == "blocking",
    )
