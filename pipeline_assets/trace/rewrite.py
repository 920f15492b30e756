"""Rewriting a query so that its rows carry pointers to what some of its columns are computed from."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from pipeline_assets.models.analysis.inputs import subquery_node
from pipeline_assets.models.analysis.relations import (
    Bound,
    ColumnRef,
    Expression,
    Generated,
    Named,
    Query,
    Scan,
    Select,
    SetOperation,
    Source,
    Subquery,
    Unsupported,
    column_refs,
    conjuncts,
    function_name,
    get,
    is_aggregate,
    is_window,
    joins_in,
    template,
    walk,
)
from pipeline_assets.sql import Node, column_node, parse
from pipeline_assets.trace.aggregates import is_context, member_filter, member_weight
from pipeline_assets.trace.pointers import ROWS, Pointer, QueryPointer, Rewritten, Role, WindowPointer
from pipeline_assets.trace.windows import operands_of

ScanRewriter = Callable[[str, frozenset[str], str], Rewritten]
"""Takes a table, the columns that are wanted of it, and a name for its pointer."""
ROWS_AT = -1
_NO_FILTERS: Node = {"qualify": None, "modifiers": []}
_NO_GROUPS: Node = {"group_expressions": [], "group_sets": [], "having": None}


@dataclass
class _Rows:
    """The rows of a SELECT at some stage, before its select list."""

    node: Node
    id: Expression
    pointers: list[tuple[Pointer, Expression]] = field(default_factory=list)

    def select(self, items: Sequence[Any]) -> Rewritten:
        extra = [Named(self.id, "_row_id"), *(Named(value, pointer.name) for pointer, value in self.pointers)]
        return Rewritten(self.node | {"select_list": [*items, *extra]}, [pointer for pointer, _ in self.pointers])


class Rewriter:
    def __init__(self, scan: ScanRewriter) -> None:
        self._scan = scan
        self._names = (f"_p{number}" for number in count(1))

    def query(self, query: Query, wanted: Collection[int]) -> Rewritten:
        """`wanted` are positions of columns, and `ROWS_AT` if the rows themselves are."""
        if query.node.get("sample"):
            raise Unsupported("a sample")
        if isinstance(query, SetOperation):
            return self._set_operation(query, wanted)
        others = [m for m in query.node["modifiers"] if m.get("distinct_on_targets") != []]
        if len(others) < len(query.node["modifiers"]):  # DISTINCT groups by every column.
            return self._distinct(query, self._select(replace(query, node=query.node | {"modifiers": []}), wanted))
        return self._select(query, wanted)

    def _select(self, select: Select, wanted: Collection[int]) -> Rewritten:
        expressions = [select.outputs[position] for position in sorted(wanted) if position != ROWS_AT]
        rows = self._before_windows(select, expressions, ROWS_AT in wanted)
        for window in {id(part): part for part in _outside_windows(expressions) if is_window(part)}.values():
            rows.pointers.append(self._window(select, window, rows.id))
        return rows.select(select.node["select_list"])

    def _before_windows(self, select: Select, expressions: Sequence[Expression], wants_rows: bool) -> _Rows:
        return (self._groups if select.grouping_sets else self._joined)(select, expressions, wants_rows)

    def _joined(self, select: Select, expressions: Sequence[Expression], wants_rows: bool) -> _Rows:
        """The rows that pass WHERE. Each points to the rows that it was joined from."""
        wanted: dict[Source, set[int]] = defaultdict(set)
        for part in _outside_windows(expressions):
            for ref in column_refs(part) if isinstance(part, Bound) else ():
                wanted[ref.origin.source].add(ref.origin.position)
        rows, ids, swapped = _Rows(select.node, {}), [], {}
        sources = _visible(select.node["from_table"])
        if wants_rows and len(sources) == 1:
            wanted[sources[0]].add(ROWS_AT)
        for source in reversed(sources):
            for ref in column_refs(source) if wanted[source] else ():  # A lateral source computes from earlier ones.
                wanted[ref.origin.source].add(ref.origin.position)
            if isinstance(source.relation, Generated):
                _check_generated(source)
                ids += [column_node(source.alias, name) for name in source.columns]
                continue
            inner = self._source(source, source.relation, wanted[source])
            renamed = {"column_name_alias": source.columns}
            swapped[source] = replace(source, node=subquery_node(inner.node, source.alias) | renamed)
            ids.append(column_node(source.alias, "_row_id"))
            rows.pointers += [(pointer, column_node(source.alias, pointer.name)) for pointer in inner.pointers]
        rows.node = select.node | {"from_table": _with_sources(select.node["from_table"], swapped)}
        rows.id = _as_id(ids)
        rows.pointers += self._subqueries(select, expressions)
        return rows

    def _source(self, source: Source, relation: Scan | Query, wanted: set[int]) -> Rewritten:
        if source.node["sample"]:
            raise Unsupported("a sample")
        if isinstance(relation, Scan):
            names = frozenset(ROWS if at == ROWS_AT else relation.columns[at] for at in wanted)
            return self._scan(relation.table, names, next(self._names))
        return self.query(relation, wanted)

    def _groups(self, select: Select, expressions: Sequence[Expression], wants_rows: bool) -> _Rows:
        """The rows that pass HAVING. Each points to its group's members."""
        aggregates = [part for part in _outside_windows(expressions) if is_aggregate(part)]
        members = self._joined(select, expressions, wants_rows=True)
        counted, weight = member_filter(aggregates), member_weight(select, expressions)
        checksum = template("sum($weight) filter ($counted)", weight=weight, counted=counted or template("true"))
        where = [select.node["where_clause"], counted]
        members.node = members.node | _NO_GROUPS | _NO_FILTERS | {"where_clause": _all_of(where)}
        role = Role.CONTEXT if not wants_rows and is_context(select, expressions) else Role.ROW

        all_keys = select.node["group_expressions"]
        flags = [template("grouping($key)", key=key) for key in all_keys] if len(select.grouping_sets) > 1 else []
        rows = _Rows(select.node, _as_id([*all_keys, *flags]))
        for keys in select.grouping_sets:
            query = members.select([*(Named(key, "key") for key in keys), Named(weight, "_weight")])
            pointer, value = self._pointer(query, keys, role, checksum=checksum)
            if flags:
                of_set = [
                    template(f"$flag = {int(not any(key is other for other in keys))}", flag=flag)
                    for key, flag in zip(all_keys, flags, strict=True)
                ]
                value = template("case when $is_its_set then $value end", is_its_set=_all_of(of_set), value=value)
            rows.pointers.append((pointer, value))
        return rows

    def _window(self, select: Select, window: Any, row_id: Expression) -> tuple[Pointer, Expression]:
        operands, values, in_columns = operands_of(window)
        rows = self._before_windows(select, values, wants_rows=True)
        rows.node = rows.node | _NO_FILTERS
        query = rows.select([Named(operand, f"w{at}") for at, operand in enumerate(operands)])
        keys, outer = window["partitions"], column_refs(query.node)
        return WindowPointer(next(self._names), query, len(keys), outer, in_columns), _pack(keys, outer, id=row_id)

    def _subqueries(self, select: Select, expressions: Sequence[Expression]) -> Iterator[tuple[Pointer, Expression]]:
        for part in dict.fromkeys(part for part in _outside_windows(expressions) if isinstance(part, Subquery)):
            yield self._subquery(part, Role.OPERAND if part.node["subquery_type"] == "SCALAR" else Role.CONTEXT)
        joins = joins_in(select.node["from_table"])
        for join in (join for join in joins if join["join_type"] == "SEMI"):
            matches = parse("select 1") | {"from_table": join["right"], "where_clause": join["condition"]}
            yield self._pointer(self._select(Select(matches, ["1"], []), []), [], Role.OPERAND)
        conditions = [select.node["where_clause"], *(j["condition"] for j in joins if j["join_type"] == "INNER")]
        for part in _subqueries_in([select.node["having"], select.node["qualify"]]):
            yield self._pointer(self.query(part.query, range(ROWS_AT, len(part.query.columns))), [], Role.CONTEXT)
        for condition in (part for tree in conditions for part in conjuncts(tree)):
            for part in _subqueries_in(condition):
                # IN and EXISTS are joins. A value that rows are compared with only chooses among them.
                yield self._subquery(part, Role.CONTEXT if part.node["subquery_type"] == "SCALAR" else Role.OPERAND)

    def _subquery(self, subquery: Subquery, role: Role) -> tuple[Pointer, Expression]:
        kind, query = subquery.node["subquery_type"], subquery.query
        is_in = kind == "ANY" and subquery.node["comparison_type"] == "COMPARE_EQUAL"
        keys = [subquery.node["child"]] if is_in else []
        if keys and len(query.columns) > 1:
            keys = [argument["expression"] for argument in get(keys[0], "arguments")]  # (a, b) IN (...)
        return self._pointer(
            self.query(query, [ROWS_AT] if kind == "EXISTS" else range(ROWS_AT, len(query.columns))), keys, role
        )

    def _set_operation(self, union: SetOperation, wanted: Collection[int]) -> Rewritten:
        kind, keeps_all = union.node["setop_type"], union.node["setop_all"]
        if keeps_all and kind != "UNION":
            raise Unsupported(f"{kind} ALL")
        branches = [self.query(branch, wanted) for branch in union.branches[: 1 if kind == "EXCEPT" else None]]
        pointers = [pointer for branch in branches for pointer in branch.pointers]
        children = []
        for number, branch in enumerate(branches):
            row_id = _as_id([template(str(number)), column_node("_branch", "_row_id")])
            rows = _Rows(_select_from(branch.node, "_branch", union.columns), row_id)
            for pointer in pointers:
                own = column_node("_branch", pointer.name)
                rows.pointers.append((pointer, own if pointer in branch.pointers else template("null")))
            children.append(rows.select([column_node("_branch", name) for name in union.columns]).node)
        every_row = union.node | {"setop_type": "UNION", "setop_all": True, "children": children}
        if keeps_all:
            return Rewritten(every_row, pointers)
        members = every_row | {"modifiers": []} if len(children) > 1 else children[0]
        return self._distinct(union, Rewritten(members, pointers))

    def _distinct(self, query: Query, members: Rewritten) -> Rewritten:
        """Each of the query's rows points to all the members that equal it."""
        keys: list[Expression] = [column_node("_distinct", name) for name in query.columns]
        rows = _Rows(_select_from(query, "_distinct", query.columns), _as_id(keys))
        rows.pointers.append(self._pointer(members, keys, Role.ROW))
        return rows.select(keys)

    def _pointer(
        self, query: Rewritten, keys: Sequence[Expression], role: Role, **more: Expression
    ) -> tuple[QueryPointer, Expression]:
        outer = column_refs(query.node)
        return QueryPointer(next(self._names), query, len(keys), outer, role, "checksum" in more), _pack(
            keys, outer, **more
        )


