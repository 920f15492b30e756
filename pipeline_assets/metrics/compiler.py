"""Metrics, each defined once in `metrics.yml`. MetricFlow is loaded only for a question not seen before."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict
from datetime import date, timedelta
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import duckdb

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.tables import Table
from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.metrics.queries import STARTS_A, CompiledQuery, MetricCatalog, MetricQuery, Series
from pipeline_assets.models.cache import cached, cached_for_all_homes
from pipeline_assets.sql import literal, quoted, quoted_list, with_sql
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.table_state import read_states

if TYPE_CHECKING:
    from pipeline_assets.metrics.semantic_layer import SemanticLayer

_ONE_AT_A_TIME = Lock()
"""MetricFlow numbers its subqueries from a counter that all threads share."""


def metrics_sql(context: BusinessContext, question: MetricQuery) -> str:
    first, last = question.first, question.last
    shape = list(question.metrics), list(question.by), list(question.filters), bool(first or last)
    compiled = CompiledQuery(**_cached(context, shape, lambda layer: asdict(layer.compile(*shape))))
    if first and last and first > last:
        raise UsageError(f"The first day, {first}, is after the last, {last}.")
    after = last + timedelta(1) if last and last < date.max else None
    if not all(STARTS_A[compiled.grain](day) for day in (first, after) if day):
        raise UsageError(
            f"These figures are given for whole {compiled.grain}s. "
            "Let --from and --to be the first and last day of one or, if they have days, ask --by day."
        )
    values = {"first": f"{literal(first)}::date", "last": f"{literal(last)}::date"}
    for position, kept in enumerate(question.filters.values()):
        values[f"filter_{position}"] = literal(list(kept))
    return with_sql(compiled.sql, values) + (f"\norder by {quoted_list(question.by)}" if question.by else "")


def series_sql(context: BusinessContext, series: Series, first: date | None, last: date | None) -> str:
    """MetricFlow takes minutes to plan a query of some hundred metrics, so plain sums are written out here."""
    if not series.sums:
        return metrics_sql(context, MetricQuery(series.metrics, [series.grain], {}, first, last))
    [(table, day)] = series.day_columns.items()
    sums = ", ".join(f"sum({sql}\n) as {quoted(name)}" for name, sql in zip(series.metrics, series.sums, strict=True))
    period = f"({day})::date between {literal(first or date.min)} and {literal(last or date.max)}"
    return f"select ({day})::date as _day, {sums} from {quoted(table)} where {period} group by 1"


def metric_catalog(context: BusinessContext) -> MetricCatalog:
    return MetricCatalog(**_cached(context, "catalog", lambda layer: asdict(layer.catalog())))


def metric_names(context: BusinessContext) -> list[str]:
    """Empty for a business with no `metrics.yml`."""
    return list(metric_catalog(context).metrics) if (context.folder / "metrics.yml").exists() else []


def metric_series(context: BusinessContext) -> list[Series]:
    if not (context.folder / "metrics.yml").exists():
        return []
    return [Series(**one) for one in _cached(context, "series", lambda layer: list(map(asdict, layer.series())))]


def mistakes_in_metrics(warehouse: Warehouse, context: BusinessContext, tables: Mapping[str, Table]) -> list[str]:
    """No table need read `metrics.yml`, so every run looks for its first mistake. `tables` are all those declared."""
    if (file := context.folder / "metrics.yml").exists():
        states = read_states(warehouse)
        key = file.read_bytes(), sorted(tables), sorted((state.name, state.definition) for state in states.values())
        try:
            cached(context, "metrics", key, lambda: _probe(warehouse, context, tables))
            for model, table, joined in metric_catalog(context).joined_keys:
                if table in states and list(tables[table].key) != [joined.strip('"')]:  # A table's own is checked.
                    _check_key(warehouse, file, model, table, joined)
        except UsageError as error:
            return [str(error)]
    return []


def _probe(warehouse: Warehouse, context: BusinessContext, tables: Collection[str]) -> None:
    file, built = _file(context), warehouse.relations()
    for owner, table, query in metric_catalog(context).probes:
        if table and table not in tables:
            raise UsageError(f"In {file}, {owner}: there is no table {table}. {suggest(table, tables)}")
        try:
            if not table or table in built:
                warehouse.schema(query)
        except duckdb.ProgrammingError as error:
            raise UsageError(f"In {file}, {owner}: {' '.join(str(error).split('LINE 1')[0].split())}") from None


def _check_key(warehouse: Warehouse, file: Path, model: str, table: str, key: str) -> None:
    """A join to a key that repeats would multiply the figures."""
    query = f"select ({key})::varchar from {quoted(table)} group by 1 having count({key}) > 1 order by 1 limit 1"
    if repeated := warehouse.value(query):
        raise UsageError(f"In {file}, {model}: {key} is joined to, but {table} has {repeated} more than once.")


def semantic_layer(context: BusinessContext) -> "SemanticLayer":
    file = _file(context)
    return _layer(file, file.read_bytes())


def _cached(context: BusinessContext, question: object, answer: Callable[["SemanticLayer"], Any]) -> Any:
    key = _file(context).read_bytes(), question

    def work_out() -> Any:
        names = "semantic_layer.py", "periods.py", "filters.py", "definitions.py"
        compilers = [Path(__file__).with_name(name).read_bytes() for name in names]
        with _ONE_AT_A_TIME:
            return cached_for_all_homes("metrics", (key, compilers), lambda: answer(semantic_layer(context)))

    return cached(context, "metrics", key, work_out)


@lru_cache(maxsize=8)
def _layer(file: Path, _content: bytes) -> "SemanticLayer":
    from pipeline_assets.metrics.semantic_layer import SemanticLayer

    return SemanticLayer(file)


def _file(context: BusinessContext) -> Path:
    if not (file := context.folder / "metrics.yml").exists():
        raise UsageError(f"{context.name} has no metrics. Define them in {file}.")
    return file
