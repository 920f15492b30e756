"""`pipeline profile`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline_assets.cli.options import AsJson
from pipeline_assets.wording import counted

if TYPE_CHECKING:
    pass


def profile(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV, TSV, xlsx, JSON or JSON Lines.")],
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="Also profile each of its groups.")] = None,
    as_json: AsJson = False,
) -> None:
    """Describe any table file, and find its traps."""
    from pipeline_assets.reporting.exports import to_json
    from pipeline_assets.reporting.profile.table import examine_file, profile_of

    found = profile_of(examine_file(file), by)
    if as_json:
        print(to_json(found, indent=1))
    else:
        _print_profile(file.name, found)


def _print_profile(title: str, profile: dict[str, Any]) -> None:
    from pipeline_assets.cli.terminal import print_records, say
    from pipeline_assets.reporting.profile.display import column_rows

    say(f"{title}: {counted(profile['rows'], 'row')}", "bold")
    print_records(column_rows(profile))
    for finding in profile["findings"]:
        say(finding["message"], label="Finding: ", label_style="yellow")
    for name, group in profile.get("groups", {}).items():
        say()
        _print_profile(f"{profile['by']} = {name or '(empty)'}", group)
