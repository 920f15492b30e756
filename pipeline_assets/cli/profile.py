"""`pipeline profile`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline_assets.cli.display.terminal import print_records, say
from pipeline_assets.cli.options import AsJson
from pipeline_assets.wording import counted


def _known_encoding(name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except LookupError:
        raise typer.BadParameter(f"{name} is not an encoding. Write it like cp1250.") from None
    return name


Encoding = Annotated[str | None, typer.Option(callback=_known_encoding, help="Such as cp1250, if it is not Unicode.")]
HeaderRows = Annotated[int | None, typer.Option(min=0, max=10, help="How many rows name the columns. 0 for none.")]
Sheets = Annotated[list[str] | None, typer.Option(metavar="PATTERN", help="The sheets to read, such as '2024-*'.")]


def profile(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="Any file that a feed can read.")],
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="Also profile each of its groups.")] = None,
    encoding: Encoding = None,
    header_rows: HeaderRows = None,
    sheets: Sheets = None,
    as_json: AsJson = False,
) -> None:
    """Describe any table file, and find its traps."""
    from pipeline_assets.service.books import Books
    from pipeline_assets.service.exports import to_json

    found = Books.profile(file, by, encoding, header_rows, sheets or ())
    if as_json:
        print(to_json(found, indent=1))
    else:
        _print_profile(file.name, found)


def _print_profile(title: str, profile: dict[str, Any]) -> None:
    from pipeline_assets.scaffold.profile.display import column_rows

    say(f"{title}: {counted(profile['rows'], 'row')}", "bold")
    print_records(column_rows(profile))
    for finding in profile["findings"]:
        say(finding["message"], label="Finding: ", label_style="yellow")
    for name, group in profile.get("groups", {}).items():
        say()
        _print_profile(f"{profile['by']} = {name or '(empty)'}", group)
