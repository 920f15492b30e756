"""The records behind a failed parity: those that a table lost, and those that it counts more than once."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.models.analysis.inputs import inputs_of
from pipeline_assets.models.audits import Imbalance
from pipeline_assets.sql import all_of, columns_in, quoted
from pipeline_assets.storage.check_results import MAX_EXAMPLES, CheckResult
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.partition_state import is_on_days
from pipeline_assets.trace.follow import Follower, Scratch, scratch_space
from pipeline_assets.trace.records import Record, SourceLines
from pipeline_assets.trace.tables import Tables, Traceable
from pipeline_assets.wording import counted

_MOST_NAMED = 5
_MOST_DAYS = 31


def with_records_at_fault(
    warehouse: Warehouse,
    context: BusinessContext,
    steps: Mapping[str, Traceable],
    result: CheckResult,
    imbalances: list[Imbalance],
) -> CheckResult:
    """The failed check, with the records in its first message and as its examples."""
    tables = Tables(warehouse, steps)
    sentences: dict[str, None] = {}
    examples: list[Row] = []
    for imbalance in imbalances:
        with scratch_space(warehouse) as scratch:
            for sentence, rows in _Comparison(context, tables, scratch, result.table, imbalance).faults():
                examples += [] if sentence in sentences else rows
                sentences[sentence] = None
    if not examples:
        return result
    messages = [" ".join([result.messages[0], *sentences]), *result.messages[1:]]
    return replace(result, messages=messages, examples=examples[:MAX_EXAMPLES])


class _Comparison:
    def __init__(self, context: BusinessContext, tables: Tables, scratch: Scratch, name: str, imbalance: Imbalance):
        self.context, self.tables, self.scratch, self.name, self.imbalance = context, tables, scratch, name, imbalance
        self.days = imbalance.days[:_MOST_DAYS] if imbalance.days else None

    def faults(self) -> Iterator[tuple[str, list[Row]]]:
        scan, pointer = self.tables.scan_of_rows(self.name, self._columns_summed())
        scope = is_on_days(quoted(self.tables.steps[self.name].table.day), self.days) if self.days else "true"
        follower = Follower(self.tables, self.scratch, stop_at=self.imbalance.parity.of)
        if pointer:
            follower.start(
                pointer, self.scratch.table(f"select 0 as _root, 1 as _times, _row from ({scan}) where {scope}")
            )
        if not follower.doubts:
            for source in self.imbalance.parity.of:
                yield from self._faults_in(source, follower)

    def _columns_summed(self) -> frozenset[str]:
        """A trace of these shows what our total is made of. A count of rows is made of whole rows."""
        read = {name[-1] for name in columns_in(self.imbalance.parity.ours)}
        return frozenset(column for column in self.tables.schema(self.name) if column.lower() in read)

    def _faults_in(self, source: str, follower: Follower) -> Iterator[tuple[str, list[Row]]]:
        scan, pointer = self.tables.scan_of_rows(source, self.tables.schema(source))
        if pointer is None or source not in _read_by(self.tables, self.name):
            return
        keys = [f"k{at}" for at in range(len(pointer.identity))]
        uses = [
            f"select {', '.join(keys)}, _times from {target}" for p, target in follower.reached if p.table == source
        ]
        uses.append(f"select {', '.join(f'_row.{key}' for key in keys)}, 0 as _times from ({scan}) where false")
        day = self.imbalance.day_of.get(source, "null")
        faulty = self.scratch.table(f"""
            select _row, day, coalesce(times, 0) as times
            from (
                select _row, any_value({day}) as day from ({scan})
                where {is_on_days(day, self.days) if self.days else "true"}
                group by _row having ({self.imbalance.parity.theirs}) <> 0
            )
            left join (select {", ".join(keys)}, sum(_times) as times from ({" union all ".join(uses)}) group by all)
                on {all_of(f"_row.{key} is not distinct from {key}" for key in keys)}
            where times is distinct from 1""")
        for problem, condition in (("lost", "times = 0"), ("doubled", "times > 1")):
            if total := self.scratch.warehouse.value(f"select count(*) from {faulty} where {condition}"):
                first = self.scratch.table(f"""
                    select *, row_number() over (order by day, _row) as _root, 1 as _times
                    from {faulty} where {condition} qualify _root <= {MAX_EXAMPLES}""")
                behind = Follower(self.tables, self.scratch)
                behind.start(pointer, first)
                yield self._worded(source, problem, total, first, behind)

    def _worded(self, source: str, problem: str, total: int, rows: str, behind: Follower) -> tuple[str, list[Row]]:
        sheets = SourceLines(self.context, behind).by_root(1)
        found: list[tuple[Row, Record]] = [
            ({"day": day} if self.days else {}, record)
            for root, day in self.scratch.warehouse.tuples(f"select _root, day from {rows} order by _root")
            for sheet in sheets.get(root, [])
            for record in sheet.records
        ]
        named = "; ".join(f"{r.source_file}:{r.source_line} ({r.text})" for _, r in found[:_MOST_NAMED])
        more = "; and more" if max(total, len(found)) > _MOST_NAMED else ""
        sentence = f"It {problem} {counted(total, 'row')} of {source}: {named}{more}."
        return sentence, [day | {"problem": problem} | vars(record) for day, record in found]


def _read_by(tables: Tables, name: str) -> set[str]:
    """The tables that a model's SQL reads, itself or through others. A parity may name one that it doesn't."""
    read = inputs_of(tables.steps[name].shown_sql()).tables & tables.steps.keys() if tables.is_model(name) else set()
    return {*read, *(further for source in read for further in _read_by(tables, source))}
