"""Resolving every name in a SELECT, by DuckDB's rules. What it doesn't know is `Unsupported`, and never guessed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import count
from typing import Any

from pipeline_assets.models.analysis.inputs import (
    CLOCK_KEYWORDS,
    SELF_CONTAINED,
    subquery_node,
    table_name,
    without_ctes,
)
from pipeline_assets.models.analysis.relations import (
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
    constant,
    get,
    giving_up_on_surprises,
    is_aggregate,
    is_window,
    own_parts,
    template,
    walk,
)
from pipeline_assets.models.analysis.scope import Column, Scope, columns_of, distinct_names, find
from pipeline_assets.sql import (
    Node,
    UnparsableSql,
    ask_parser,
    lambda_parameters,
    parse,
    rewritten,
    unparse_expression,
    without_method_call,
)

ColumnsOf = Callable[[str], Sequence[str]]
"""Gives the names of a table's columns."""
_MOST_SOURCES = 1_000
_SERIES = ("range", "generate_series", "unnest")


@giving_up_on_surprises()
def bind(sql: str, columns_of_table: ColumnsOf, columns: Sequence[str]) -> Query:
    """`columns` are those that DuckDB gives for the SELECT. They show whether it was understood."""
    try:
        tree = parse(sql)
    except UnparsableSql:  # It runs, so it is a PIVOT that finds its own columns.
        raise Unsupported("a PIVOT") from None
    query = _Binder(columns_of_table).query(without_ctes(tree), None)
    if len(query.columns) != len(columns):
        raise Unsupported("columns that its text does not show")
    return query


