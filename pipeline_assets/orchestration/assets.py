"""A business's sources and tables as assets. One op fetches and builds any of them, and publishes them together."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from pipeline_assets.decisions.questions import Question
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.graph import Graph, downstream_of, graph_of
from pipeline_assets.engine.outcomes import Request
from pipeline_assets.engine.plan import stale_steps
from pipeline_assets.errors import PipelineError
from pipeline_assets.orchestration.checks import checks_run_alone, published_checks
from pipeline_assets.orchestration.deciding.questions import questions_markdown
from pipeline_assets.orchestration.hosting.erasing import erase_history
from pipeline_assets.orchestration.materializations import materializations
from pipeline_assets.orchestration.resource import WarehouseResource, resource_key
from pipeline_assets.orchestration.sources.results import fetch_selected
from pipeline_assets.orchestration.sources.specs import source_checks, source_key, source_specs
from pipeline_assets.orchestration.specs import asset_key, check_specs
from pipeline_assets.orchestration.unreported import Partitions, backlogs
from pipeline_assets.progress import every_few_seconds
from pipeline_assets.service.dagster_storage import finish_erasing
from pipeline_assets.service.running import RunKind, alerting, carry_out, with_all_behind
from pipeline_assets.service.unattended import DAGSTER
from pipeline_assets.storage.snapshots import published_state

UNATTENDED_TAG = "pipeline/unattended"
"""Such a run builds only the selected tables that are stale, and reports them all."""


class BuildConfig(dg.Config):
    rebuild: bool = Field(default=False, description="Build the selected tables again from the raw records.")


def business_assets(business: BusinessContext, graph: Graph, specs: Sequence[dg.AssetSpec]) -> dg.AssetsDefinition:
    """Put together by hand, as `multi_asset` would give the op an input for each table that another reads.

    Dagster looks up the partitions of such inputs, which fails in a run that has no partition. It would also split
    the op around a blocking check of somebody else's, and the tables would no longer be published together.
    """
    all_specs, all_checks = [*source_specs(business), *specs], [*source_checks(business), *check_specs(business, graph)]
    keys = {f"table_{spec.key.path[-1]}": spec.key for spec in all_specs}
    checks = {f"check_{check.asset_key.path[-1]}__{check.name}": check for check in all_checks}

    @dg.op(
        name=business.name,
        out={name: dg.Out(dg.Nothing, is_required=False) for name in [*keys, *checks]},
        required_resource_keys={resource_key(business)},
    )
    def tables(context: dg.AssetExecutionContext, config: BuildConfig) -> Iterator[Any]:
        resource: WarehouseResource = getattr(context.resources, resource_key(business))
        with _as_failure(), alerting(business, context.log.warning):
            current = resource.business()
            unfetched = yield from fetch_selected(context, business, current)
            if context.selected_asset_keys & {spec.key for spec in specs}:
                yield from _materialize(context, current, partitions_of(specs), config, unfetched)
            elif unfetched:
                raise _failure(business, unfetched, [])
            yield from checks_run_alone(context, current)

    return dg.AssetsDefinition(
        node_def=tables,
        specs=all_specs,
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
        selection=dg.AssetSelection.assets(*all_keys(business, names)),
        description=f"Brings the tables of {business.name} up to date.",
        executor_def=dg.in_process_executor,
    )


def all_keys(business: BusinessContext, tables: Iterable[str]) -> list[dg.AssetKey]:
    return [*(source_key(business, one) for one in business.sources), *(asset_key(business, name) for name in tables)]


def partitions_of(specs: Iterable[dg.AssetSpec]) -> Partitions:
    return {spec.key.path[-1]: spec.partitions_def for spec in specs}


@contextmanager
def _as_failure() -> Iterator[None]:
    try:
        yield
    except PipelineError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


def _request(
    context: dg.AssetExecutionContext, business: BusinessContext, selected: list[str], rebuild: bool
) -> Request:
    graph, quiet_seconds = graph_of(business), 0.0
    has_days = context.has_partition_key or context.has_partition_key_range
    is_by_day = has_days and any(graph[name].is_partitioned for name in selected)
    if UNATTENDED_TAG in context.run.tags and not rebuild:
        with published_state(business, context.log.info) as warehouse:
            selected = [name for name in stale_steps(warehouse, business, graph) if name in selected]
        quiet_seconds = business.running.quiet_seconds
    days = list(map(date.fromisoformat, context.partition_keys)) if is_by_day else None
    return Request(selected, days, quiet_seconds, rebuild, DAGSTER)


def _materialize(
    context: dg.AssetExecutionContext,
    business: BusinessContext,
    partitions: Partitions,
    config: BuildConfig,
    unfetched: list[str],
) -> Iterator[Any]:
    """Nothing is yielded before all is published, so whatever runs downstream reads this run's tables."""
    graph = graph_of(business)
    log = context.log
    names = {key.path[-1] for key in context.selected_asset_keys} & set(partitions)
    if gone := sorted(names - graph.keys()):
        raise PipelineError(f"{business.name} no longer has a table {gone[0]}. Reload the definitions.")
    request = _request(context, business, selected := [name for name in graph if name in names], config.rebuild)
    result = carry_out(business, request, log.info, every_few_seconds(log.info))
    if business.history_to_erase.exists():
        erase_history(context.instance, business, context.run.run_id)
        finish_erasing(business, but=Path(context.instance.root_directory).resolve())
    for note in result.notes:
        log.warning(note)
    held_back = downstream_of(graph, (failure.name for failure in result.failures))
    with published_state(business, log.info) as warehouse:
        owed = backlogs(context.instance, warehouse, business, partitions)
        for name in selected:
            # After a failure, only what an earlier run published is news.
            if name in owed and name not in held_back and (result.kind is not RunKind.FAILED or owed[name].is_news):
                yield from materializations(context, warehouse, graph, name, owed[name], request.days)
            yield from published_checks(context, warehouse, graph[name], result)
    if errors := [*unfetched, *result.errors(with_all_behind(business, selected))]:
        headline = "published nothing" if result.kind is RunKind.FAILED else "was published, but needs attention"
        raise _failure(business, [f"{business.name} {headline}.", *errors], result.questions)


def _failure(business: BusinessContext, lines: list[str], questions: list[Question]) -> dg.Failure:
    if not questions:
        return dg.Failure("\n".join(lines), allow_retries=False)
    where = f"Open questions in the step's failure and click an answer, which fills in the job decide_{business.name}."
    metadata = {"questions": dg.MetadataValue.md(questions_markdown(business, questions))}
    return dg.Failure("\n".join([*lines, where]), metadata, allow_retries=False)
