"""The only module that knows MetricFlow, whose Python API is not stable. It turns questions into SQL."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from metricflow.engine.metricflow_engine import MetricFlowEngine, MetricFlowQueryRequest
from metricflow.protocols.sql_client import SqlEngine
from metricflow.sql.render.duckdb_renderer import DuckDbSqlPlanRenderer
from metricflow_semantic_interfaces.parsing.dir_to_model import parse_yaml_files_to_validation_ready_semantic_manifest
from metricflow_semantic_interfaces.parsing.objects import YamlConfigFile
from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup

from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.home import read_source
from pipeline_assets.sql import quoted

TIME_GRAINS = ("day", "week", "month", "quarter", "year")

# MetricFlow insists on a calendar table, and reads it only for cumulative metrics and offsets.
_CALENDAR = """
project_configuration:
  time_spines:
    - node_relation: {schema_name: main, alias: metric_calendar}
      primary_column: {name: day, time_granularity: day}
"""
_CALENDAR_SQL = "(select range::date as day from range(date '2000-01-01', current_date + 2, interval 1 day))"


class SemanticLayer:
    def __init__(self, file: Path) -> None:
        logging.getLogger("metricflow").setLevel(logging.CRITICAL)
        logging.getLogger("metricflow_semantics").setLevel(logging.CRITICAL)
        self.file = file
        texts = [(str(file), read_source(file)), ("calendar", _CALENDAR)]
        client = SimpleNamespace(sql_engine_type=SqlEngine.DUCKDB, sql_plan_renderer=DuckDbSqlPlanRenderer())
        try:
            files = [YamlConfigFile(filepath=name, contents=text) for name, text in texts]
            self.manifest = parse_yaml_files_to_validation_ready_semantic_manifest(files).semantic_manifest
            self.engine = MetricFlowEngine(SemanticManifestLookup(self.manifest), cast(Any, client))
        except Exception as error:  # MetricFlow's errors share no base class.
            raise _mistake(file, error) from None

    def metrics(self) -> dict[str, str]:
        return {metric.name: metric.description or "" for metric in self.manifest.metrics}

    def dimensions(self, metrics: Sequence[str]) -> dict[str, str]:
        """What the metrics can be split by, each with MetricFlow's name for it."""
        found = sorted(self.engine.simple_dimensions_for_metrics(list(metrics)), key=lambda d: len(d.dunder_name))
        named: dict[str, str] = {}
        for dimension in (dimension for dimension in found if dimension.name != "metric_time"):
            named.setdefault(
                dimension.name, dimension.dunder_name if dimension.type.value != "time" else "metric_time__day"
            )
        return named | {grain: f"metric_time__{grain}" for grain in TIME_GRAINS}

    def sql(self, metrics: Sequence[str], by: Sequence[str], filtered: Sequence[str], is_dated: bool) -> str:
        """Takes a list `$filter_<position>` for each filtered dimension, and `$first` and `$last` if dated."""
        for name in metrics:
            if name not in self.metrics():
                raise UsageError(f"There is no metric {name}. {suggest(name, self.metrics())}")
        dimensions = self.dimensions(metrics)
        for name in [*by, *filtered]:
            if name not in dimensions:
                raise UsageError(f"There is no dimension {name}. {suggest(name, dimensions)}")
        if dated := [name for name in filtered if dimensions[name].startswith("metric_time")]:
            raise UsageError(f"--where can't take {dated[0]}. Choose days with --from and --to.")
        conditions = [
            f"list_contains($filter_{position}, name_key({_reference(dimensions[name])}::varchar))"
            for position, name in enumerate(filtered)
        ]
        conditions += [f"{_reference('metric_time__day')} between $first and $last"] if is_dated else []
        request = MetricFlowQueryRequest.create(
            metric_names=list(dict.fromkeys(metrics)),
            group_by_names=list(dict.fromkeys(dimensions[name] for name in by)),
            where_constraints=conditions,
        )
        try:
            inner = self.engine.explain(request).sql_statement.without_descriptions.sql
        except Exception as error:
            raise _mistake(self.file, error) from None
        columns = [f"{dimensions[n]}{'::date' * dimensions[n].startswith('metric_time')} as {quoted(n)}" for n in by]
        columns += map(quoted, metrics)
        return f"select {', '.join(columns)}\nfrom (\n{inner.replace('main.metric_calendar', _CALENDAR_SQL)}\n)"


def _mistake(file: Path, error: Exception) -> UsageError:
    """Without the stack traces that MetricFlow puts in its messages."""
    text = re.sub(r'^ +File ".*\n(?: {4}.*\n?)*', "", str(error), flags=re.MULTILINE)
    text = re.sub(r"(?s)\s*\w*=?Pydantic\w+\(.*", " (does each metric name a measure that exists?)", text)
    return UsageError(f"In {file}: {text.strip()}")


def _reference(dimension: str) -> str:
    if dimension.startswith("metric_time__"):
        return f"{{{{ TimeDimension('metric_time', '{dimension.removeprefix('metric_time__')}') }}}}::date"
    return f"{{{{ Dimension('{dimension}') }}}}"
