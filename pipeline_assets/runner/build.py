"""Building steps: write, audit and publish, each in a transaction of its own."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import PipelineError
from pipeline_assets.ingest.pii.mask_key import verified_key
from pipeline_assets.progress import Logger, Progress, no_op
from pipeline_assets.runner.error_messages import explained
from pipeline_assets.runner.graph import Graph, graph_of, upstream_of
from pipeline_assets.runner.outcomes import Outcome, Request
from pipeline_assets.runner.steps.base import Built, Step, StepContext
from pipeline_assets.storage.check_results import CheckResult, read_check_results, save_check_results
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import now
from pipeline_assets.storage.partition_state import read_partitions
from pipeline_assets.storage.snapshots import open_for_writing
from pipeline_assets.storage.table_state import TableState, drop_table, read_states, save_state
from pipeline_assets.storage.watermarks import record_watermarks

_PREVIEW_ROWS = 5


class _HeldBack(Exception):
    def __init__(self, check_results: list[CheckResult]) -> None:
        self.check_results = check_results


def build(
    context: BusinessContext, request: Request, log: Logger = no_op, progress: Progress = no_op
) -> Iterator[Outcome]:
    """An outcome for each step that was tried. What is built on a failed step is not tried."""
    graph, began = graph_of(context), now()
    with explained(), open_for_writing(context, log) as warehouse:
        verified_key(warehouse, context)
        for name in read_states(warehouse).keys() - graph.keys():
            drop_table(warehouse, name)
        run = StepContext(warehouse, request.days, request.quiet_seconds, progress)
        failed: set[str] = set()
        for name in (name for name in graph if name in request.steps):
            if failed.isdisjoint(upstream_of(graph, [name])):
                outcome = _attempt(graph, graph[name], run, request.report_since or began)
                failed.update([name] if outcome.failure else [])
                yield outcome
        record_watermarks(warehouse)


def _attempt(graph: Graph, step: Step, run: StepContext, since: datetime) -> Outcome:
    warehouse, started = run.warehouse, time.perf_counter()
    try:
        _create_missing_inputs(graph, step, warehouse)
        with explained(step.file), nullcontext() if step.is_report else warehouse.transaction():
            built = _build_and_record(step, run)
    except _HeldBack as held:
        _record_failure(step, warehouse, held.check_results)
        reasons = " ".join(m for f in held.check_results if f.level == "blocking" for m in f.messages[:3])
        return Outcome(
            step.name, f"{step.name} was not published, as a blocking check failed. {reasons}", 1, held.check_results
        )
    except PipelineError as error:
        return Outcome(step.name, f"{step.name} was not built. {error}", error.exit_status)
    built.after_commit()
    outcome = _outcome(step, built, run, since)
    outcome.seconds = time.perf_counter() - started
    return outcome


def _create_missing_inputs(graph: Graph, step: Step, warehouse: Warehouse) -> None:
    existing = warehouse.relations()
    for name in (name for name in upstream_of(graph, [step.name]) if name not in existing):
        with explained(graph[name].file), warehouse.transaction():
            graph[name].create_empty(warehouse)


def _build_and_record(step: Step, run: StepContext) -> Built:
    built = step.build(run)
    if any(result.level == "blocking" and not result.passed for result in built.check_results):
        raise _HeldBack(built.check_results)
    built_from = step.built_from(read_states(run.warehouse)) if built.is_complete else None
    save_state(run.warehouse, TableState(step.name, step.definition, built_from, built.state, now()))
    save_check_results(run.warehouse, step.name, built.check_results)
    return built


def _record_failure(step: Step, warehouse: Warehouse, check_results: list[CheckResult]) -> None:
    """The table stays stale, so that it fails again until its cause is gone."""
    with warehouse.transaction():
        save_state(warehouse, replace(read_states(warehouse).get(step.name, TableState(step.name)), built_from=None))
        written = {result.name: result for result in read_check_results(warehouse, step.name)}
        latest = {f.name: replace(f, table=step.name) for f in check_results if f.level == "blocking"}
        save_check_results(warehouse, step.name, (written | latest).values())


def _outcome(step: Step, built: Built, run: StepContext, since: datetime) -> Outcome:
    warehouse = run.warehouse
    outcome = Outcome(
        step.name, "", 0, built.check_results, built.state, built.rows, len(built.rebuilt_days), notes=built.notes
    )
    outcome.metadata = step.metadata(warehouse)
    if built.rows is not None:
        outcome.schema = warehouse.schema(step.name)
        outcome.preview = warehouse.rows(
            f"select left(columns(*)::varchar, 120) from {step.name} limit {_PREVIEW_ROWS}"
        )
        outcome.preview = [dict(zip(outcome.schema, row.values(), strict=True)) for row in outcome.preview]
    if step.is_partitioned:
        partitions = {partition.first_day: partition for partition in read_partitions(warehouse, step.name)}
        changed = [
            day for day, partition in partitions.items() if partition.changed_at and partition.changed_at >= since
        ]
        days = changed if run.days is None else run.days
        outcome.partitions = {day: partitions[day].rows if day in partitions else 0 for day in days}
    return outcome
