"""A business's tables as assets. One op builds any subset of them, holding the warehouse once."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from typing import Any

import dagster as dg

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import PipelineError
from pipeline_assets.orchestration.events import evaluation, materializations
from pipeline_assets.orchestration.history import erase_history
from pipeline_assets.orchestration.resource import resource_key
from pipeline_assets.orchestration.specs import asset_key, asset_specs, check_specs
from pipeline_assets.progress import every_few_seconds
from pipeline_assets.runner.alerts import alert, problems_in
from pipeline_assets.runner.build import build
from pipeline_assets.runner.catalog import Entry
from pipeline_assets.runner.graph import Graph
from pipeline_assets.runner.outcomes import Outcome, Request
from pipeline_assets.storage.check_results import CheckResult, read_check_results
from pipeline_assets.storage.snapshots import open_read_only

UNATTENDED_TAG = "pipeline/unattended"


def business_assets(
    business: BusinessContext,
    graph: Graph,
    catalog: Mapping[str, Entry],
    already_building: Callable[[], Iterable[Outcome]] | None = None,
) -> dg.AssetsDefinition:
    """`already_building` gives the outcomes of a build that started before Dagster did."""

    @dg.multi_asset(
        name=business.name,
        specs=asset_specs(business, graph, catalog),
        check_specs=check_specs(business, graph),
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
        required_resource_keys=set() if already_building else {resource_key(business.name)},
    )
    def tables(context: dg.AssetExecutionContext) -> Iterator[Any]:
        current = business if already_building else getattr(context.resources, resource_key(business.name)).business()
        wanted_checks = context.selected_asset_check_keys

        def evaluations(name: str, check_results: Iterable[CheckResult]) -> Iterator[dg.AssetCheckEvaluation]:
            key = asset_key(business, name)
            return (evaluation(key, f) for f in check_results if dg.AssetCheckKey(key, f.name) in wanted_checks)

        outcomes: list[Outcome] = []
        failures: list[str] = []
        try:
            for outcome in already_building() if already_building else _build(context, current):
                if current.history_to_erase.exists():
                    erase_history(context.instance, current, context.run.run_id)
                outcomes.append(outcome)
                for note in outcome.notes:
                    context.log.warning(note)
                failures += filter(None, [outcome.failure])
                yield from () if outcome.failure else materializations(business, graph, outcome)
                yield from evaluations(outcome.name, outcome.check_results)
            # A check that is run without its table reports how it came out when the table was last written.
            for key in {check.asset_key for check in wanted_checks} - set(context.selected_asset_keys):
                with open_read_only(current, context.log.info) as warehouse:
                    yield from evaluations(key.path[-1], read_check_results(warehouse, key.path[-1]))
        except PipelineError as error:
            failures.append(str(error))
        alert(current, problems_in(outcomes) | {"run": failures}, context.log.warning)
        if failures:
            raise dg.Failure("\n".join(failures), allow_retries=False)

    return tables


def _build(context: dg.AssetExecutionContext, business: BusinessContext) -> Iterable[Outcome]:
    has_days = context.has_partition_key or context.has_partition_key_range
    is_partitioned = any(context.assets_def.specs_by_key[key].partitions_def for key in context.selected_asset_keys)
    request = Request(
        [key.path[-1] for key in context.selected_asset_keys],
        [date.fromisoformat(key) for key in context.partition_keys] if has_days and is_partitioned else None,
        business.running.quiet_seconds if UNATTENDED_TAG in context.run.tags else 0,
    )
    return build(business, request, context.log.info, every_few_seconds(context.log.info)) if request.steps else ()


def logging_at(level: str) -> dict[str, Any]:
    """Run config for what is printed. Dagster's own log keeps everything."""
    return {"loggers": {"console": {"config": {"log_level": level}}}}


def refresh_job(business: BusinessContext, names: Iterable[str]) -> Any:
    """Run with no partition, it builds every stale day."""
    return dg.define_asset_job(
        f"refresh_{business.name}",
        selection=dg.AssetSelection.assets(*(asset_key(business, name) for name in names)),
        description=f"Brings the tables of {business.name} up to date.",
        executor_def=dg.in_process_executor,
    )
