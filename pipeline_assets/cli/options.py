"""Arguments that several commands take."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline_assets.home import Home

if TYPE_CHECKING:
    from pipeline_assets.runs.project import Project


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


BusinessName = Annotated[str, typer.Argument(metavar="BUSINESS", help="Such as mill, wind, textile or honey.")]
OutputFormat = Annotated[Format, typer.Option("--format", help="How to print the answer.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def project() -> "Project":
    from pipeline_assets.runs.project import Project

    return Project(Home.from_environment())
