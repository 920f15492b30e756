"""A business's warehouse as a Dagster resource."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Self

import dagster as dg
from dagster_duckdb import DuckDBResource

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.project import Project
from pipeline_assets.home import Home
from pipeline_assets.orchestration.hosting.liveness import alive
from pipeline_assets.service.dagster_storage import note_storage
from pipeline_assets.storage.connection import SETTINGS


class WarehouseResource(DuckDBResource):
    """The published DuckDB file of one business. Its connections are read-only, and never hold up a run."""

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        """A resource lasts as long as the process that runs its steps, so it stands for that process being alive."""
        if context.instance and context.instance.is_persistent:
            note_storage(self._home(), Path(context.instance.root_directory))
        with alive(self._home(), context.run.run_id) if context.run else nullcontext():
            yield self

    def business(self) -> BusinessContext:
        """Reads the settings anew, since Dagster keeps definitions loaded for days."""
        return Project(self._home()).context(Path(self.database).stem)

    def _home(self) -> Home:
        return Home(Path(self.database).parents[1])


def resource_key(business: BusinessContext) -> str:
    return f"{business.name}_warehouse"


def warehouse_resources(business: BusinessContext) -> dict[str, WarehouseResource]:
    settings = SETTINGS | {"access_mode": "read_only"}
    return {resource_key(business): WarehouseResource(database=str(business.database), connection_config=settings)}
