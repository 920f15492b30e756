"""Which steps are stale. Quick, and needs neither Dagster nor Polars."""

from collections.abc import Sequence
from contextlib import nullcontext

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.graph import Graph, downstream_of, graph_of, upstream_of
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.ingest.discovery import FeedFolder, discover_files, misplaced_files
from pipeline_assets.ingest.pii.mask_key import verified_key
from pipeline_assets.progress import Logger
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.seen_files import save_seen
from pipeline_assets.storage.snapshots import empty_warehouse
from pipeline_assets.storage.table_state import read_failures, read_states
from pipeline_assets.storage.writing.drafts import amending


def has_data(context: BusinessContext) -> bool:
    """A business with no files and no warehouse is skipped."""
    if context.database.exists():
        return True
    return any(discover_files(context, feed) for feed in context.business.feeds) or bool(misplaced_files(context))


def steps_to_build(
    warehouse: Warehouse, context: BusinessContext, with_reports: bool, rebuild: bool, select: Sequence[str]
) -> list[str]:
    """`select` narrows the run to these tables and what they need."""
    graph = graph_of(context)
    if unknown := [name for name in select if name not in graph]:
        raise UsageError(f"{context.name} has no table {unknown[0]}. {suggest(unknown[0], graph)}")
    with empty_warehouse() if rebuild else nullcontext(warehouse) as built:
        stale = stale_steps(built, context, graph, with_reports or bool(select))
    needed = {*select, *upstream_of(graph, select)}
    # These are views of staging, and change with it.
    needed |= {f"{side}_{name[4:]}" for name in needed if name.startswith("stg_") for side in ("err", "old")}
    return [name for name in stale if name in needed or not select]


def stale_steps(warehouse: Warehouse, context: BusinessContext, graph: Graph, with_reports: bool = True) -> list[str]:
    """The steps that are stale, or will be once those before them are built, in building order."""
    verified_key(warehouse, context)
    states, relations = read_states(warehouse), warehouse.relations()
    wanted = graph if with_reports else without_reports(graph)
    stale: list[str] = []
    # Any run that publishes clears the failure of a table that is no longer declared.
    failed = {failure.table if failure.table in graph else "raw_files" for failure in read_failures(warehouse)}
    if states.keys() - graph.keys():  # It drops such a table too.
        failed.add("raw_files")
    for name, step in graph.items():
        if name in wanted and (
            any(source in stale for source in step.inputs)
            or (name == "report" and stale)
            or name not in states
            or name in failed
            or states[name].built_from != step.built_from(states)
            or not step.exists(relations)
            or step.is_due(warehouse)
        ):
            stale.append(name)
    return stale


def without_reports(graph: Graph) -> list[str]:
    left_out = downstream_of(graph, (name for name, step in graph.items() if step.is_report))
    return [name for name in graph if name not in left_out]


def has_touched_files(warehouse: Warehouse, context: BusinessContext) -> bool:
    return any(FeedFolder(warehouse, context, feed).unseen() for feed in context.business.feeds)


def note_touched_files(context: BusinessContext, log: Logger) -> None:
    """Notes files that were saved or copied again with the same bytes, so that they are not hashed by every run."""
    with amending(context, log) as warehouse:
        for feed in context.business.feeds:
            folder = FeedFolder(warehouse, context, feed)
            for file in folder.unseen():
                if (seen := folder.seen.get(file.source_file)) and file.has_bytes_of(seen):
                    folder.seen[file.source_file] = seen._replace(signature=file.signature)
            save_seen(warehouse, feed.suffix, folder.seen)
