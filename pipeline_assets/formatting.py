"""Values as text, and users' text kept as text."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def as_text(value: Any) -> str:
    """Every digit that the value has, and no more."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case Decimal():
            digits = f"{value:f}"
            return digits.rstrip("0").rstrip(".") if "." in digits else digits
        case float():
            return repr(value).removesuffix(".0")
        case timedelta() if value < timedelta():
            return f"-{-value}".replace(",", "")  # With the comma, the minus would be the days' alone.
        case list() | dict():
            return json.dumps(value, default=as_text, ensure_ascii=False)
        case _:
            return str(value)


def printable(text: str) -> str:
    """Without the characters by which text could command a terminal."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_{}\[\]()<>#+!|~&$@:])", r"\\\1", " ".join(printable(text).split()))


def markdown_table(rows: Sequence[Mapping[str, Any]]) -> str:
    """Of users' values, which stay text."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = ([markdown_text(as_text(row.get(name))) for name in names] for row in rows)
    return markdown_grid([markdown_text(name) for name in names], cells) if names else ""


def markdown_grid(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of cells that are Markdown already."""
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(re.sub(r"(?<!\\)\|", r"\|", cell) for cell in line) + " |" for line in lines)


def as_figure(amount: Decimal) -> str:
    """As a bookkeeper writes it: with two decimals, or as many as it has."""
    return f"{amount:,.{max(2, len(as_text(amount).partition('.')[2]))}f}"
