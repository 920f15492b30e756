"""What several commands share: their arguments, and the books that they work on."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline_assets.cli.display.terminal import mention, showing_progress
from pipeline_assets.errors import UsageError
from pipeline_assets.home import Home

if TYPE_CHECKING:
    from pipeline_assets.service.books import Books


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


BusinessName = Annotated[str, typer.Argument(metavar="BUSINESS", help="Such as mill, wind, textile or honey.")]
OutputFormat = Annotated[Format, typer.Option("--format", help="How to print the answer.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def home() -> Path:
    return Home.from_environment().root


def books_of(business: str) -> "Books":
    from pipeline_assets.service.books import Books

    return Books(home(), business, log=mention, caller="command line")


def all_books(businesses: list[str] | None = None) -> "list[Books]":
    from pipeline_assets.service.books import Books

    return list(map(books_of, dict.fromkeys(businesses or Books.businesses(home()))))


def books_with(file: str, may_be_new: bool = False) -> "Books":
    """Those of the business that a path in materials/ belongs to."""
    from pipeline_assets.service.files import source_file_of

    business = source_file_of(Home.from_environment(), file).partition("/")[0]
    for books in all_books():
        if books.business == business and (may_be_new or books.home.database(business).exists()):
            return books
    raise UsageError(f"{file} was never loaded. Give its path as in source_file, such as mill/mill1/day1.csv.")


@contextmanager
def with_progress(books: "Books") -> Iterator[None]:
    with showing_progress() as books.progress:
        yield
