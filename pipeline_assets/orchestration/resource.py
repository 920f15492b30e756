"""A business's warehouse as a Dagster resource."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from dagster_duckdb import DuckDBResource

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.home import Home
from pipeline_assets.progress import no_op
from pipeline_assets.runner.project import Project
from pipeline_assets.storage.snapshots import open_read_only


class WarehouseResource(DuckDBResource):
    """The DuckDB file of one business. Connections are read-only, and wait for a run that is writing."""

    def context(self) -> BusinessContext:
        """Reads the settings anew, since Dagster keeps definitions loaded for days."""
        database = Path(self.database)
        return Project(Home(database.parents[1])).context(database.stem)

    @contextmanager
    def get_connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with open_read_only(self.context(), no_op) as warehouse:
            yield warehouse.connection


def resource_key(business: str) -> str:
    return f"{business}_warehouse"
