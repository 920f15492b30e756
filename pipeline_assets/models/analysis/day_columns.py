"""Recognising the expressions that stay on one day, and those that list the days of a span."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pipeline_assets.models.analysis.relations import (
    ColumnRef,
    Expression,
    Origin,
    Scan,
    Select,
    Source,
    arguments,
    column_refs,
    conjuncts,
    constant,
    function_name,
    generates_rows,
    get,
    is_window,
    own_parts,
    template,
    text_of,
)

_OPERATORS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_GREATERTHANOREQUALTO": ">",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_LESSTHANOREQUALTO": "<",
}
_REVERSED = {"=": "=", "<": ">", ">": "<"}
_EVERY_DAY = (
    "$first + unnest(range($last - $first + 1))::integer",
    "unnest(generate_series($first, $last, interval 1 day))",
)


@dataclass(frozen=True)
class DayColumns:
    """How an input's rows belong to days."""

    day: str
    on_day: frozenset[str]
    """The day column, and any time that it is derived from."""
    until: str = ""
    """For a span, whose rows each bear on the days from `day` through this."""
    tell_the_end: frozenset[str] = frozenset()
    """The columns that change when a span's end moves."""
    is_whole_days: bool = False
    """The span is a closed one, between two dates."""


def day_origins(expression: Expression) -> frozenset[Origin]:
    """The column on whose day the value always lies. Several for a `coalesce`, and none if there is no such column."""
    expression = within_day(expression)
    if isinstance(expression, ColumnRef) and not expression.is_field:
        return frozenset([expression.origin])
    if get(expression, "type") == "OPERATOR_COALESCE" and all(
        parts := list(map(day_origins, get(expression, "children")))
    ):
        return frozenset().union(*parts)
    return frozenset()


def within_day(expression: Expression) -> Expression:
    """Without the casts and truncations that can't move a value to another day."""
    if get(expression, "class") == "CAST":
        if str(get(get(expression, "type_expr"), "type_name")).lower() in ("date", "timestamp", "datetime"):
            return within_day(get(expression, "child"))
    elif function_name(expression) in ("date_trunc", "datetrunc"):
        part, moment = arguments(expression)
        if str(constant(part)).lower() in ("day", "hour", "minute", "second"):
            return within_day(moment)
    return expression


def comparisons(condition: Expression | None) -> Iterator[tuple[Expression, str, Expression]]:
    """What must hold for a condition to be true, each way round. `<` and `>` include equality."""
    for part in conjuncts(condition):
        found = []
        if operator := _OPERATORS.get(get(part, "type")):
            found = [(get(part, "left"), operator, get(part, "right"))]
        elif get(part, "type") == "COMPARE_BETWEEN":
            found = [(get(part, "input"), ">", get(part, "lower")), (get(part, "input"), "<", get(part, "upper"))]
        for one, operator, other in found:
            yield one, operator, other
            yield other, _REVERSED[operator], one


def spanned_days(select: Select, pinned: set[int], inputs: Mapping[str, DayColumns]) -> dict[Source, list[Expression]]:
    """The span of which a plain SELECT gives a row for each day, in a pinned column; with that column."""
    source, parts = select.node["from_table"], list(own_parts(select.node))
    if not (isinstance(source, Source) and isinstance(source.relation, Scan)):
        return {}
    days = inputs.get(source.relation.table)
    is_plain = not (select.grouping_sets or select.node["modifiers"] or any(map(is_window, parts)))
    if not (days and days.is_whole_days and is_plain and sum(map(generates_rows, parts)) == 1):
        return {}
    for position in pinned:
        output = within_day(select.outputs[position])
        read = {
            source.relation.columns[ref.origin.position]: ref
            for ref in column_refs(output)
            if ref.origin.source is source
        }
        if read.keys() == {days.day, days.until}:
            forms = (template(form, first=read[days.day], last=read[days.until]) for form in _EVERY_DAY)
            if text_of(output).lower() in (text_of(form).lower() for form in forms):
                return {source: [output]}
    return {}
