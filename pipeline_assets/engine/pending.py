"""What a run has to do: build what is stale, and tell Dagster what an earlier run never got to.

Dagster shows every asset of a failed or killed run as failed, even if its table is up to date. So each run leaves a
note until its results are recorded, and later runs take on the notes that are left.
"""

import json
from collections.abc import Collection, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from uuid import uuid4

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.graph import Graph, graph_of, upstream_of
from pipeline_assets.engine.liveness import is_alive
from pipeline_assets.engine.outcomes import Request
from pipeline_assets.engine.plan import stale_steps, without_reports
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.home import write_text
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import now
from pipeline_assets.storage.snapshots import empty_warehouse


@dataclass(frozen=True)
class Note:
    """Steps that Dagster has yet to hear of, with the days that were asked for and any that changed `since`."""

    since: datetime
    steps: list[str]
    days: list[date]


@dataclass(frozen=True)
class Pending:
    context: BusinessContext
    graph: Graph
    request: Request
    run_id: str
    notes: dict[str, Note]
    """Those that this run takes on, by the run that left each."""

    def owed_days(self, name: str) -> set[date]:
        """The days of a partitioned table that an earlier run was asked for, and didn't record."""
        notes = self.notes.values() if self.request.days is None else ()
        return {day for note in notes if name in note.steps for day in note.days}

    def begin(self) -> None:
        """Leaves this run's note. It takes the place of those that it covers, so that failed runs pile none up."""
        request = self.request
        covered = [run_id for run_id, note in self.notes.items() if not self._left_of(note)]
        days = {*(request.days or ()), *(day for run_id in covered for day in self.notes[run_id].days)}
        leave_note(self.context, self.run_id, Note(request.report_since or now(), request.steps, sorted(days)))
        for run_id in set(covered) - {self.run_id}:
            _path(self.context, run_id).unlink(missing_ok=True)

    def finish(self) -> None:
        """Once Dagster has every result."""
        for run_id, note in self.notes.items():
            if left := self._left_of(note):
                leave_note(self.context, run_id, replace(note, steps=left))
            else:
                _path(self.context, run_id).unlink(missing_ok=True)
        _path(self.context, self.run_id).unlink(missing_ok=True)

    def _left_of(self, note: Note) -> list[str]:
        """A run for some days says nothing of a partitioned table's other days."""
        graph, request = self.graph, self.request
        done = {name for name in request.steps if request.days is None or not graph[name].is_partitioned}
        return [name for name in note.steps if name in graph and name not in done]


def pending_work(
    warehouse: Warehouse,
    context: BusinessContext,
    with_reports: bool,
    rebuild: bool = False,
    select: Sequence[str] = (),
    graph: Graph | None = None,
) -> Pending:
    """`select` narrows the run to these tables and what they need."""
    graph = graph or graph_of(context)
    if unknown := [name for name in select if name not in graph]:
        raise UsageError(f"{context.name} has no table {unknown[0]}. {suggest(unknown[0], graph)}")
    with_reports = with_reports or bool(select)
    with empty_warehouse() if rebuild else nullcontext(warehouse) as built:
        wanted = set(stale_steps(built, context, graph, with_reports))
    owed = {name for note in _read_notes(context).values() for name in note.steps}
    wanted |= owed.intersection(graph if with_reports else without_reports(graph))
    if select:
        needed = {*select, *upstream_of(graph, select)}
        # These are views of staging, and change with it.
        wanted &= needed | {name for name in graph if name[:4] in ("err_", "old_") and f"stg_{name[4:]}" in needed}
    return take_on(context, graph, Request([name for name in graph if name in wanted], rebuild=rebuild), str(uuid4()))


def take_on(context: BusinessContext, graph: Graph, request: Request, run_id: str) -> Pending:
    """The request, as the run with this id carries it out."""
    notes = _read_notes(context, run_id)
    bearing = (note for note in notes.values() if not set(note.steps).isdisjoint(request.steps))
    since = min((note.since for note in bearing), default=now())
    return Pending(context, graph, replace(request, report_since=since), run_id, notes)


def record_all_again(context: BusinessContext) -> None:
    """Has the next run tell Dagster of every table and day."""
    record_again(context, graph_of(context), since=datetime.min)


def record_again(
    context: BusinessContext, steps: Collection[str], days: Collection[date] = (), since: datetime | None = None
) -> None:
    leave_note(context, str(uuid4()), Note(since or now(), list(steps), sorted(days)))


def leave_note(context: BusinessContext, run_id: str, note: Note) -> None:
    write_text(_path(context, run_id), json.dumps(vars(note), default=str))


def _read_notes(context: BusinessContext, own_run: str = "") -> dict[str, Note]:
    """Those of the runs that are over, and our own."""
    notes = {}
    for path in _path(context, "").parent.glob("*.json"):
        if path.stem == own_run or not is_alive(context.home, path.stem):
            with suppress(FileNotFoundError):  # Its run has just finished.
                note = json.loads(path.read_text(encoding="utf-8"))
                days = list(map(date.fromisoformat, note["days"]))
                notes[path.stem] = Note(datetime.fromisoformat(note["since"]), note["steps"], days)
    return notes


def _path(context: BusinessContext, run_id: str) -> Path:
    return context.home.cache / "unrecorded" / context.name / f"{run_id}.json"
