"""Commands that write a home's first files: `init`, `new` and `dictionary`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from pipeline_assets.cli.display.terminal import say, warn
from pipeline_assets.cli.options import home
from pipeline_assets.cli.profile import Encoding, HeaderRows, Sheets
from pipeline_assets.home import Home


def _columns(meaning: str, *names: str) -> Any:
    return typer.Option(*names, metavar="COLUMN", help=meaning)


def init(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", file_okay=False, help="If not the current home.")
    ] = None,
    sample: Annotated[bool, typer.Option("--sample", help="Add synthetic files for the four businesses.")] = False,
) -> None:
    """Make a home, with commented settings. Nothing that is there is overwritten."""
    from pipeline_assets.service.books import Books

    Books.init(root := Home.at(folder).root if folder else home(), sample)
    say(f"Made a home in {root}" + (", with synthetic samples" if sample else "") + ".")
    steps = [] if root == home() else [f"cd {folder}"]
    steps += [] if sample else ["put files in materials/<business>/<feed>/"]
    say(f"Next: {', then '.join([*steps, '`pipeline run` or `pipeline ui`'])}.")


def new(
    name: Annotated[
        str, typer.Argument(metavar="BUSINESS", help="Its name, such as bakery. If it exists, a feed is added.")
    ],
    first: Annotated[
        list[Path], typer.Option("--from", metavar="FILE...", exists=True, help="Its exports, or a folder of them.")
    ],
    more: Annotated[list[Path] | None, typer.Argument(metavar="--from FILE...", exists=True, hidden=True)] = None,
    feed: Annotated[str | None, typer.Option(metavar="NAME", help="The feed's name, if not the file's.")] = None,
    key: Annotated[list[str] | None, _columns("What tells a record from all others, in later files too.")] = None,
    kind: Annotated[
        Literal["exports", "periods", "snapshots", "additions"] | None, typer.Option(help="What each file is.")
    ] = None,
    day: Annotated[str | None, _columns("The date that totals go by.")] = None,
    sums: Annotated[list[str] | None, _columns("An amount that adds up. Others are then not summed.", "--sum")] = None,
    keep: Annotated[list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Count only such rows.")] = None,
    fill_down: Annotated[list[str] | None, _columns("Where an empty cell means the value above it.")] = None,
    date_order: Annotated[
        Literal["day-first", "month-first", "year-first"] | None, typer.Option(help="How to read 03/04/24.")
    ] = None,
    decimal: Annotated[Literal["point", "comma"] | None, typer.Option(help="The decimal mark.")] = None,
    negative: Annotated[Literal["DR", "CR"] | None, typer.Option(help="Which of the two is below zero.")] = None,
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="Where the business's days begin.")] = None,
    encoding: Encoding = None,
    header_rows: HeaderRows = None,
    sheets: Sheets = None,
) -> None:
    """Start a business of your own from its files, or add a feed to one. In a terminal it asks what it can't know."""
    from pipeline_assets.service.books import Books

    started = Books.new(
        home(), name, [*first, *(more or [])], _prompt if sys.stdin.isatty() and sys.stdout.isatty() else None,
        feed=feed, key=key, kind=kind, day=day, sums=sums, keep=keep, fill_down=fill_down, date_order=date_order,
        decimal=decimal, negative=negative, timezone=timezone, encoding=encoding, header_rows=header_rows,
        sheets=sheets,
    )  # fmt: skip
    for path in started.written:
        say(f"Wrote {path.relative_to(home())}")
    for line in started.totals:
        say(line)
    for remark in started.remarks:
        warn(remark)
    say(f"Read business.py over, then `pipeline run {name}` or `pipeline ui`.")


def _prompt(question: str, answers: Sequence[str]) -> str:
    from pipeline_assets.cli.display.prompts import choose

    return choose(question, answers, default=answers[0] if answers else "")


def dictionary() -> None:
    """Write schema.md and field-mapping.md in materials/, from the declarations."""
    from pipeline_assets.service.books import Books

    for path in Books.dictionary(home()):
        print(f"Wrote {path.relative_to(home())}")
