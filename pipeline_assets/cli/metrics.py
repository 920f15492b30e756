"""`pipeline metrics`."""

import re
from datetime import datetime
from typing import Annotated

import typer

from pipeline_assets.cli.display.terminal import print_table, say
from pipeline_assets.cli.options import BusinessName, Format, OutputFormat, books_of
from pipeline_assets.cli.query import Output, print_answer
from pipeline_assets.errors import UsageError

By = Annotated[list[str] | None, typer.Option(metavar="DIMENSION", help="Split the metric by it.")]
FirstDay = Annotated[datetime | None, typer.Option("--from", formats=["%Y-%m-%d"], help="The metric's first day.")]
LastDay = Annotated[datetime | None, typer.Option("--to", formats=["%Y-%m-%d"], help="Its last day.")]


def metrics(
    business: BusinessName,
    names: Annotated[list[str] | None, typer.Argument(metavar="[METRIC]...", help="With none, lists them.")] = None,
    by: By = None,
    where: Annotated[list[str] | None, typer.Option(metavar="DIMENSION=VALUE", help="Keep these values only.")] = None,
    first: FirstDay = None,
    last: LastDay = None,
    output_format: OutputFormat = Format.TABLE,
    output: Output = None,
) -> None:
    """Compute metrics at any grain."""
    from pipeline_assets.metrics.queries import MetricQuery
    from pipeline_assets.sql import literal

    books = books_of(business)
    if names:
        sql = books.metrics_sql(MetricQuery.of(names, by or (), filters_in(where), first, last))
        print_answer(books, sql, output_format, output)
        return
    catalog = books.metric_catalog()
    if output or output_format is not Format.TABLE:
        names_sql, meanings_sql = literal(list(catalog.metrics)), literal(list(catalog.metrics.values()))
        listing = f"select unnest({names_sql}::varchar[]) as metric, unnest({meanings_sql}::varchar[]) as meaning"
        print_answer(books, listing, output_format, output)
        return
    print_table(["metric", "meaning"], catalog.metrics.items())
    say(f"\nDimensions: {', '.join(catalog.dimensions)}")


def filters_in(conditions: list[str] | None) -> dict[str, list[str]]:
    filters: dict[str, list[str]] = {}
    for dimension, value in (pair for condition in conditions or [] for pair in _equalities(condition)):
        filters.setdefault(dimension, []).append(value)
    return filters


def _equalities(condition: str) -> list[tuple[str, str]]:
    """Takes `grade=A`, and also SQL's `mill_id = 1 and grade = 'A'`, which must not pass for one long value."""
    from pipeline_assets.models.analysis.relations import conjuncts, constant, get
    from pipeline_assets.sql import UnparsableSql, nodes, parse_expression

    mistake = UsageError("--where takes DIMENSION=VALUE, such as farm_id=DK-01. Repeat it for more values.")
    try:
        tree = parse_expression(condition)
    except UnparsableSql:
        tree = {}
    if sum(node.get("class") in ("COMPARISON", "BETWEEN") for node in nodes(tree)) > 1:
        pairs = [
            (get(get(part, "left"), "column_names"), constant(get(part, "right")))
            if get(part, "type") == "COMPARE_EQUAL"
            else (None, None)
            for part in conjuncts(tree)
        ]
        if not all(names and value is not None for names, value in pairs):
            raise mistake
        return [(names[-1], str(value)) for names, value in pairs if names]
    dimension, equals, value = condition.partition("=")
    if not (equals and dimension.strip().isidentifier()):
        raise mistake
    return [(dimension.strip(), re.sub(r"""^(['"])(.*)\1$""", r"\2", value.strip()))]
