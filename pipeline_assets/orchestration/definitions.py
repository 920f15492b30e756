"""Everything in a home, as Dagster definitions."""

import dagster as dg

from pipeline_assets.home import Home
from pipeline_assets.orchestration.assets import business_assets, refresh_job
from pipeline_assets.orchestration.automation import crash_sensor, daily_schedule, file_sensor
from pipeline_assets.orchestration.resource import WarehouseResource, resource_key
from pipeline_assets.runner.catalog import catalog_of
from pipeline_assets.runner.graph import graph_of
from pipeline_assets.runner.project import Project


def definitions_of(home: Home) -> dg.Definitions:
    shared = dg.Definitions(sensors=[crash_sensor(home)], executor=dg.in_process_executor)
    businesses = []
    for context in Project(home).contexts():
        graph = graph_of(context)
        job = refresh_job(context, graph)
        businesses.append(
            dg.Definitions(
                assets=[business_assets(context, graph, catalog_of(graph))],
                jobs=[job],
                schedules=[daily_schedule(context, job, list(graph))],
                sensors=[file_sensor(context, job, list(graph))],
                resources={resource_key(context.name): WarehouseResource(database=str(context.database))},
            )
        )
    return dg.Definitions.merge(shared, *businesses)
