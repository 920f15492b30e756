"""Building steps: write, audit and publish, each in a transaction of its own."""

import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from pipeline_assets.declarations.context import Pipeline
from pipeline_assets.errors import PipelineError
from pipeline_assets.ingest.pii.mask_key import verified_key
from pipeline_assets.progress import Progress, Say, quietly
from pipeline_assets.quality.freshness import record_watermarks
from pipeline_assets.runner.error_messages import explained
from pipeline_assets.runner.graph import Graph, graph_of, upstream_of
from pipeline_assets.runner.outcomes import Outcome, Request
from pipeline_assets.runner.steps.base import Built, Job, Step
from pipeline_assets.storage.check_results import Finding, read_findings, save_findings
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import now
from pipeline_assets.storage.partition_state import read_stretches
from pipeline_assets.storage.snapshots import writing
from pipeline_assets.storage.table_state import TableState, drop_table, read_states, save_state

_PREVIEW_ROWS = 5


class _HeldBack(Exception):
    def __init__(self, findings: list[Finding]) -> None:
        self.findings = findings


def build(pipeline: Pipeline, request: Request, say: Say = quietly, progress: Progress = quietly) -> Iterator[Outcome]:
    """An outcome for each step that was tried. What is built on a failed step is not tried."""
    graph, began = graph_of(pipeline), now()
    with explained(), writing(pipeline, say) as warehouse:
        verified_key(warehouse, pipeline)
        for name in read_states(warehouse).keys() - graph.keys():
            drop_table(warehouse, name)
        job = Job(warehouse, request.days, request.quiet_seconds, progress)
        failed: set[str] = set()
        for name in (name for name in graph if name in request.steps):
            if failed.isdisjoint(upstream_of(graph, [name])):
                outcome = _attempt(graph, graph[name], job, request.report_since or began)
                failed.update([name] if outcome.failure else [])
                yield outcome
        record_watermarks(warehouse)


def _attempt(graph: Graph, step: Step, job: Job, since: datetime) -> Outcome:
    warehouse, started = job.warehouse, time.perf_counter()
    try:
        _create_missing_inputs(graph, step, warehouse)
        with explained(step.file), warehouse.transaction():
            built = _build_and_record(step, job)
    except _HeldBack as held:
        _record_failure(step, warehouse, held.findings)
        reasons = " ".join(m for f in held.findings if f.level == "blocking" for m in f.messages[:3])
        return Outcome(
            step.name, f"{step.name} was not published, as a blocking check failed. {reasons}", 1, held.findings
        )
    except PipelineError as error:
        return Outcome(step.name, f"{step.name} was not built. {error}", error.exit_status)
    built.after_commit()
    outcome = _outcome(step, built, job, since)
    outcome.seconds = time.perf_counter() - started
    return outcome


def _create_missing_inputs(graph: Graph, step: Step, warehouse: Warehouse) -> None:
    existing = warehouse.relations()
    for name in (name for name in upstream_of(graph, [step.name]) if name not in existing):
        with explained(graph[name].file), warehouse.transaction():
            graph[name].create_empty(warehouse)


def _build_and_record(step: Step, job: Job) -> Built:
    built = step.build(job)
    if any(finding.level == "blocking" and not finding.passed for finding in built.findings):
        raise _HeldBack(built.findings)
    built_from = step.built_from(read_states(job.warehouse)) if built.is_complete else None
    save_state(job.warehouse, TableState(step.name, step.definition, built_from, built.state, now()))
    save_findings(job.warehouse, step.name, built.findings)
    return built


def _record_failure(step: Step, warehouse: Warehouse, findings: list[Finding]) -> None:
    """The table stays stale, so that it fails again until its cause is gone."""
    with warehouse.transaction():
        save_state(warehouse, replace(read_states(warehouse).get(step.name, TableState(step.name)), built_from=None))
        published = {finding.name: finding for finding in read_findings(warehouse, step.name)}
        latest = {f.name: replace(f, table=step.name) for f in findings if f.level == "blocking"}
        save_findings(warehouse, step.name, (published | latest).values())


def _outcome(step: Step, built: Built, job: Job, since: datetime) -> Outcome:
    warehouse = job.warehouse
    outcome = Outcome(
        step.name, "", 0, built.findings, built.state, built.rows, len(built.rebuilt_days), notes=built.notes
    )
    outcome.exhibits = step.exhibits(warehouse)
    if built.rows is not None:
        outcome.schema = warehouse.schema(step.name)
        outcome.preview = warehouse.rows(
            f"select left(columns(*)::varchar, 120) from {step.name} limit {_PREVIEW_ROWS}"
        )
        outcome.preview = [dict(zip(outcome.schema, row.values(), strict=True)) for row in outcome.preview]
    if step.is_partitioned:
        stretches = {stretch.first_day: stretch for stretch in read_stretches(warehouse, step.name)}
        changed = [day for day, stretch in stretches.items() if stretch.changed_at and stretch.changed_at >= since]
        days = changed if job.days is None else job.days
        outcome.partitions = {day: stretches[day].rows if day in stretches else 0 for day in days}
    return outcome
