"""Which of a group's members its aggregates are made of."""

from collections.abc import Sequence

from pipeline_assets.models.analysis.relations import (
    ColumnRef,
    Expression,
    Select,
    Subquery,
    arguments,
    column_refs,
    constant,
    function_name,
    get,
    is_aggregate,
    is_window,
    own_parts,
    template,
    walk,
)

_LABELS = ("usual_spelling", "commonest")


def is_context(select: Select, wanted: Sequence[Expression]) -> bool:
    """Whether a summary gives the traced row none of its figures, but only a key or the usual one of some values."""
    parts = walk(list(wanted), lambda p: is_window(p) or isinstance(p, Subquery) or function_name(p) in _LABELS)
    return any(map(is_aggregate, own_parts(select.outputs))) and not any(map(is_aggregate, parts))


def member_filter(aggregates: Sequence[Expression]) -> Expression | None:
    """A condition that leaves out the members that none of the aggregates counts."""
    conditions = {f"c{at}": found for at, aggregate in enumerate(aggregates) if (found := _counted_when(aggregate))}
    if not aggregates or len(conditions) < len(aggregates):
        return None
    return template(" or ".join(f"${name}" for name in conditions), **conditions)


def member_weight(select: Select, wanted: Sequence[Expression]) -> Expression:
    """A number for each member, whose sum shows that a group was found again with the same members.

    A count will do, unless rows are picked in an order that may have ties. Then another run may pick others.
    """
    picks = any(
        is_window(part) or get(part, "distinct_on_targets") or str(get(part, "type")).startswith("LIMIT")
        for part in walk(select.node["from_table"])
    )
    refs = {f"c{at}": ref for at, ref in enumerate(column_refs(list(wanted))) if ref.origin.source in select.sources}
    return template(f"hash({', '.join(f'${name}' for name in refs)})", **refs) if picks and refs else template("1")


def _definition(value: Expression) -> Expression:
    """What works a value out, which for a subquery's column stands in that query."""
    while isinstance(value, ColumnRef) and isinstance(query := value.origin.source.relation, Select):
        value = query.outputs[value.origin.position]
    return value


def _counted_when(aggregate: Expression) -> Expression | None:
    name = function_name(aggregate)
    if condition := get(aggregate, "filter"):
        return template("$condition::boolean", condition=condition)
    if name in ("countif", "count_if"):
        return template("$condition::boolean", condition=arguments(aggregate)[0])
    if name not in ("sum", "count", "avg", "min", "max") or len(arguments(aggregate)) != 1:
        return None
    [value] = arguments(aggregate)
    definition = _definition(value)
    if name == "sum" and function_name(definition) in ("greatest", "least"):  # One side of an amount.
        return template("$value <> 0", value=value)
    if definition is not value and (get(definition, "class") == "CASE" or function_name(definition) == "if"):
        return template("$value is not null", value=value)
    if function_name(value) == "if":
        when, then, otherwise = arguments(value)
        value = template("case when $a then $b else $c end", a=when, b=then, c=otherwise)
    if get(value, "class") != "CASE":
        return None

    def counts(result: Expression) -> Expression:
        is_null = (get(result, "literal") or {}).get("kind") == "NULL_LITERAL"
        return template(str(not (is_null or (name == "sum" and constant(result) == "0"))))

    checks = [check | {"then_expr": counts(check["then_expr"])} for check in get(value, "case_checks")]
    return dict(template("case when true then true end"), case_checks=checks, else_expr=counts(get(value, "else_expr")))  # type: ignore[arg-type]
