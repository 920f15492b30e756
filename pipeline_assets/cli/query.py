"""`pipeline query`, and printing the answer to any SQL."""

import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline_assets.cli.options import BusinessName, Format, OutputFormat, opened, project
from pipeline_assets.errors import UsageError

if TYPE_CHECKING:
    from pipeline_assets.declarations.context import BusinessContext

Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write a .csv, .xlsx, .parquet or .json file.")]
_MOST_TABLE_ROWS = 1_000


def query(
    business: BusinessName,
    sql: Annotated[str, typer.Argument(help="One SELECT.")],
    output_format: OutputFormat = Format.TABLE,
    output: Output = None,
) -> None:
    """Run read-only SQL."""
    print_answer(project().context(business), sql, output_format, output)


def print_answer(context: "BusinessContext", sql: str, output_format: Format, output: Path | None) -> None:
    from pipeline_assets.cli.terminal import mention, print_table
    from pipeline_assets.service.exports import Answer, export, write_csv, write_json

    if output and any(
        output.resolve().is_relative_to(ours) for ours in (context.database.parent, context.home.materials)
    ):
        raise UsageError("-o can't write into warehouse/ or materials/. Choose another folder.")
    with opened(context) as warehouse:
        answer = Answer(warehouse, sql)
        if output:
            export(answer, output)
            mention(f"Wrote {output}")
        elif output_format is Format.TABLE:
            rows = list(islice(answer.rows(), _MOST_TABLE_ROWS + 1))
            print_table(answer.columns, rows[:_MOST_TABLE_ROWS])
            if len(rows) > _MOST_TABLE_ROWS:
                mention(f"These are the first {_MOST_TABLE_ROWS:,} rows. --format csv and -o give them all.")
        else:
            (write_csv if output_format is Format.CSV else write_json)(answer, sys.stdout)
