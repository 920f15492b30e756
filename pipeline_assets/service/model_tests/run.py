"""Running each test in a warehouse of its own, in memory, whose tables hold the given rows and no others."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from pathlib import Path

import duckdb

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.engine.error_messages import explained
from pipeline_assets.engine.graph import Graph, graph_of, upstream_of
from pipeline_assets.engine.steps.tables import TableStep
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.service.model_tests.cases import Case, read_cases
from pipeline_assets.service.model_tests.compare import difference
from pipeline_assets.sql import quoted
from pipeline_assets.storage.connection import Row, Warehouse
from pipeline_assets.storage.snapshots import empty_warehouse

Schema = Mapping[str, str]
_EXACT_TYPES = ("DECIMAL", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "UBIGINT", "UINTEGER")


@dataclass(frozen=True)
class CaseResult:
    table: str
    name: str
    columns: list[str] = field(default_factory=list)
    """Those that the test names."""
    missing: list[Row] = field(default_factory=list)
    unexpected: list[Row] = field(default_factory=list)
    error: str = ""
    """What DuckDB said, if the SELECT failed on these rows."""

    @property
    def passed(self) -> bool:
        return not (self.missing or self.unexpected or self.error)


def run_model_tests(context: BusinessContext, tables: Sequence[str] = ()) -> Iterator[CaseResult]:
    graph = graph_of(context)
    models = {name: step for name, step in graph.items() if isinstance(step, TableStep)}
    files = sorted(file for file in (context.folder / "tests").glob("*") if file.suffix in (".yml", ".yaml"))
    for file in (file for file in files if file.stem not in models):
        raise UsageError(f"{file} is not named after a declared table. {suggest(file.stem, models)}")
    for name in (name for name in tables if name not in (file.stem for file in files)):
        raise UsageError(f"There are no tests of {name}. {suggest(name, (file.stem for file in files))}")

    chosen = [file for name in models for file in files if file.stem == name and (name in tables or not tables)]
    schemas = _schemas(graph, [file.stem for file in chosen])
    for file in chosen:
        for case in read_cases(file):
            with empty_warehouse() as warehouse:
                yield _run(warehouse, models[file.stem], schemas, file, case)


def _schemas(graph: Graph, names: list[str]) -> dict[str, Schema]:
    """The columns of all that these tables read, as the declarations and the SQL give them."""
    inputs = upstream_of(graph, names)
    with empty_warehouse() as warehouse:
        for name in inputs:
            with explained(graph[name].file):
                graph[name].create_empty(warehouse)
        return {name: warehouse.schema(name) for name in inputs}


def _run(warehouse: Warehouse, step: TableStep, schemas: Mapping[str, Schema], file: Path, case: Case) -> CaseResult:
    place = f'In {file}, test "{case.name}"'
    for name in (name for name in case.given if name not in step.inputs):
        raise UsageError(f"{place}: {step.name} does not read {name}. {suggest(name, step.inputs)}")
    for name in step.inputs:
        _fill(warehouse, name, schemas[name], case.given.get(name) or [], f"{place}, given {name}")
    with explained(step.file):
        try:
            warehouse.execute(f"create table actual as from (\n{step.rows_sql(warehouse)}\n)")
        except (duckdb.DataError, duckdb.InvalidInputException) as error:
            return CaseResult(step.name, case.name, error=str(error))

    schema, actual = warehouse.schema("actual"), warehouse.rows("from actual")
    # As text, since a cast would round 2.4 to the 2 that a column of whole numbers holds.
    exact = {name for name, kind in schema.items() if _is_exact(kind)}
    _fill(warehouse, "expected", schema | dict.fromkeys(exact, "VARCHAR"), case.expect, f"{place}, expect")
    expected = [
        {name: _number(typed[name], place) if name in exact else typed[name] for name in written}
        for written, typed in zip(case.expect, warehouse.rows("from expected order by rowid"), strict=True)
    ]
    missing, unexpected = difference(expected, actual)
    columns = [name for name in schema if any(name in row for row in expected)] or list(schema)
    return CaseResult(
        step.name, case.name, columns, [expected[at] for at in missing], [actual[at] for at in unexpected]
    )


def _fill(warehouse: Warehouse, table: str, schema: Schema, rows: list[Row], place: str) -> None:
    for name in (name for row in rows for name in row if name not in schema):
        raise UsageError(f"{place}: there is no column {name}. {suggest(name, schema)}")
    warehouse.execute(f"create table {table} ({', '.join(f'{quoted(c)} {kind}' for c, kind in schema.items())})")
    # Single values go in as text, so that they are read as SQL reads a literal.
    nested = {name for row in rows for name, value in row.items() if isinstance(value, list | dict)}
    as_written = ", ".join(f"{quoted(c)} {kind if c in nested else 'VARCHAR'}" for c, kind in schema.items())
    warehouse.execute(f"create or replace table written ({as_written})")
    try:
        warehouse.insert("written", rows)
        warehouse.execute(f"insert into {table} from written")
    except duckdb.Error as error:
        raise UsageError(f"{place}: {str(error).splitlines()[0]}") from None


def _is_exact(kind: str) -> bool:
    return kind.startswith(_EXACT_TYPES) and not kind.endswith("]")


def _number(text: str | None, place: str) -> Decimal | None:
    try:
        return None if text is None else Decimal(text)
    except InvalidOperation:
        raise UsageError(f"{place}, expect: {text} is not a number.") from None
