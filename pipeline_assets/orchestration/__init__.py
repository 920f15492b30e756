"""Steps as Dagster assets, checks, jobs, schedules and sensors. The only package that imports Dagster."""

from pipeline_assets.orchestration.component import PipelineComponent
from pipeline_assets.orchestration.definitions import build_definitions
from pipeline_assets.orchestration.resource import WarehouseResource

__all__ = ["PipelineComponent", "WarehouseResource", "build_definitions"]
