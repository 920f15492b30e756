"""Metrics, each defined once in `metrics.yml`. MetricFlow is loaded only for a question not seen before."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline_assets import __version__
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.errors import UsageError
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import write_text
from pipeline_assets.sql import literal, quoted_list, with_sql

if TYPE_CHECKING:
    from pipeline_assets.reporting.semantic_layer import SemanticLayer


@dataclass(frozen=True)
class MetricQuery:
    metrics: Sequence[str]
    by: Sequence[str] = ()
    filters: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each dimension, the values to keep, whatever their case and spacing."""
    first: date | None = None
    last: date | None = None


def metrics_sql(context: BusinessContext, question: MetricQuery) -> str:
    shape = list(question.metrics), list(question.by), list(question.filters), bool(question.first or question.last)
    cached = context.home.cache / "metrics" / f"{fingerprint(__version__, _file(context).read_bytes(), shape)}.sql"
    if cached.exists():
        sql = cached.read_text(encoding="utf-8")
    else:
        sql = semantic_layer(context).sql(*shape)
        with suppress(OSError):  # A read-only home can still be asked.
            write_text(cached, sql)
    if question.first and question.last and question.first > question.last:
        raise UsageError(f"The first day, {question.first}, is after the last, {question.last}.")
    values = {"first": literal(question.first or date.min), "last": literal(question.last or date.max)}
    for position, kept in enumerate(question.filters.values()):
        values[f"filter_{position}"] = f"[name_key(given) for given in {literal(list(kept))}]"
    return with_sql(sql, values) + (f"\norder by {quoted_list(question.by)}" if question.by else "")


def semantic_layer(context: BusinessContext) -> "SemanticLayer":
    file = _file(context)
    return _layer(file, file.read_bytes())


@lru_cache(maxsize=8)
def _layer(file: Path, _content: bytes) -> "SemanticLayer":
    from pipeline_assets.reporting.semantic_layer import SemanticLayer

    return SemanticLayer(file)


def _file(context: BusinessContext) -> Path:
    if not (file := context.folder / "metrics.yml").exists():
        raise UsageError(f"{context.name} has no metrics. Define them in {file}.")
    return file
