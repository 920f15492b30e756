"""A business's warehouse as a Dagster resource."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from dagster_duckdb import DuckDBResource

from pipeline_assets.declarations.context import Pipeline
from pipeline_assets.home import Home
from pipeline_assets.progress import quietly
from pipeline_assets.runner.project import Project
from pipeline_assets.storage.snapshots import reading


class WarehouseResource(DuckDBResource):
    """The DuckDB file of one business. Connections are read-only, and wait for a run that is writing."""

    def pipeline(self) -> Pipeline:
        """Reads the settings anew, since Dagster keeps definitions loaded for days."""
        database = Path(self.database)
        return Project(Home(database.parents[1])).pipeline(database.stem)

    @contextmanager
    def get_connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with reading(self.pipeline(), quietly) as warehouse:
            yield warehouse.connection


def resource_key(business: str) -> str:
    return f"{business}_warehouse"
