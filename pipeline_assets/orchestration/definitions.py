"""A home's businesses, as Dagster definitions."""

import os
from collections.abc import Sequence
from pathlib import Path

import dagster as dg

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.catalog import catalog_of
from pipeline_assets.engine.graph import graph_of
from pipeline_assets.engine.project import Project
from pipeline_assets.errors import UsageError
from pipeline_assets.home import Home
from pipeline_assets.orchestration.assets import business_assets, partitions_of, refresh_job
from pipeline_assets.orchestration.automation import daily_schedule, file_sensor, source_sensor
from pipeline_assets.orchestration.deciding.fixes import fixing_jobs
from pipeline_assets.orchestration.deciding.questions import decide_job
from pipeline_assets.orchestration.hosting.crashes import crash_sensor
from pipeline_assets.orchestration.inspection.days import loaded_days
from pipeline_assets.orchestration.inspection.outline import businesses_in_use
from pipeline_assets.orchestration.resource import warehouse_resources
from pipeline_assets.orchestration.sources.specs import fetch_job
from pipeline_assets.orchestration.specs import asset_specs


def build_definitions(home: str | os.PathLike[str], businesses: Sequence[str] | None = None) -> dg.Definitions:
    """Definitions to merge with your own. They set no executor, and each name in them has its business's in it.

    With no `businesses`, they cover those that the home has files, sources or a folder in `businesses/`, for.
    """
    if isinstance(businesses, str):
        raise UsageError(f'businesses is a list, as in businesses=["{businesses}"].')
    if not (root := Path(home).expanduser().resolve()).is_dir():
        raise UsageError(f"There is no home at {root}. Make one with `pipeline init`.")
    if businesses is None:
        contexts = businesses_in_use(Home(root))
    else:
        contexts = list(map(Project(Home(root)).context, dict.fromkeys(businesses)))
    return dg.Definitions.merge(*map(_definitions_of, contexts))


def code_location(home: Home) -> dg.Definitions:
    """A home on its own. Each business is one op, so a process for each would only add its start-up."""
    return dg.Definitions.merge(build_definitions(home.root), dg.Definitions(executor=dg.in_process_executor))


def _definitions_of(business: BusinessContext) -> dg.Definitions:
    graph = graph_of(business)
    specs = asset_specs(business, graph, catalog_of(graph), loaded_days(business, graph))
    job = refresh_job(business, graph)
    fetching = [fetch_job(business)] if business.sources else []
    return dg.Definitions(
        assets=[business_assets(business, graph, specs)],
        jobs=[job, decide_job(business), *fixing_jobs(business), *fetching],
        schedules=[daily_schedule(business, job, partitions_of(specs))],
        sensors=[
            file_sensor(business, job, partitions_of(specs)),
            crash_sensor(business),
            *(source_sensor(business, one) for one in fetching),
        ],
        resources=warehouse_resources(business),
    )
