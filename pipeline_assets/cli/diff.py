"""`pipeline diff`, and the lines that it shares with a dry run."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline_assets.cli.display.terminal import say
from pipeline_assets.cli.options import BusinessName, books_of
from pipeline_assets.wording import counted, listed

if TYPE_CHECKING:
    from pipeline_assets.history.diff import Changes, RowChange, TableChanges

_MOST_VALUES = 8


def diff(
    business: BusinessName,
    examples: Annotated[int, typer.Option(min=1, help="The most rows to show of each kind of change.")] = 3,
) -> None:
    """Show what the last run changed, and why."""
    if not (changes := books_of(business).diff(examples)):
        say(f"{business} has no earlier run to compare with.")
        return
    say(f"{business}: what the last run changed", "bold")
    print_changes(changes)


def print_changes(changes: "Changes") -> None:
    for table in changes.tables:
        counts = ", ".join(f"{counted(count, 'row')} {kind}" for kind, count in table.counts.items())
        say()
        say(counts or "no row changed", label=f"{table.table.name}: ", label_style="bold")
        remarks: dict[str, list[Any]] = {
            "Restated": table.restated,
            "New columns": table.new_columns,
            "Columns gone": table.lost_columns,
            "Because of": table.causes,
        }
        for label, items in remarks.items():
            if items:
                say(listed(items), label=f"  {label}: ", label_style="yellow")
        for example in table.examples:
            _print_example(table, example)
    for name in changes.dropped_tables:
        say("dropped", label=f"\n{name}: ", label_style="bold")
    if changes.metrics:
        say("\nMetrics, over all days", "bold")
    for name, before, after in changes.metrics:
        say(f"  {name}: {_shown(before)} → {_shown(after)}")
    if not changes.tables and not changes.dropped_tables:
        say("No row changes.")


def _print_example(changes: "TableChanges", example: "RowChange") -> None:
    before, after, key = example.before, example.after, changes.table.key
    row = after or before or {}
    others = [name for name in row if name not in key and (name not in ("source_file", "source_line") or not key)]
    if before and after:
        sign, style = "~", "yellow"
        values = [
            f"{n} {_shown(before[n])} → {_shown(after[n])}" for n in others if _shown(before[n]) != _shown(after[n])
        ]
    else:
        sign, style = ("+", "green") if after else ("-", "red")
        values = [f"{name} {_shown(row[name])}" for name in others if row[name] is not None]
    subject = ", ".join(f"{name} {_shown(row[name])}" for name in key if name in row)
    values[_MOST_VALUES:] = [f"and {len(values) - _MOST_VALUES} more"] if len(values) > _MOST_VALUES else []
    say(": ".join(filter(None, [subject, ", ".join(values)])), label=f"  {sign} ", label_style=style)
    if example.causes:
        because = "because of" if example.is_certain else "possibly because of"
        say(f"      {because} {listed(example.causes, most=3)}", "dim")


def _shown(value: Any) -> str:
    from pipeline_assets.formatting import as_text

    text = "(empty)" if value is None else as_text(float(f"{value:.10g}") if isinstance(value, float) else value)
    return text if len(text) <= 60 else f"{text[:59]}…"
