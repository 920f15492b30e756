"""`pipeline query` and `pipeline metrics`."""

import sys
from datetime import datetime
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
    _answer(project().context(business), sql, output_format, output)


def metrics(
    business: BusinessName,
    names: Annotated[list[str] | None, typer.Argument(metavar="[METRIC]...", help="With none, lists them.")] = None,
    by: Annotated[list[str] | None, typer.Option(metavar="DIMENSION", help="Split by it.")] = None,
    where: Annotated[list[str] | None, typer.Option(metavar="DIMENSION=VALUE", help="Keep these values only.")] = None,
    first: Annotated[datetime | None, typer.Option("--from", formats=["%Y-%m-%d"], help="The first day.")] = None,
    last: Annotated[datetime | None, typer.Option("--to", formats=["%Y-%m-%d"], help="The last day.")] = None,
    output_format: OutputFormat = Format.TABLE,
    output: Output = None,
) -> None:
    """Compute metrics at any grain."""
    from pipeline_assets.cli.terminal import print_table, say
    from pipeline_assets.reporting.metrics import MetricQuery, metrics_sql, semantic_layer

    context = project().context(business)
    if not names:
        layer = semantic_layer(context)
        print_table(["metric", "meaning"], layer.metrics().items())
        say(
            f"\nDimensions: {', '.join(dict.fromkeys(d for name in layer.metrics() for d in layer.dimensions([name])))}"
        )
        return
    filters: dict[str, list[str]] = {}
    for dimension, equals, value in (condition.partition("=") for condition in where or []):
        if not equals:
            raise UsageError("--where takes DIMENSION=VALUE, such as farm_id=DK-01. Repeat it for more values.")
        filters.setdefault(dimension.strip(), []).append(value.strip().strip("'\""))
    days = (moment.date() if moment else None for moment in (first, last))
    question = MetricQuery(list(dict.fromkeys(names)), list(dict.fromkeys(by or [])), filters, *days)
    _answer(context, metrics_sql(context, question), output_format, output)


def _answer(context: "BusinessContext", sql: str, output_format: Format, output: Path | None) -> None:
    from pipeline_assets.cli.terminal import mention, print_table
    from pipeline_assets.reporting.exports import Answer, export, write_csv, write_json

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
