"""A home's definitions from a `defs.yaml`."""

from pathlib import Path

import dagster as dg
from pydantic import Field

from pipeline_assets.orchestration.definitions import build_definitions


class PipelineComponent(dg.Component, dg.Model, dg.Resolvable):
    """The tables of a pipeline home as assets, with their checks, jobs, schedules and sensors."""

    home: str = Field(description="The folder with materials/ and pipeline.toml, relative to the project's root.")
    businesses: list[str] | None = Field(default=None, description="By default, those that the home uses.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        return build_definitions(context.project_root / Path(self.home).expanduser(), self.businesses)
