"""What several commands share: their arguments, the home, and a look at its warehouses."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline_assets.errors import UsageError
from pipeline_assets.home import Home

if TYPE_CHECKING:
    from pipeline_assets.declarations.context import BusinessContext
    from pipeline_assets.engine.project import Project
    from pipeline_assets.storage.connection import Warehouse


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


BusinessName = Annotated[str, typer.Argument(metavar="BUSINESS", help="Such as mill, wind, textile or honey.")]
OutputFormat = Annotated[Format, typer.Option("--format", help="How to print the answer.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def project() -> "Project":
    from pipeline_assets.engine.project import Project

    return Project(Home.from_environment())


@contextmanager
def opened(context: "BusinessContext", confined: bool = True) -> Iterator["Warehouse"]:
    """The published run. `confined` keeps a user's SQL from reading any other file."""
    import duckdb

    from pipeline_assets.cli.terminal import mention
    from pipeline_assets.storage.migrations import FORMAT, has_format_1_tables
    from pipeline_assets.storage.snapshots import confine, format_of, open_read_only

    with open_read_only(context, mention) as warehouse:
        if confined:
            confine(warehouse, context)
        try:
            yield warehouse
        except duckdb.Error as error:
            is_old = format_of(warehouse, context.database) < FORMAT or has_format_1_tables(warehouse)
            run = f"`pipeline run {context.name}`"
            for table in () if is_old else context.business.tables:
                if f"Table with name {table.name} does not exist" in str(error):
                    raise UsageError(f"{table.name} has not been built yet. {run}, with reports, builds it.") from None
            hint = f"\nAn earlier release built these tables. {run} upgrades them." if is_old else ""
            raise UsageError(f"{error}{hint}") from None


def migrate(context: "BusinessContext") -> None:
    """For commands that read the ledger. The tables stay as they are."""
    from pipeline_assets.cli.terminal import mention
    from pipeline_assets.storage.drafts import amending
    from pipeline_assets.storage.migrations import FORMAT
    from pipeline_assets.storage.snapshots import format_of

    with opened(context, confined=False) as warehouse:
        is_old = format_of(warehouse, context.database) < FORMAT
    if is_old:
        with amending(context, mention):
            pass


def file_in_materials(current: "Project", file: str) -> tuple["BusinessContext", str]:
    """Takes a path as in `source_file`, or as a shell completes it."""
    source_file = file.replace("\\", "/").removeprefix(f"{current.home.root.as_posix()}/").removeprefix("./")
    source_file = unicodedata.normalize("NFC", source_file.removeprefix("materials/"))
    business = source_file.partition("/")[0]
    if business not in current.folders or not current.home.database(business).exists():
        raise UsageError(f"{file} was never loaded. Give its path as in source_file, such as mill/mill1/day1.csv.")
    return current.context(business), source_file
