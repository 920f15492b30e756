"""Proving which rows of each input one day of a model depends on.

This is predicate pushdown. The filter "the model's day is D" is pushed down through the query as far as it can go
without changing the result. A column that it reaches is *pinned*: only rows where it lies on D matter. If the filter
reaches an input's own day, a change to another day of that input can't change D.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pipeline_assets.models.analysis.day_columns import DayColumns, comparisons, day_origins, spanned_days
from pipeline_assets.models.analysis.relations import (
    Expression,
    Generated,
    Origin,
    Query,
    Scan,
    Select,
    SetOperation,
    Source,
    Subquery,
    column_refs,
    get,
    giving_up_on_surprises,
    is_window,
    joins_in,
    own_parts,
    sources_in,
)

_UNTIED = "does not tie that table's day to its own"


@dataclass
class DaySafety:
    read_whole: dict[str, str] = field(default_factory=dict)
    """The inputs with days of which one day may need any row. Each has the reason, which completes "the SQL ..."."""
    ends_matter: set[str] = field(default_factory=set)
    """The spans for which it matters to a day whether a row ends on that day or runs on."""
    has_own_days: bool = False
    """The model may have rows for a day that none of its inputs has."""


@giving_up_on_surprises()
def day_safety(query: Query, day: int, inputs: Mapping[str, DayColumns]) -> DaySafety:
    """`day` is the position of the model's day column, and `inputs` are those that have days."""
    pushdown = _Pushdown(inputs)
    are_days_known = pushdown.query(query, {day}, set(), _UNTIED)
    # A table that is also read whole counts as one with no days.
    pushdown.found.has_own_days = not are_days_known or not pushdown.giving_days.isdisjoint(pushdown.found.read_whole)
    return pushdown.found


class _Pushdown:
    """Each method returns whether the days in the pinned columns are all days of the inputs."""

    def __init__(self, inputs: Mapping[str, DayColumns]) -> None:
        self.inputs, self.found, self.giving_days = inputs, DaySafety(), set[str]()

    def query(self, query: Query, pinned: set[int], outer: set[Origin], why: str) -> bool:
        is_cut = any(modifier["type"].startswith("LIMIT") for modifier in query.node["modifiers"])
        if pinned and (is_cut or query.node.get("sample")):
            pinned, why = set(), "has a LIMIT or a sample"
        if isinstance(query, SetOperation):
            are_known = [self.query(branch, pinned, outer, why) for branch in query.branches]
            return all(are_known)
        return self._select(query, pinned, outer, why)

    def _select(self, select: Select, pinned: set[int], outer: set[Origin], why: str) -> bool:
        from_table = select.node["from_table"]
        days = [day_origins(select.outputs[position]) for position in sorted(pinned)]
        kept = [origins for origins in days if origins and _is_preserved(from_table, origins)]
        if days and not kept:
            why = "takes its day from the optional side of a join" if any(days) else "computes its day"
        for keys, obstacle in _partitionings(select):
            if kept and not (kept := [origins for origins in kept if origins in map(day_origins, keys)]):
                why = obstacle

        known, spans = self._implied(select, outer.union(*kept))
        series = spanned_days(select, pinned, self.inputs)
        has_known_days = {}
        for source in select.sources:
            if source in series and self._is_span_safe(select, source, series[source]):
                has_known_days[source] = True
            elif source in spans and self._is_span_safe(select, source, spans[source]):
                self.found.ends_matter.add(self._table(source))
            elif source in spans or source in series:
                self._read_whole(source, "reads when that table's rows end, or whether they are current")
            else:
                has_known_days[source] = self._source(source, known, why)
        self.giving_days.update(self._table(source) for source, gives in has_known_days.items() if gives)
        self._subqueries(select, known)
        if any(has_known_days.get(source) for source in series):
            return True
        return any(all(has_known_days.get(origin.source) for origin in origins) for origins in kept)

    def _source(self, source: Source, known: set[Origin], why: str) -> bool:
        pinned = {position for other, position in known if other is source}
        if source.node.get("sample"):
            pinned, why = set(), "has a LIMIT or a sample"
        match source.relation:
            case Generated():
                return False
            case Scan(table, columns):
                days = self.inputs.get(table)
                if days and not days.until and any(columns[position] in days.on_day for position in pinned):
                    return True
                self._read_whole(source, why)
                return False
            case query:
                return self.query(query, pinned, known, why)

    def _subqueries(self, select: Select, known: set[Origin]) -> None:
        for part in own_parts(select.node):
            if isinstance(part, Subquery):
                self.query(part.query, set(), known, "has a subquery over other days")

    def _implied(self, select: Select, pinned: set[Origin]) -> tuple[set[Origin], dict[Source, list[Expression]]]:
        """All that conditions then pin too, and the spans that must cover the day, with the conditions that say so."""
        known = set(pinned)
        conditions = [(c, free) for tree, free in _conditions(select) for c in comparisons(tree)]
        while True:
            more = {same for origin in known for same in self._on_same_day(origin)}
            for (one, operator, other), free in conditions:
                origins, targets = day_origins(one), day_origins(other)
                if operator == "=" and origins and origins <= known and len(targets) == 1:
                    more |= {target for target in targets if target.source in free}
            if more <= known:
                break
            known |= more

        bounds: dict[Source, dict[str, Expression]] = {}
        for (one, operator, other), free in conditions:
            origins, targets = day_origins(one), day_origins(other)
            if operator != "=" and origins and origins <= known and len(targets) == 1:
                [(source, position)] = targets
                days = self.inputs.get(self._table(source))
                end = days and days.until and (days.day if operator == ">" else days.until)
                if source in free and source.relation.columns[position] == end:
                    bounds.setdefault(source, {})[operator] = other
        return known, {source: [found["<"]] for source, found in bounds.items() if len(found) == 2}

    def _on_same_day(self, origin: Origin) -> set[Origin]:
        source, days = origin.source, self.inputs.get(self._table(origin.source))
        columns = source.relation.columns
        if not days or days.until or columns[origin.position] not in days.on_day:
            return set()
        return {Origin(source, position) for position, name in enumerate(columns) if name in days.on_day}

    def _is_span_safe(self, select: Select, source: Source, allowed: list[Expression]) -> bool:
        """Moving a row's end must change only the days that it gains or loses."""
        days, columns = self.inputs[self._table(source)], source.relation.columns
        others = set(column_refs(list(_expressions(select)))) - set(column_refs(allowed))
        uses = (columns[ref.origin.position] for ref in others if ref.origin.source is source)
        return not source.node.get("sample") and days.tell_the_end.isdisjoint(uses)

    def _read_whole(self, source: Source, why: str) -> None:
        if self._table(source) in self.inputs:
            self.found.read_whole.setdefault(self._table(source), why)

    @staticmethod
    def _table(source: Source) -> str:
        return source.relation.table if isinstance(source.relation, Scan) else ""


