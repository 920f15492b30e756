"""`pipeline trace`."""

from importlib import import_module
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline_assets.cli.display.terminal import say
from pipeline_assets.cli.metrics import By, FirstDay, LastDay, filters_in
from pipeline_assets.cli.options import AsJson, BusinessName, books_of
from pipeline_assets.formatting import as_text
from pipeline_assets.wording import counted, listed

if TYPE_CHECKING:
    from pipeline_assets.trace.records import SheetRecords
    from pipeline_assets.trace.tracer import Trace, TracedRow

_RECORDS_ON_SCREEN = 50
_MOST_UNSHOWN_FILES = 3


def trace(
    business: BusinessName,
    table: Annotated[str | None, typer.Argument(help="A staging table or a mart.")] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="CONDITION", help="Which rows, in SQL. For a metric, DIMENSION=VALUE.")
    ] = None,
    column: Annotated[list[str] | None, typer.Option(help="Trace this figure, and not the whole row.")] = None,
    metric: Annotated[list[str] | None, typer.Option(help="Trace a metric, and not a table.")] = None,
    by: By = None,
    first: FirstDay = None,
    last: LastDay = None,
    sample: Annotated[int | None, typer.Option(min=1, help="So many rows at random, from different files.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most rows to show.")] = 10,
    records: Annotated[
        int | None, typer.Option(min=1, help="The most records of each feed to show for a row: 50, or in JSON all.")
    ] = None,
    with_context: Annotated[bool, typer.Option("--all", help="Also records that only chose or labelled it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the source lines that rows or metrics are made of."""
    Thread(target=import_module, args=["polars"]).start()  # It reads the lines' text, and loads while DuckDB works.
    found = books_of(business).trace(
        table, where=filters_in(where) if metric and not table else where or (), columns=column or (),
        metrics=metric or (), by=by or (), first=first, last=last, sample=sample, limit=limit,
        records=records or (None if as_json else _RECORDS_ON_SCREEN), with_context=with_context,
    )  # fmt: skip
    if as_json:
        _print_json(found)
        return
    for row in found.rows:
        _print_row(row)
    if not found.rows:
        say("No row matches.")
    elif found.context_left_out:
        feeds = listed(found.context_left_out)
        say(f"Other records of {feeds} may have chosen or labelled rows. --all lists those too.", "dim")
    if not sample and len(found.rows) == limit:
        say("More rows may match. Narrow them with --where, or raise --limit.", "dim")


def _print_json(found: "Trace") -> None:
    from pipeline_assets.service.exports import to_json

    rows = [
        {
            "values": row.values,
            "exact": not row.doubts,
            "notes": row.doubts,
            "record_count": sum(sheet.count for sheet in row.sheets),
            "records": [
                vars(record)
                | {"source_version": sheet.source_version, "source_sheet": sheet.source_sheet or None}
                | {"origin": sheet.origin, "received_at": sheet.received_at}
                for sheet in row.sheets
                for record in sheet.records
            ],
        }
        for row in found.rows
    ]
    print(to_json(rows, indent=2))


def _print_row(row: "TracedRow") -> None:
    from pipeline_assets.formatting import printable

    width = max(map(len, row.values))
    for name, value in row.values.items():
        say(as_text(value), label=f"  {printable(name):<{width}}  ", label_style="cyan")
    for doubt in row.doubts:
        say(doubt, label="Not exact: ", label_style="yellow")
    count, shown = sum(sheet.count for sheet in row.sheets), sum(len(sheet.records) for sheet in row.sheets)
    files = counted(len({sheet.source_file for sheet in row.sheets}), "file")
    more = f"; {shown:,} are shown, and --records shows more" if shown < count else ""
    say(f"Behind it: {counted(count, 'record')} in {files}{more}" if count else "Behind it: no records", "bold")
    unshown = [sheet for sheet in row.sheets if not sheet.records]
    for sheet in row.sheets:
        if sheet.records or len(unshown) <= _MOST_UNSHOWN_FILES:
            _print_sheet(sheet)
    if len(unshown) > _MOST_UNSHOWN_FILES:
        files = counted(len({sheet.source_file for sheet in unshown}), "more file")
        say(f"{counted(sum(sheet.count for sheet in unshown), 'record')} in {files}", "dim")
    say()


def _print_sheet(sheet: "SheetRecords") -> None:
    from pipeline_assets.formatting import printable

    file, place = printable(sheet.source_file), printable(f" ({sheet.place})" if sheet.place else "")
    # Each line names its file in full, so that it can be clicked, copied or searched for alone.
    labels = [f"{file}:{record.source_line}{place}  " for record in sheet.records]
    say(f"{counted(sheet.count, 'record')} in {file}{place}", "dim")
    if sheet.origin:
        say(f"From {sheet.origin}, received {sheet.received_at:%Y-%m-%d %H:%M} UTC", "dim")
    if labels and sheet.header:
        say(sheet.header, "dim", label=" " * len(labels[0]))
    for label, record in zip(labels, sheet.records, strict=True):
        say(record.text, label=label, label_style="green")
        for fix in record.fixes:
            say(fix, label=f"{'Fix:':>{len(label) - 2}}  ", label_style="yellow")
