"""`pipeline test`."""

from typing import Annotated

import typer

from pipeline_assets.cli.display.terminal import print_table, say
from pipeline_assets.cli.options import BusinessName, books_of
from pipeline_assets.wording import counted


def test(
    business: BusinessName,
    tables: Annotated[list[str] | None, typer.Argument(metavar="[TABLE]...", help="With none, tests all.")] = None,
) -> None:
    """Test tables on given rows, without touching the warehouse."""
    books = books_of(business)
    passed = failed = 0
    for result in books.test(*tables or ()):
        passed, failed = passed + result.passed, failed + (not result.passed)
        label, style = ("pass  ", "green") if result.passed else ("FAIL  ", "bold red")
        say(f"{result.table}: {result.name}", label=label, label_style=style)
        if result.error:
            say(result.error)
        elif not result.passed:
            sides = [("expected", result.missing), ("got", result.unexpected)]
            rows = [
                [side, *(_cell(row, name) for name in result.columns)] for side, of_side in sides for row in of_side
            ]
            print_table(["", *result.columns], rows)
            say()
    if passed + failed:
        say(f"{counted(passed, 'test')} passed, {failed or 'none'} failed.", "bold")
    else:
        say(
            f"{business} has no tests. Write them in {books.context.folder / 'tests'}, in a <table>.yml for each table."
        )
    raise typer.Exit(1 if failed else 0)


def _cell(row: dict[str, object], name: str) -> object:
    return "" if name not in row else "null" if row[name] is None else row[name]
