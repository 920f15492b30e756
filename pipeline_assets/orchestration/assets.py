"""A business's tables as assets. One op builds any subset of them, and publishes them together."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import Any

import dagster as dg
from pydantic import Field

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.error_messages import explained
from pipeline_assets.engine.graph import Graph, graph_of, upstream_of
from pipeline_assets.engine.outcomes import Request
from pipeline_assets.engine.pending import Pending, take_on
from pipeline_assets.errors import PipelineError
from pipeline_assets.metrics.compiler import mistakes_in_metrics
from pipeline_assets.orchestration.builder import Builder
from pipeline_assets.orchestration.checks import check_results, checks_run_alone
from pipeline_assets.orchestration.history import erase_history
from pipeline_assets.orchestration.materializations import materializations
from pipeline_assets.orchestration.resource import WarehouseResource, resource_key
from pipeline_assets.orchestration.specs import asset_key, check_specs
from pipeline_assets.progress import every_few_seconds
from pipeline_assets.service.alerts import alert, problems_in
from pipeline_assets.storage.check_results import read_check_results

UNATTENDED_TAG = "pipeline/unattended"


class BuildConfig(dg.Config):
    rebuild: bool = Field(default=False, description="Build the selected tables again from the raw records.")


def business_assets(
    business: BusinessContext, graph: Graph, specs: Sequence[dg.AssetSpec], builder: Builder
) -> dg.AssetsDefinition:
    """Put together by hand, as `multi_asset` would give the op an input for each table that another reads.

    Dagster looks up the partitions of such inputs, which fails in a run that has no partition. It would also split
    the op around a blocking check of somebody else's, and the tables would no longer be published together.
    """
    keys = {f"table_{spec.key.path[-1]}": spec.key for spec in specs}
    checks = {f"check_{check.asset_key.path[-1]}__{check.name}": check for check in check_specs(business, graph)}

    @dg.op(
        name=business.name,
        out={name: dg.Out(dg.Nothing, is_required=False) for name in [*keys, *checks]},
        required_resource_keys={resource_key(business)},
    )
    def tables(context: dg.AssetExecutionContext, config: BuildConfig) -> Iterator[Any]:
        resource: WarehouseResource = getattr(context.resources, resource_key(business))
        current = business
        try:
            with explained():
                current = resource.business()
                steps = graph_of(current)
                if context.selected_asset_keys:
                    pending = take_on(current, steps, _request(context, current, steps, config), context.run.run_id)
                    yield from _materialize(context, resource, pending, builder)
                yield from checks_run_alone(context, resource, current, steps)
        except PipelineError as error:
            alert(current, {"run": [str(error)]}, context.log.warning)
            raise dg.Failure(str(error), allow_retries=False) from None

    return dg.AssetsDefinition(
        node_def=tables,
        specs=specs,
        keys_by_input_name={},
        keys_by_output_name=keys,
        check_specs_by_output_name=checks,
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )


def refresh_job(business: BusinessContext, names: Iterable[str]) -> Any:
    """Run with no partition, it builds every stale day."""
    return dg.define_asset_job(
        f"refresh_{business.name}",
        selection=dg.AssetSelection.assets(*(asset_key(business, name) for name in names)),
        description=f"Brings the tables of {business.name} up to date.",
        executor_def=dg.in_process_executor,
    )


def run_config(business: BusinessContext, log_level: str, rebuild: bool = False) -> dict[str, Any]:
    """`log_level` is for what is printed. Dagster's own log keeps everything."""
    ops = {"ops": {business.name: {"config": {"rebuild": True}}}} if rebuild else {}
    return ops | {"loggers": {"console": {"config": {"log_level": log_level}}}}


def _request(
    context: dg.AssetExecutionContext, business: BusinessContext, graph: Graph, config: BuildConfig
) -> Request:
    selected = {key.path[-1] for key in context.selected_asset_keys}
    if gone := sorted(selected - graph.keys()):
        raise PipelineError(f"{business.name} no longer has a table {gone[0]}. Reload the definitions.")
    has_days = context.has_partition_key or context.has_partition_key_range
    is_by_day = has_days and any(graph[name].is_partitioned for name in selected)
    return Request(
        [name for name in graph if name in selected],
        [date.fromisoformat(key) for key in context.partition_keys] if is_by_day else None,
        business.running.quiet_seconds if UNATTENDED_TAG in context.run.tags else 0,
        rebuild=config.rebuild,
    )


def _materialize(
    context: dg.AssetExecutionContext, resource: WarehouseResource, pending: Pending, builder: Builder
) -> Iterator[Any]:
    """Nothing is yielded before all is published, so whatever runs downstream reads this run's tables."""
    business, log = pending.context, context.log
    pending.begin()
    outcomes = builder.build(business, pending.request, log.info, every_few_seconds(log.info))
    if business.history_to_erase.exists():
        erase_history(context.instance, business, context.run.run_id)
    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    for note in (note for outcome in outcomes for note in outcome.notes):
        log.warning(note)
    alert(business, problems_in(outcomes) | {"run": failures}, log.warning)

    if all(outcome.failure for outcome in outcomes):
        yield from (result for o in outcomes for result in check_results(context, business, None, o.check_results))
        raise dg.Failure("\n".join(failures), allow_retries=False)
    with resource.read() as warehouse:
        for outcome in outcomes:
            if not outcome.failure:
                description = builder.describe(warehouse, pending.graph[outcome.name])
                yield from materializations(context, warehouse, pending, outcome, description)
            yield from check_results(context, business, warehouse, outcome.check_results)
        # A refused or held file is missing from all that is built on it, so each such run is red until it is settled.
        behind = {*pending.request.steps, *upstream_of(pending.graph, pending.request.steps)}
        failed = (r for r in read_check_results(warehouse) if r.level == "error" and r.table in behind and not r.passed)
        errors = [message for result in failed for message in result.messages]
        errors += mistakes_in_metrics(warehouse, business, pending.graph)
    if failures:
        raise dg.Failure("\n".join(failures), allow_retries=False)
    pending.finish()
    if errors:
        lines = [f"{business.name} was published, but needs attention.", *errors]
        raise dg.Failure("\n".join(lines), allow_retries=False)
