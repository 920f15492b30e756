"""`pipeline query`, `history` and `export`, and printing the answer to any SQL."""

import sys
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline_assets.cli.display.terminal import mention, print_table, say
from pipeline_assets.cli.options import BusinessName, Format, OutputFormat, books_of
from pipeline_assets.wording import counted

if TYPE_CHECKING:
    from pipeline_assets.service.books import Books

Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write a .csv, .xlsx, .parquet or .json file.")]
_MOST_TABLE_ROWS = 1_000


def query(
    business: BusinessName,
    sql: Annotated[str, typer.Argument(help="One SELECT.")],
    output_format: OutputFormat = Format.TABLE,
    output: Output = None,
) -> None:
    """Run read-only SQL."""
    print_answer(books_of(business), sql, output_format, output)


def history(
    business: BusinessName,
    since: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Only runs from this day on.")] = None,
    runs: Annotated[bool, typer.Option("--runs", help="List the runs, and not the figures.")] = False,
    output_format: OutputFormat = Format.TABLE,
    output: Output = None,
) -> None:
    """List every figure that moved after it was first published, and why."""
    books = books_of(business)
    print_answer(books, books.history_sql(since, runs=runs), output_format, output)


def export(
    business: BusinessName,
    file: Annotated[Path, typer.Argument(metavar="FILE.xlsx", dir_okay=False)],
    first: Annotated[datetime | None, typer.Option("--from", formats=["%Y-%m-%d"], help="The first day.")] = None,
    last: Annotated[datetime | None, typer.Option("--to", formats=["%Y-%m-%d"], help="The last day.")] = None,
) -> None:
    """Write the accountant's workbook: figures by month, their lines, each file's proof, rejected rows and fixes."""
    sheets = books_of(business).export(file, first, last)
    say(f"Wrote {file}")
    for name, rows in sheets.items():
        say(f"  {name}: {counted(rows, 'row')}")


def print_answer(books: "Books", sql: str, output_format: Format, output: Path | None) -> None:
    from pipeline_assets.service.exports import write_csv, write_json

    if output:
        books.save(sql, output)
        mention(f"Wrote {output}")
        return
    with books.stream(sql) as answer:
        if output_format is Format.TABLE:
            rows = list(islice(answer.rows(), _MOST_TABLE_ROWS + 1))
            print_table(answer.columns, rows[:_MOST_TABLE_ROWS])
            if len(rows) > _MOST_TABLE_ROWS:
                mention(f"These are the first {_MOST_TABLE_ROWS:,} rows. --format csv and -o give them all.")
        else:
            (write_csv if output_format is Format.CSV else write_json)(answer, sys.stdout)
