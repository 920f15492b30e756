"""What came of a step, as Dagster events.

They are yielded as they are, not as results of the op. So a run can record just the partitions that changed,
however far apart they lie, and writes half as many events.
"""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from pipeline_assets.declarations.context import Pipeline
from pipeline_assets.orchestration.specs import asset_key, table_schema
from pipeline_assets.reporting.formatting import markdown_table, markdown_text
from pipeline_assets.runner.graph import Graph
from pipeline_assets.runner.outcomes import Outcome
from pipeline_assets.storage.check_results import Finding

_MOST_MESSAGES = 20


def materializations(pipeline: Pipeline, graph: Graph, outcome: Outcome) -> Iterator[dg.AssetMaterialization]:
    key = asset_key(pipeline, outcome.name)
    metadata: dict[str, Any] = {title: dg.MetadataValue.md(text) for title, text in outcome.exhibits.items()}
    metadata["seconds"] = round(outcome.seconds, 3)
    if outcome.rows is None:
        metadata["path"] = dg.MetadataValue.path(pipeline.home.report(pipeline.name))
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


def evaluation(key: dg.AssetKey, finding: Finding) -> dg.AssetCheckEvaluation:
    metadata: dict[str, Any] = {}
    if not finding.passed:
        listing = "\n".join(f"- {markdown_text(message)}" for message in finding.messages[:_MOST_MESSAGES])
        metadata = {"problems": finding.count, "what is wrong": dg.MetadataValue.md(listing)}
    if finding.examples and set(finding.examples[0]) != {"message"}:
        metadata["offending rows"] = dg.MetadataValue.md(markdown_table(finding.examples))
    return dg.AssetCheckEvaluation(
        asset_key=key,
        check_name=finding.name,
        passed=finding.passed,
        metadata=metadata,
        severity=dg.AssetCheckSeverity.WARN if finding.level == "warning" else dg.AssetCheckSeverity.ERROR,
        description=None if finding.passed else markdown_text(finding.messages[0]),
        blocking=finding.level == "blocking",
    )
