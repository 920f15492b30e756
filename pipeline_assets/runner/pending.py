"""What a `pipeline run` has to do, including what a killed one did and never got to tell Dagster."""

import json
import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.home import write_text
from pipeline_assets.runner.graph import Graph, graph_of, upstream_of, with_partitioned_inputs
from pipeline_assets.runner.outcomes import Request
from pipeline_assets.runner.plan import stale_steps
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import now
from pipeline_assets.storage.snapshots import empty_warehouse
from pipeline_assets.storage.table_state import read_states


@dataclass(frozen=True)
class Pending:
    context: BusinessContext
    graph: Graph
    request: Request
    run_id: str
    abandoned_runs: list[str]

    def begin(self) -> None:
        """Leaves a note, which stays behind if this process is killed."""
        note = {"pid": os.getpid(), "since": str(self.request.report_since or now())}
        write_text(_notes(self.context) / f"{self.run_id}.json", json.dumps(note))

    def finish(self) -> None:
        for run_id in [self.run_id, *self.abandoned_runs]:
            (_notes(self.context) / f"{run_id}.json").unlink(missing_ok=True)


def pending_work(
    warehouse: Warehouse,
    context: BusinessContext,
    with_reports: bool,
    rebuild: bool = False,
    select: Sequence[str] = (),
) -> Pending:
    """`select` narrows the run to these tables and what they need."""
    graph, abandoned = graph_of(context), _abandoned(context)
    if unknown := [name for name in select if name not in graph]:
        raise UsageError(f"{context.name} has no table {unknown[0]}. {suggest(unknown[0], graph)}")
    with_reports = with_reports or bool(select)
    with empty_warehouse() if rebuild else nullcontext(warehouse) as built:
        stale = stale_steps(built, context, graph, with_reports)
    since = min(abandoned.values(), default=None)
    if since:
        unrecorded = {
            name for name, state in read_states(warehouse).items() if state.built_at and state.built_at >= since
        }
        stale = [
            name
            for name in graph
            if name in stale or (name in unrecorded and (with_reports or not graph[name].is_report))
        ]
    if select:
        needed = {*select, *upstream_of(graph, select)}
        # These are views of staging, and change with it.
        needed |= {name for name in graph if name[:4] in ("err_", "old_") and f"stg_{name[4:]}" in needed}
        stale = [name for name in stale if name in needed]
    return Pending(
        context,
        graph,
        Request(with_partitioned_inputs(graph, stale), report_since=since, rebuild=rebuild),
        str(uuid4()),
        list(abandoned),
    )


def record_all_again(context: BusinessContext) -> None:
    """Has the next run tell Dagster of every table and day, as after a run that was killed at the beginning of time."""
    write_text(_notes(context) / f"{uuid4()}.json", json.dumps({"pid": -1, "since": str(datetime.min)}))


def _abandoned(context: BusinessContext) -> dict[str, datetime]:
    found = {}
    for path in _notes(context).glob("*.json"):
        import psutil

        try:
            note = json.loads(path.read_text(encoding="utf-8"))
        except FileNotFoundError:  # Its run has just finished.
            continue
        if not psutil.pid_exists(note["pid"]):
            found[path.stem] = datetime.fromisoformat(note["since"])
    return found


def _notes(context: BusinessContext) -> Path:
    return context.home.cache / "running" / context.name
