"""`pipeline trace`."""

from typing import TYPE_CHECKING, Annotated

import typer

from pipeline_assets.cli.options import BusinessName, opened, project
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.reporting.formatting import as_text
from pipeline_assets.wording import counted, listed

if TYPE_CHECKING:
    from pipeline_assets.reporting.trace import Origin, Traced


def trace(
    business: BusinessName,
    table: Annotated[str, typer.Argument(help="A staging table or a mart.")],
    where: Annotated[str, typer.Option(metavar="SQL", help="Which rows.")] = "true",
    sample: Annotated[int | None, typer.Option(min=1, help="So many rows at random, from different files.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most rows to show.")] = 10,
    records: Annotated[int, typer.Option(min=1, help="The most records to show behind a total.")] = 50,
) -> None:
    """Show the source file, line and text behind rows."""
    from pipeline_assets.cli.terminal import say
    from pipeline_assets.reporting.trace import Tracer
    from pipeline_assets.runner.graph import graph_of

    context = project().context(business)
    graph = {name: step for name, step in graph_of(context).items() if name not in ("report", "raw_files")}
    if table not in graph:
        raise UsageError(f"{business} has no table {table} to trace. {suggest(table, graph)}")
    tables, inputs = {n: step.table for n, step in graph.items()}, {n: step.inputs for n, step in graph.items()}
    with opened(context) as warehouse:
        if len(warehouse.connection.extract_statements(f"from {table} where (\n{where}\n)")) != 1:
            raise UsageError("--where takes one SQL condition.")
        tracer = Tracer(warehouse, context, tables, inputs)
        found = list(tracer.trace(table, where, sample or limit, bool(sample), records))
    for traced in found:
        _print_traced(traced)
    if not found:
        say("No row matches.")
    elif not sample and len(found) == limit:
        say(f"These are the first {limit} rows. Narrow them with --where, or raise --limit.", "dim")


def _print_traced(traced: "Traced") -> None:
    from pipeline_assets.cli.terminal import say

    if traced.origin:
        _print_origin(traced.origin, with_header=True)
    width = max(map(len, traced.values))
    for name, value in traced.values.items():
        if name not in ("source_file", "source_line"):
            say(as_text(value), label=f"  {name:<{width}}  ", label_style="cyan")
    for behind in traced.behind:
        if behind.count:
            matched = f" with the same {listed(behind.matched_on)}" if behind.matched_on else ""
            shown = (
                f"; the first {len(behind.origins)} (--records shows more)"
                if behind.count > len(behind.origins)
                else ""
            )
            say(f"Behind it: {counted(behind.count, 'record')} of {behind.table}{matched}{shown}", "bold")
        for origin, before in zip(behind.origins, [None, *behind.origins], strict=False):
            _print_origin(origin, with_header=before is None or before.header != origin.header)
    say()


def _print_origin(origin: "Origin", with_header: bool) -> None:
    from pipeline_assets.cli.terminal import say

    place = f"{origin.source_file}:{origin.source_line}{f' ({origin.place})' * bool(origin.place)}  "
    if with_header and origin.header:
        say(origin.header, "dim", label=" " * len(place))
    say(origin.text, label=place, label_style="green")
