"""Trying a run without publishing it, and looking back at the last one."""

from pathlib import Path
from typing import NamedTuple

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.build import Run
from pipeline_assets.engine.error_messages import explained
from pipeline_assets.engine.graph import graph_of, upstream_of
from pipeline_assets.engine.outcomes import Outcome, Request
from pipeline_assets.history.diff import Changes, changes_since
from pipeline_assets.progress import Logger, Progress
from pipeline_assets.quality.status import Status, status_of
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.table_state import save_failures, save_sources
from pipeline_assets.storage.writing.drafts import drafting


class DryRun(NamedTuple):
    status: Status
    failures: list[Outcome]
    changes: Changes | None
    """None if a table failed."""


def dry_run(context: BusinessContext, request: Request, log: Logger, progress: Progress) -> DryRun:
    with explained(), drafting(context, log) as draft:
        published = draft.copy_aside()
        run = Run(draft, request, progress)
        run.build_tables()
        save_sources(draft.warehouse, run.sources())
        save_failures(draft.warehouse, [])
        changes = None if run.failures else changes_of(draft.warehouse, context, published)
        return DryRun(status_of(draft.warehouse, context, in_full=False), list(run.failures.values()), changes)


def changes_of(warehouse: Warehouse, context: BusinessContext, previous: Path, most_examples: int = 3) -> Changes:
    graph = graph_of(context)
    tables = {n: step.table for n, step in graph.items()}
    upstream = {name: upstream_of(graph, [name]) for name in graph}
    return changes_since(warehouse, context, previous, tables, upstream, most_examples)
