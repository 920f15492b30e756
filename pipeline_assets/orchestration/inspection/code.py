"""The code that a step is built with, as its author would know it."""

import ast
from typing import Literal, NamedTuple

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.engine.steps.base import Step
from pipeline_assets.home import read_source


class Code(NamedTuple):
    language: Literal["sql", "python"]
    text: str


def code_of(step: Step) -> Code | None:
    """Its SQL. Else, for raw records, their feed's declaration, and for any other step its Python file."""
    if sql := step.shown_sql():
        return Code("sql", sql)
    if step.feed:
        return Code("python", _declaration(step.context, step.feed))
    return Code("python", read_source(step.file)) if step.file and step.file.exists() else None


def _declaration(context: BusinessContext, feed: Feed) -> str:
    """The call of `Feed` that names the folder. For a feed that is made some other way, the whole of business.py."""
    for file in sorted(context.folder.glob("*.py")):
        if feed.folder in (source := read_source(file)) and "Feed(" in source:
            for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
                named = [*call.args[:1], *(keyword.value for keyword in call.keywords if keyword.arg == "folder")]
                if ast.unparse(call.func).endswith("Feed") and repr(feed.folder) in map(ast.unparse, named):
                    return ast.get_source_segment(source, call) or source
    return read_source(context.folder / "business.py")