def _expressions(select: Select) -> Iterator[Any]:
    """All of a SELECT, taken apart so that its own sources count as outside."""
    yield [value for key, value in select.node.items() if key != "from_table"]
    yield [join["condition"] for join in joins_in(select.node["from_table"])]
    yield [source.node for source in select.sources]


def _partitionings(select: Select) -> Iterator[tuple[list[Expression], str]]:
    """Each set of keys within which rows affect each other. The day must be in every one."""
    for keys in select.grouping_sets:
        yield keys, "groups rows of several days"
    for part in own_parts(select.node):
        if is_window(part):
            yield get(part, "partitions"), "has a window over several days"
        elif targets := get(part, "distinct_on_targets"):
            yield targets, "has a DISTINCT ON over several days"


def _conditions(select: Select) -> Iterator[tuple[Expression | None, set[Source]]]:
    """Each condition, with the sources whose rows can be dropped beforehand if they fail it."""
    joins = joins_in(select.node["from_table"])
    if select.node["sample"] or any(map(_is_positional, joins)):
        return
    # Dropping a row on the right of an ASOF join would make another the nearest.
    nearest = [(join, set(sources_in(join["right"]))) for join in joins if join["ref_type"] == "ASOF"]
    yield select.node["where_clause"], set(select.sources).difference(*(right for _, right in nearest))
    for join in joins:
        sides = {"INNER": ["left", "right"], "RIGHT": ["left"], "FULL": []}.get(join["join_type"], ["right"])
        free = {source for side in sides for source in sources_in(join[side])}
        yield join["condition"], free.difference(*(right for other, right in nearest if other is not join))


def _is_positional(join: Any) -> bool:
    is_odd_asof = join["ref_type"] == "ASOF" and join["join_type"] in ("RIGHT", "FULL")
    return bool(is_odd_asof or join["ref_type"] == "POSITIONAL" or join["sample"])


def _is_preserved(from_table: Any, origins: frozenset[Origin]) -> bool:
    """Whether a filter on these columns, or on the first of them that is not null, can be applied before the joins."""
    if get(from_table, "type") != "JOIN":
        return len(origins) == 1 and all(origin.source is from_table for origin in origins)
    if _is_positional(from_table):
        return False
    left, right, kind = from_table["left"], from_table["right"], from_table["join_type"]
    if kind == "FULL":
        return any(
            operator == "="
            and day_origins(one) | day_origins(other) == origins
            and _is_preserved(left, day_origins(one))
            and _is_preserved(right, day_origins(other))
            for one, operator, other in comparisons(from_table["condition"])
        )
    keeps_right = kind == "RIGHT" or (kind == "INNER" and from_table["ref_type"] != "ASOF")
    return (kind != "RIGHT" and _is_preserved(left, origins)) or (keeps_right and _is_preserved(right, origins))