def _outside_windows(tree: Any) -> Iterator[Expression]:
    return walk(list(tree), lambda part: is_window(part) or isinstance(part, ColumnRef | Subquery))


def _subqueries_in(condition: Any) -> Iterator[Subquery]:
    """Under NOT, a row is kept for what a subquery lacks, and no record is behind that."""
    stops = (part for part in walk(condition, lambda p: isinstance(p, Bound) or get(p, "type") == "OPERATOR_NOT"))
    return (part for part in stops if isinstance(part, Subquery))


def _check_generated(source: Source) -> None:
    """The ends of a series only choose its rows. The values of a list would be figures."""
    is_series = function_name(source.node.get("function", {})) in ("range", "generate_series")
    if not is_series and any(isinstance(part, Subquery) for part in walk(source)):
        raise Unsupported("a subquery inside VALUES or unnest")


def _visible(from_table: Any) -> list[Source]:
    if isinstance(from_table, Source):
        return [from_table]
    if from_table["type"] != "JOIN":
        return []
    is_test = from_table["join_type"] in ("SEMI", "ANTI")
    return _visible(from_table["left"]) + ([] if is_test else _visible(from_table["right"]))


def _with_sources(from_table: Any, swapped: dict[Source, Source]) -> Any:
    if isinstance(from_table, Source):
        return swapped.get(from_table, from_table)
    sides = {side: _with_sources(from_table[side], swapped) for side in ("left", "right") if side in from_table}
    return from_table | sides


def _select_from(query: Any, alias: str, columns: list[str]) -> Node:
    return parse("select 1") | {"from_table": subquery_node(query, alias) | {"column_name_alias": columns}}


def _pack(keys: Sequence[Expression], outer: Sequence[ColumnRef], **more: Expression) -> Expression:
    fields = {f"k{at}": key for at, key in enumerate(keys)} | {f"o{at}": ref for at, ref in enumerate(outer)} | more
    return template(f"struct_pack(_ := true{''.join(f', {name} := ${name}' for name in fields)})", **fields)


def _as_id(parts: Sequence[Expression]) -> Expression:
    named = {f"p{at}": part for at, part in enumerate(parts)}
    return template(f"row(0{''.join(f', ${name}' for name in named)})::varchar", **named)


def _all_of(conditions: Sequence[Expression | None]) -> Any:
    named = {f"c{at}": condition for at, condition in enumerate(conditions) if condition}
    return template(" and ".join(f"${name}" for name in named), **named) if named else None
