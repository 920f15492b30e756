"""Asking in a terminal."""

import signal
from collections.abc import Sequence

import typer

from pipeline_assets.cli.display.terminal import say
from pipeline_assets.formatting import printable
from pipeline_assets.names import header_key
from pipeline_assets.wording import listed


def choose(question: str, answers: Sequence[str], default: str = "") -> str:
    """An answer may be given in any case, by its number or by its first letters. With no answers, any text will do."""
    # Polars takes Ctrl-C over, and would have the terminal go on waiting for a line.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    shown = f" [{' / '.join(answers)}]" * bool(answers)
    while True:
        given = typer.prompt(printable(question + shown), default=default, show_default=bool(default)).strip()
        if not (given and answers):
            return str(given)
        if answer := _meant(given, answers):
            return answer
        say(f"Answer {listed(answers, last='or')}.", "red")


def confirm(question: str) -> bool:
    return choose(question, ["yes", "no"], "no") == "yes"


def _meant(given: str, answers: Sequence[str]) -> str | None:
    key = header_key(given)
    numbered = [answer for number, answer in enumerate(answers, 1) if str(number) == key]
    exact = [answer for answer in answers if header_key(answer) == key]
    begun = [answer for answer in answers if key and header_key(answer).startswith(key)]
    return next((found[0] for found in (exact, numbered, begun) if len(found) == 1), None)
