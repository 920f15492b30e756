"""The owner's forms. Each records a decision, and goes on to the figures that follow from it."""

import re
from collections.abc import Awaitable, Callable

from starlette.responses import Response

from pipeline_assets.declarations.columns import Number
from pipeline_assets.errors import UsageError
from pipeline_assets.formatting import printable
from pipeline_assets.web import viewing, words
from pipeline_assets.web.visit import Visit

_VALUE = "value-"


def _form(
    act: Callable[[Visit], str], again: Callable[[Visit, str], Response] | None = None
) -> Callable[[Visit], Awaitable[Response]]:
    """`act` gives the page to go on to. If it refuses what was typed, `again` shows the form with that in it."""

    async def handle(visit: Visit) -> Response:
        try:
            then = await visit.call(act, visit)
        except UsageError as error:
            if not again:
                raise
            return await visit.call(again, visit, words.mistake(str(error)))
        return await visit.updated(then)

    return handle


def _its_file(visit: Visit) -> str:
    return visit.links.page("file", file=visit.text("file"), version=visit.number("version"))


def _answer(visit: Visit) -> str:
    always, version = bool(visit.text("always")), visit.number("version")
    visit.books.decide(visit.text("file"), visit.text("answer"), always=always, version=version)
    return visit.links.page()


def _expect(visit: Visit) -> str:
    totals = {n.removeprefix(_VALUE): with_a_point(visit.text(n)) for n in visit.given if n.startswith(_VALUE)}
    if not (totals := {name: total for name, total in totals.items() if total}):
        raise UsageError("Type at least one total.")
    visit.books.expect(visit.text("file"), visit.number("version"), **totals)
    return _its_file(visit)


def _forget(visit: Visit) -> str:
    visit.books.forget(visit.text("file"), visit.number("version"), undo=bool(visit.text("undo")))
    return _its_file(visit)


def _fix(visit: Visit) -> str:
    """Only the fields that were changed are fixed, so that the source can still change the others."""
    [line, *_], drop = visit.lines(), bool(visit.text("drop"))
    typed = (
        (cell, visit.text(_VALUE + cell.column.name)) for cell in line.cells if _VALUE + cell.column.name in visit.given
    )
    values = {
        cell.column.name: with_a_point(text) if isinstance(cell.column, Number) else text
        for cell, text in typed
        if not drop and (line.is_broken or text != _in_a_field(cell.value))
    }
    numbers = (values.get(cell.column.name, "") for cell in line.cells if isinstance(cell.column, Number))
    if grouped := next((text for text in numbers if re.fullmatch(r"-?[1-9]\d?\d?\.\d\d0", text)), ""):
        raise UsageError(f"{grouped} reads two ways. Type {grouped.replace('.', '')} or {float(grouped):g}.")
    if not (values or drop):
        raise UsageError("Nothing was changed. Type the right value over the wrong one.")
    at, why = line.place, visit.text("why")
    visit.books.fix(
        f"{at.file}:{at.line}", values, drop=drop, why=why, sheet=at.sheet, column=at.column, version=at.version
    )
    return visit.links.page("line", **vars(line.place))


def with_a_point(number: str) -> str:
    """A comma before the last one or two digits can only be a decimal mark. `1,200` reads two ways, so it stays."""
    return re.sub(r"^(-?\d+),(\d\d?)$", r"\1.\2", number)


def _in_a_field(value: str) -> str:
    """What a browser sends back of a value that nobody has touched."""
    return printable(value).replace("\n", "").replace("\r", "").strip()


def _alias(visit: Visit) -> str:
    name, other = visit.text("name"), visit.text("other")
    name, other = (other, name) if visit.text("choice") == "first" else (name, other)
    visit.books.alias(name, other, different=visit.text("choice") == "different")
    return visit.links.page("names")


def _take_back(visit: Visit) -> str:
    visit.books.take_back(visit.text("id"))
    return visit.links.page("history")


answer, forget, take_back = map(_form, (_answer, _forget, _take_back))
expect, fix, alias = _form(_expect, viewing.file), _form(_fix, viewing.line), _form(_alias, viewing.names)
