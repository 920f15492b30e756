"""`pipeline fix` and `pipeline alias`."""

from typing import Annotated

import typer

from pipeline_assets.cli.display.terminal import say
from pipeline_assets.cli.files import VersionNumber
from pipeline_assets.cli.options import BusinessName, Format, OutputFormat, books_of, books_with
from pipeline_assets.cli.query import Output, print_answer
from pipeline_assets.errors import UsageError

Author = Annotated[str | None, typer.Option("--by", help="Who decides, if not the system's user.")]
Undo = Annotated[bool, typer.Option("--undo", help="Take it back.")]


def fix(
    place: Annotated[str, typer.Argument(help="FILE:LINE, as in source_file. A business's name lists its fixes.")],
    values: Annotated[list[str] | None, typer.Argument(help="Such as amount=20.50, or date=2025-03-14.")] = None,
    drop: Annotated[bool, typer.Option("--drop", help="Leave the row out.")] = False,
    undo: Undo = False,
    why: Annotated[str, typer.Option(help="The reason, which trace shows.")] = "",
    by: Author = None,
    sheet: Annotated[str, typer.Option(help="The sheet, in a workbook.")] = "",
    column: Annotated[str, typer.Option(help="The header over the cell, in a row that is unpivoted.")] = "",
    version: VersionNumber = None,
    output_format: OutputFormat = Format.TABLE,
    output: Output = None,
) -> None:
    """Give a row other values, or drop it, and leave its file as it is."""
    if "/" not in place.replace("\\", "/") and not (values or drop or undo):
        print_answer(books := books_of(place), books.fixes_sql(), output_format, output)
        return
    if undo and (values or drop):
        raise UsageError("--undo takes no values, and no --drop.")
    for value in (value for value in values or () if "=" not in value):
        raise UsageError(f"Write {value} with its column, as in amount=20.")
    (books := books_with(place)).by = by
    if undo:
        undone = books.undo_fix(place, sheet=sheet, column=column, version=version)
        done = "Undid " + "; ".join(one.told for one in undone)
    else:
        given = dict(value.partition("=")[::2] for value in values or ())
        made = books.fix(place, given, drop=drop, why=why, sheet=sheet, column=column, version=version)
        done = f"Noted for the row with {', '.join(f'{name}={text}' for name, text in made.row.items())}"
    say(f"{done}. `pipeline run {books.business}` updates the tables.")


def alias(
    business: BusinessName,
    name: Annotated[str | None, typer.Argument(help="The spelling that should go.")] = None,
    other: Annotated[str | None, typer.Argument(help="The one that should stay.")] = None,
    different: Annotated[bool, typer.Option("--different", help="They are two. Don't suggest them again.")] = False,
    undo: Undo = False,
    by: Author = None,
    output_format: OutputFormat = Format.TABLE,
    output: Output = None,
) -> None:
    """Merge two spellings of a name. With no names, list the pairs that may be one."""
    (books := books_of(business)).by = by
    if not (name or undo or different):
        print_answer(books, books.similar_names_sql(), output_format, output)
    elif name and undo:
        books.undo_alias(name, other)
        say(f"Undone. `pipeline run {business}` updates the tables.")
    elif name and other:
        books.alias(name, other, different=different)
        say("Noted as two." if different else f"Noted. `pipeline run {business}` updates the tables.")
    else:
        raise UsageError("Give two names: the spelling that should go, and then the one that should stay.")
