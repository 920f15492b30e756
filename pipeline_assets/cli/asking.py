"""Commands that read, and change nothing."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline_assets.cli.options import AsJson, BusinessName, Format, OutputFormat, project
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.home import write_text

if TYPE_CHECKING:
    from pipeline_assets.declarations.pipeline import Pipeline
    from pipeline_assets.warehouse.database import Warehouse

Output = Annotated[Path | None, typer.Option("--output", "-o", help="Write a .csv, .xlsx, .parquet or .json file.")]
_MOST_TABLE_ROWS = 1_000


def status(business: Annotated[str | None, typer.Argument()] = None, as_json: AsJson = False) -> None:
    """Show files, row accounting, watermarks, open errors and failing checks."""
    from multiprocessing.pool import ThreadPool

    from pipeline_assets.answers.exports import to_json
    from pipeline_assets.answers.status import Status, status_of
    from pipeline_assets.cli.summaries import print_accounts, print_files, print_findings
    from pipeline_assets.cli.terminal import say

    def status_in(pipeline: "Pipeline") -> Status:
        with _asking(pipeline) as warehouse:
            return status_of(warehouse, pipeline)

    built = [one for one in project().pipelines([business] if business else None) if one.database.exists()]
    with ThreadPool(4) as pool:  # Unlike an executor's, its threads don't hold up a Ctrl-C while they wait for a lock.
        found = pool.map(status_in, built, chunksize=1)
    if as_json:
        print(to_json({one.business: asdict(one) for one in found}, indent=1))
        return
    for one in found:
        say(one.business + (f", last built {one.built_at:%Y-%m-%d %H:%M} UTC" if one.built_at else ""), "bold")
        print_accounts(one)
        print_files(one)
        print_findings(one, most=30, with_examples=True)
        say()
    if not found:
        say("Nothing is loaded yet. Put files in materials/ and run `pipeline run`.")


def query(
    business: BusinessName,
    sql: Annotated[str, typer.Argument(help="One SELECT.")],
    output_format: OutputFormat = Format.TABLE,
    output: Output = None,
) -> None:
    """Run read-only SQL."""
    _answer(project().pipeline(business), sql, output_format, output)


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
    from pipeline_assets.answers.metrics import Question, metrics_sql, semantic_layer
    from pipeline_assets.cli.terminal import print_table, say

    pipeline = project().pipeline(business)
    if not names:
        layer = semantic_layer(pipeline)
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
    question = Question(list(dict.fromkeys(names)), list(dict.fromkeys(by or [])), filters, *days)
    _answer(pipeline, metrics_sql(pipeline, question), output_format, output)


def trace(
    business: BusinessName,
    table: Annotated[str, typer.Argument(help="A staging table or a mart.")],
    where: Annotated[str, typer.Option(metavar="SQL", help="Which rows.")] = "true",
    sample: Annotated[int | None, typer.Option(min=1, help="So many rows at random, from different files.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most rows to show.")] = 10,
    records: Annotated[int, typer.Option(min=1, help="The most records to show behind a total.")] = 50,
) -> None:
    """Show the source file, line and text behind rows."""
    from pipeline_assets.answers.trace import Tracer
    from pipeline_assets.cli.summaries import print_traced
    from pipeline_assets.cli.terminal import say
    from pipeline_assets.runs.graph import graph_of

    pipeline = project().pipeline(business)
    graph = {name: step for name, step in graph_of(pipeline).items() if name not in ("report", "raw_files")}
    if table not in graph:
        raise UsageError(f"{business} has no table {table} to trace. {suggest(table, graph)}")
    tables, inputs = {n: step.table for n, step in graph.items()}, {n: step.inputs for n, step in graph.items()}
    with _asking(pipeline) as warehouse:
        if len(warehouse.connection.extract_statements(f"from {table} where (\n{where}\n)")) != 1:
            raise UsageError("--where takes one SQL condition.")
        tracer = Tracer(warehouse, pipeline, tables, inputs)
        found = list(tracer.trace(table, where, sample or limit, bool(sample), records))
    for traced in found:
        print_traced(traced)
    if not found:
        say("No row matches.")
    elif not sample and len(found) == limit:
        say(f"These are the first {limit} rows. Narrow them with --where, or raise --limit.", "dim")


def profile(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="CSV, TSV, xlsx, JSON or JSON Lines.")],
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="Also profile each of its groups.")] = None,
    as_json: AsJson = False,
) -> None:
    """Describe any table file, and find its traps."""
    from pipeline_assets.answers.exports import to_json
    from pipeline_assets.answers.profile.table import examine_file, profile_of
    from pipeline_assets.cli.summaries import print_profile

    found = profile_of(examine_file(file), by)
    if as_json:
        print(to_json(found, indent=1))
    else:
        print_profile(file.name, found)


def dictionary() -> None:
    """Write schema.md and field-mapping.md in materials/, from the declarations."""
    from pipeline_assets.runs.dictionary import dictionary_pages

    current = project()
    for name, text in dictionary_pages(current.pipelines()).items():
        write_text(current.home.materials / name, text)
        print(f"Wrote materials/{name}")


def _answer(pipeline: "Pipeline", sql: str, output_format: Format, output: Path | None) -> None:
    from pipeline_assets.answers.exports import Answer, export, write_csv, write_json
    from pipeline_assets.cli.terminal import mention, print_table

    if output and any(
        output.resolve().is_relative_to(ours) for ours in (pipeline.database.parent, pipeline.home.materials)
    ):
        raise UsageError("-o can't write into warehouse/ or materials/. Choose another folder.")
    with _asking(pipeline) as warehouse:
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


@contextmanager
def _asking(pipeline: "Pipeline") -> Iterator["Warehouse"]:
    import duckdb

    from pipeline_assets.cli.terminal import mention
    from pipeline_assets.warehouse.access import reading

    with reading(pipeline, mention) as warehouse:
        try:
            yield warehouse
        except duckdb.Error as error:
            raise UsageError(str(error)) from None
