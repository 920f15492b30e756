"""The stylesheet and the Jinja macros that every page is made of, in the file and in the app."""

import re
from datetime import date
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from pipeline_assets.formatting import printable
from pipeline_assets.report.health.wording import SENTENCE_END
from pipeline_assets.report.numbers import split_heading
from pipeline_assets.report.view import Heading, Place
from pipeline_assets.wording import shell_argument

TEMPLATES = Path(__file__).parent / "templates"
STYLESHEET = TEMPLATES / "page.css"


class Links:
    """Where the components lead. These are the file's, and the app has a subclass. An empty address is no link."""

    for_analyst = True
    """Whether commands and the sections that need them are shown."""

    def to(self, link: str, first: date | None = None, last: date | None = None, part: int = 1) -> str:
        return f"#open-{link}"

    def source(self, place: Place) -> str:
        return ""


@cache
def environment(*folders: Path) -> Environment:
    """Templates in these folders can import `components.html`, with a context that has `links` and `business`."""
    made = Environment(
        loader=FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    made.filters["first_sentence"] = _first_sentence
    made.filters |= {
        "anchor": _anchor,
        "with_code": _with_code,
        "argument": shell_argument,
        "cells": lambda headings: _cell_attributes(*headings),
    }
    return made


def _printable(value: Any) -> Any:
    return printable(value) if type(value) is str and not value.isprintable() else value


def _anchor(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower())


def _with_code(text: str) -> Markup:
    """Sets a `command` in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(printable(text)))))


@lru_cache(maxsize=64)
def _cell_attributes(*headings: Heading) -> list[tuple[Markup, Markup]]:
    """For each column. On a phone a cell carries its heading: whole, or around a plain number in halves."""
    attributes = []
    for at, heading in enumerate(headings):
        marks = {"n": heading.is_number, "main": heading.is_main, "long": heading.is_long}
        classes = " ".join(name for name, applies in marks.items() if applies)
        whole = halves = Markup(' class="{}"').format(classes) if classes else Markup()
        if at and not heading.is_main:
            name, unit = split_heading(text := printable(heading.text))
            whole += Markup(' data-label="{}"').format(text)
            halves += Markup(' data-label="{}" data-unit="{}"').format(name, unit if unit == "%" else f" {unit}")
            halves = halves if unit and heading.is_number else whole
        attributes.append((whole, halves))
    return attributes


def _first_sentence(text: str) -> tuple[str, str]:
    first, *rest = SENTENCE_END.split(text, maxsplit=1)
    return first, "".join(rest)
