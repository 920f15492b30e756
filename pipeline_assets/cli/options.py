"""What several commands share: their arguments, the home, and a look at its warehouses."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline_assets.errors import UsageError
from pipeline_assets.home import Home

if TYPE_CHECKING:
    from pipeline_assets.declarations.context import BusinessContext
    from pipeline_assets.runner.project import Project
    from pipeline_assets.storage.connection import Warehouse


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


BusinessName = Annotated[str, typer.Argument(metavar="BUSINESS", help="Such as mill, wind, textile or honey.")]
OutputFormat = Annotated[Format, typer.Option("--format", help="How to print the answer.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def project() -> "Project":
    from pipeline_assets.runner.project import Project

    return Project(Home.from_environment())


@contextmanager
def opened(context: "BusinessContext") -> Iterator["Warehouse"]:
    import duckdb

    from pipeline_assets.cli.terminal import mention
    from pipeline_assets.storage.snapshots import open_read_only

    with open_read_only(context, mention) as warehouse:
        try:
            yield warehouse
        except duckdb.Error as error:
            raise UsageError(str(error)) from None
