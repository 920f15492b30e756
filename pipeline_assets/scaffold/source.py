"""Writing Python, and adding to a `business.py` that its owner may have edited."""

import ast
import json
import re
from collections.abc import Sequence
from typing import Any

from pipeline_assets.errors import UsageError

_API = "pipeline_assets.api"
_LINE = "\n"


def python(value: Any) -> str:
    """A literal, with the double quotes that the rest of the file has."""
    match value:
        case str():
            return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
        case list():
            return f"[{', '.join(map(python, value))}]"
        case dict():
            return "{" + ", ".join(f"{python(key)}: {python(item)}" for key, item in value.items()) + "}"
        case _:
            return repr(value)


def names_in(source: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


def with_additions(source: str, declarations: str, feeds: Sequence[str], tables: Sequence[str]) -> str:
    """The declarations go above `business = Business(...)`, and the feeds and tables into its lists."""
    for argument, items in (("feeds", feeds), ("tables", tables)):
        source = _with_items(source, argument, items)
    statement, _ = _business(source)
    lines = source.splitlines(keepends=True)
    lines.insert(statement.lineno - 1, declarations + "\n")
    return _with_imports("".join(lines))


def _business(source: str) -> tuple[ast.Assign, ast.Call]:
    for node in ast.parse(source).body:
        match node:
            case ast.Assign(targets=[ast.Name("business")], value=ast.Call(func=ast.Name("Business")) as call):
                return node, call
    raise UsageError("Its business.py has no line `business = Business(...)` to add a feed to. Choose another name.")


def _with_items(source: str, argument: str, items: Sequence[str]) -> str:
    _, call = _business(source)
    given = next((keyword.value for keyword in call.keywords if keyword.arg == argument), None)
    if given is None:
        end = max(_span(source, node)[1] for node in call.keywords)
        return _with_items(f"{source[:end]}, {argument}=[]{source[end:]}", argument, items)
    start, end = _span(source, given)
    if not isinstance(given, ast.List):
        return f"{source[:start]}[*({source[start:end]}), {', '.join(items)}]{source[end:]}"
    lines = "".join(f"        {item.replace(_LINE, _LINE + ' ' * 8)},\n" for item in items)
    if not given.elts:
        is_short = _LINE not in "".join(items)
        return source[:start] + (f"[{', '.join(items)}]" if is_short else f"[\n{lines}    ]") + source[end:]
    # After the last item there may be its brackets, a comma and comments.
    tail = re.compile(r"(?:[ )]*\))?").match(source, _span(source, given.elts[-1])[1])
    last_end = tail.end() if tail else end - 1
    before, after = source[:last_end], source[last_end : end - 1].rstrip().lstrip(" ").removeprefix(",")
    if _LINE not in source[start:end] + "".join(items):
        return f"{before}, {', '.join(items)}{source[end - 1 :]}"
    return f"{before},{after}\n{lines}    {source[end - 1 :]}"


def _with_imports(source: str) -> str:
    """Imports what the additions use of the API."""
    from pipeline_assets import api

    body = ast.parse(source).body
    imports = [node for node in body if isinstance(node, ast.ImportFrom) and node.module == _API]
    if not imports:
        raise UsageError(f"Its business.py imports nothing from {_API}, so no feed can be added. Choose another name.")
    imported = {ast.unparse(alias) for alias in imports[0].names}
    if "*" in imported:
        return source
    names = sorted(imported | (names_in(source) & set(api.__all__)))
    line = f"from {_API} import {', '.join(names)}"
    if len(line) > 120:
        line = f"from {_API} import (\n" + "".join(f"    {name},\n" for name in names) + ")"
    start, end = _span(source, imports[0])
    return source[:start] + line + source[end:]


def _span(source: str, node: ast.expr | ast.stmt | ast.keyword) -> tuple[int, int]:
    """In characters. The parser counts a line's bytes."""
    lines = source.encode().splitlines(keepends=True)

    def offset(line: int, column: int) -> int:
        return len((b"".join(lines[: line - 1]) + lines[line - 1][:column]).decode())

    return offset(node.lineno, node.col_offset), offset(node.end_lineno or 1, node.end_col_offset or 0)
