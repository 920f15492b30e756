"""Printing. Users' text is never taken for markup, and can't command the terminal."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any

from pipeline_assets.formatting import as_text, printable
from pipeline_assets.progress import Progress, every_few_seconds

if TYPE_CHECKING:
    from rich.console import Console


@cache
def _console(for_errors: bool = False) -> "Console":
    from rich.console import Console  # `--help` doesn't need it.

    is_terminal = (sys.stderr if for_errors else sys.stdout).isatty()
    return Console(stderr=for_errors, highlight=False, markup=False, emoji=False, width=None if is_terminal else 10_000)


def say(text: str = "", style: str = "", label: str = "", label_style: str = "", for_errors: bool = False) -> None:
    from rich.text import Text

    _console(for_errors).print(Text.assemble((label, label_style), (printable(text), style)), soft_wrap=True)


def mention(text: str) -> None:
    """Beside the answer, where it doesn't end up in a pipe."""
    say(text, "dim", for_errors=True)


def complain(text: str, for_errors: bool = True) -> None:
    say(text, label="Error: ", label_style="bold red", for_errors=for_errors)


def warn(text: str) -> None:
    say(text, label="Warning: ", label_style="yellow")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]], group_digits: bool = False) -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, heading in enumerate(headings):
        is_figure = any(type(row[position]) in (int, float, Decimal) for row in rows)
        table.add_column(Text(printable(heading)), justify="right" if is_figure else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(f"{v:,}" if group_digits and type(v) is int else printable(as_text(v))) for v in row))
    _console().print(table)


def print_records(records: Sequence[Mapping[str, Any]]) -> None:
    if records:
        print_table(list(records[0]), [list(record.values()) for record in records], group_digits=True)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    console = _console(for_errors=True)
    if not console.is_terminal:
        yield every_few_seconds(mention)
        return
    from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Display

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    display = Display(*columns, console=console, transient=True, refresh_per_second=4)
    task = display.add_task("", total=None)

    def progress(work: str, done: int, total: int) -> None:
        """It shows from the first news on, so a question can be asked before that."""
        display.update(task, description=work, completed=done, total=total + 1e-6)  # At its total, its clock stops.
        display.start()

    try:
        yield progress
    finally:
        if display.live.is_started:
            display.stop()