class _Binder:
    def __init__(self, columns_of_table: ColumnsOf) -> None:
        self._columns_of_table = columns_of_table
        self._numbers = count(1)

    def query(self, node: Node, outer: Scope | None) -> Query:
        if node["type"] == "SELECT_NODE":
            return self._select(node, outer)
        if node["type"] != "SET_OPERATION_NODE":
            raise Unsupported("a recursive CTE")
        branches = [self.query(child, outer) for child in node["children"]]
        if node["setop_type"] == "UNION_BY_NAME":
            names = list({name.lower(): name for branch in branches for name in branch.columns}.values())
            branches = [self._in_order(branch, names) for branch in branches]
            node = node | {"setop_type": "UNION"}
        if len({len(branch.columns) for branch in branches}) > 1:
            raise Unsupported("columns that its text does not show")
        return SetOperation(node | {"children": branches}, branches[0].columns, branches)

    def _in_order(self, query: Query, names: list[str]) -> Select:
        source = self._source(subquery_node(query, ""), query)
        outputs = [find(columns_of(source), name) or template("null") for name in names]
        items = [Named(*item) for item in zip(outputs, names, strict=True)]
        return Select(parse("select 1") | {"select_list": items, "from_table": source}, names, outputs)

    def _select(self, node: Node, outer: Scope | None) -> Select:
        from_table, scope = self._from(node["from_table"], outer)
        names, outputs = [], []
        for item in node["select_list"]:
            for name, output in self._items(item, scope):
                names.append(name)
                outputs.append(output)
                scope.aliases.setdefault(name.lower(), output)
        names = distinct_names(names)
        bound = node | {
            "from_table": from_table,
            "select_list": [Named(*item) for item in zip(outputs, names, strict=True)],
            "where_clause": self._expression(node["where_clause"], scope),
            "having": self._having(node, scope),
            "qualify": self._expression(node["qualify"], scope),
            "modifiers": [self._modifier(modifier, outputs, scope) for modifier in node["modifiers"]],
        }
        keys = [self._key(key, outputs, scope) for key in node["group_expressions"]]
        sets = node["group_sets"]
        if node["aggregate_handling"] == "FORCE_AGGREGATES":
            keys = [o for o in outputs if column_refs(o) and not any(is_aggregate(p) or is_window(p) for p in walk(o))]
            sets = [list(range(len(keys)))] if keys else []
        bound |= {"group_expressions": keys, "group_sets": sets, "aggregate_handling": "STANDARD_HANDLING"}
        is_total = bool(node["having"]) or any(map(is_aggregate, own_parts([outputs, bound["modifiers"]])))
        return Select(bound, names, outputs, [[keys[at] for at in of_set] for of_set in sets or [[]] * is_total])

    def _items(self, item: Node, scope: Scope) -> Iterator[Column]:
        stars = [p for p in walk(item, lambda p: get(p, "class") == "SUBQUERY") if get(p, "class") == "STAR"]
        if not stars:
            name = item["alias"] or item.get("column_names", [""])[-1] or unparse_expression(item)
            yield name, self._expression(item | {"alias": ""}, scope)
            return
        star = dict(next(star for star in stars if isinstance(star, dict)))
        is_unpacked = any(get(part, "type") == "OPERATOR_UNPACK" for part in walk(item))
        if len(stars) > 1 or is_unpacked or item["alias"] or not (star["columns"] or star == item):
            raise Unsupported("a star inside an expression")
        for name, value in list(scope.expand(star)):
            filled = rewritten(item, lambda part, value=value: value if part == star else None)  # type: ignore[misc]
            yield name, self._expression(filled, scope)

    def _key(self, key: Node, outputs: list[Expression], scope: Scope) -> Expression:
        bound: Expression = outputs[int(at) - 1] if (at := _position(key)) else self._expression(key, scope)
        # A bare number would be taken for a position.
        return template("coalesce($key)", key=bound) if get(bound, "class") == "CONSTANT" else bound

    def _having(self, node: Node, scope: Scope) -> Any:
        """Here an alias can win over a column, so such a name is left for DuckDB to settle."""
        aliases = frozenset(item["alias"].lower() for item in node["select_list"])
        return self._expression(node["having"], scope, aliases)

    def _modifier(self, modifier: Node, outputs: list[Expression], scope: Scope) -> Node:
        def target(node: Node) -> Expression:
            name = ".".join(node.get("column_names", ())).lower()
            return scope.aliases.get(name) or self._key(node, outputs, scope)

        def order(node: Node) -> Any:
            is_output = ".".join(node.get("column_names", ())).lower() in scope.aliases or _position(node)
            return node if is_output or node["class"] == "STAR" else self._expression(node, scope)

        match modifier["type"]:
            case "DISTINCT_MODIFIER":
                return modifier | {"distinct_on_targets": list(map(target, modifier["distinct_on_targets"]))}
            case "ORDER_MODIFIER":
                return modifier | {"orders": [o | {"expression": order(o["expression"])} for o in modifier["orders"]]}
        return dict(self._expression(modifier, scope))

    def _expression(self, tree: Any, scope: Scope, shadowed: frozenset[str] = frozenset()) -> Any:
        def replacement(node: Node) -> Any:
            if parameters := lambda_parameters(node):
                return node | {"expr": self._expression(node["expr"], scope, shadowed | parameters)}
            if (call := without_method_call(node)) is not node:
                return self._expression(call, scope, shadowed)
            match node.get("class"):
                case "COLUMN_REF":
                    return self._column(node, scope, shadowed)
                case "SUBQUERY":
                    query = self.query(node["subquery"]["node"], scope)
                    child = self._expression(node["child"], scope, shadowed)
                    return Subquery(node | {"subquery": node["subquery"] | {"node": query}, "child": child}, query)
                case "STAR" | "POSITIONAL_REFERENCE":
                    raise Unsupported("a star or a position inside an expression")
            return None

        return rewritten(tree, replacement)

    def _column(self, node: Node, scope: Scope, shadowed: frozenset[str]) -> Expression:
        first, *others = parts = node["column_names"]
        if first.lower() in shadowed and not (others and first.lower() in scope.tables):
            return node
        if found := scope.resolve(parts):
            if isinstance(found, ColumnRef) and node["alias"]:
                return replace(found, node=found.node | {"alias": node["alias"]})
            return found
        if first.lower() in CLOCK_KEYWORDS:
            return node
        raise Unsupported(f"{'.'.join(parts)}, which is not a plain column")

    def _from(self, node: Node, outer: Scope | None) -> tuple[Expression, Scope]:
        if node["type"] == "EMPTY":
            return node, Scope(outer)
        if node["type"] == "JOIN":
            return self._join(node, outer)
        name, source = node["alias"] or node.get("table_name", ""), self._table(node, outer)
        return source, Scope(outer, {name.lower(): source}, columns_of(source))

    def _table(self, node: Node, outer: Scope | None) -> Source:
        match node["type"]:
            case "BASE_TABLE":
                return self._source(node, Scan(name := table_name(node), list(self._columns_of_table(name))))
            case "SUBQUERY" if node["subquery"]["node"]["type"] == SELF_CONTAINED:
                sql = node["subquery"]["node"]["sql"]
                names = [name for name, *_ in ask_parser(f"describe {sql}")]
                return self._source(node | {"subquery": node["subquery"] | {"node": parse(sql)}}, Generated(names))
            case "SUBQUERY":
                query = self.query(node["subquery"]["node"], outer)
                return self._source(node | {"subquery": node["subquery"] | {"node": query}}, query)
            case "EXPRESSION_LIST":
                names = [f"col{number}" for number in range(len(node["values"][0]))]
                return self._source(self._expression(node, Scope(outer)), Generated(names))
            case "TABLE_FUNCTION" if (function := node["function"]["function_name"].lower()) in _SERIES:
                names = [function] + ["ordinality"] * (node["with_ordinality"] == "WITH_ORDINALITY")
                source = self._source(self._expression(node, Scope(outer)), Generated(names))
                if node["alias"] and not node["column_name_alias"]:
                    source.columns[0] = node["alias"]  # A lone alias names the column too.
                source.node["column_name_alias"] = source.columns
                return source
            case "TABLE_FUNCTION":
                raise Unsupported(f"the table function {node['function']['function_name']}")
        raise Unsupported("a PIVOT or an UNPIVOT" if node["type"] == "PIVOT" else "a SUMMARIZE or a DESCRIBE")

    def _source(self, node: Node, relation: Scan | Generated | Query) -> Source:
        if (number := next(self._numbers)) > _MOST_SOURCES:  # Each use of a CTE is a copy, and uses multiply.
            raise Unsupported("too many subqueries to follow")
        alias, renamed = f"_s{number}", node.get("column_name_alias", [])
        return Source(node | {"alias": alias}, alias, renamed + relation.columns[len(renamed) :], relation)

    def _join(self, node: Node, outer: Scope | None) -> tuple[Node, Scope]:
        if node["alias"] or node["ref_type"] not in ("REGULAR", "NATURAL", "CROSS", "POSITIONAL", "ASOF"):
            raise Unsupported("an unusual join")
        left, on_left = self._from(node["left"], outer)
        right, on_right = self._from(node["right"], on_left)  # Any subquery may be lateral.
        shared = [name.lower() for name in node["using_columns"]]
        if node["ref_type"] == "NATURAL":
            shared = [name.lower() for name, _ in on_left.columns if find(on_right.columns, name)]
            node = node | {"ref_type": "REGULAR"}
        scope = Scope(outer, on_left.tables | on_right.tables, on_left.columns + on_right.columns)
        condition = self._expression(node["condition"], scope)
        if shared:
            condition, scope.columns = _using(node, shared, on_left.columns, on_right.columns)
        joined: Node = node | {"left": left, "right": right, "condition": condition, "using_columns": []}
        return joined, on_left if node["join_type"] in ("SEMI", "ANTI") else scope


def _using(join: Node, shared: list[str], left: list[Column], right: list[Column]) -> tuple[Expression, list[Column]]:
    """The ON condition that USING stands for, and the join's columns."""
    comparisons, merged = [], {}
    for name in shared:
        ours, theirs = find(left, name), find(right, name)
        if not (ours and theirs):
            raise Unsupported(f"{name}, which is not a plain column")
        operator = ">=" if join["ref_type"] == "ASOF" and name == shared[-1] else "="
        comparisons.append(template(f"$a {operator} $b", a=ours, b=theirs))
        either = template("coalesce($a, $b)", a=ours, b=theirs)
        merged[name] = {"RIGHT": theirs, "FULL": either}.get(join["join_type"], ours)
    columns = [(name, merged.get(name.lower(), value)) for name, value in left]
    columns += [(name, value) for name, value in right if name.lower() not in shared]
    return reduce(lambda a, b: template("$a and $b", a=a, b=b), comparisons), columns


def _position(node: Node) -> str | None:
    return constant(node) if node.get("literal", {}).get("kind") == "INTEGER" else None
