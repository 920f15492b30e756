"""The only module that knows MetricFlow, whose Python API is not stable. It turns questions into SQL."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import yaml
from metricflow.engine.metricflow_engine import MetricFlowEngine, MetricFlowQueryRequest
from metricflow.protocols.sql_client import SqlEngine
from metricflow.sql.render.duckdb_renderer import DuckDbSqlPlanRenderer
from metricflow_semantic_interfaces.parsing.dir_to_model import parse_yaml_files_to_validation_ready_semantic_manifest
from metricflow_semantic_interfaces.parsing.objects import YamlConfigFile
from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup

from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.metrics.definitions import read_documents
from pipeline_assets.metrics.filters import grain_in, in_period, is_among_given, reference_to
from pipeline_assets.metrics.periods import CALENDAR, CALENDAR_DAY, METRIC_TIME, with_calendar, with_whole_periods
from pipeline_assets.metrics.queries import TIME_GRAINS, CompiledQuery, MetricCatalog, Series
from pipeline_assets.models.analysis.inputs import inputs_of
from pipeline_assets.sql import all_of, parse, quoted, unparse

_CALENDAR = f"""
project_configuration:
  time_spines:
    - node_relation: {{schema_name: main, alias: {CALENDAR}}}
      primary_column: {{name: {CALENDAR_DAY}, time_granularity: day}}
"""
_ZERO_WHEN_EMPTY = ("sum", "sum_boolean", "count", "count_distinct")
_METRICS_IN_A_QUERY = 20
"""MetricFlow's time to plan a query grows with the square of its metrics."""


class SemanticLayer:
    def __init__(self, file: Path) -> None:
        for package in ("metricflow", "metricflow_semantics", "metricflow_semantic_interfaces"):
            logging.getLogger(package).setLevel(logging.CRITICAL)
        self.file, documents = file, read_documents(file)
        client = SimpleNamespace(sql_engine_type=SqlEngine.DUCKDB, sql_plan_renderer=DuckDbSqlPlanRenderer())
        files = [YamlConfigFile(filepath=_title(d), contents=_as_yaml(d)) for d in documents]
        with self._explaining():
            files.append(YamlConfigFile(filepath="calendar", contents=_CALENDAR))
            self.manifest = parse_yaml_files_to_validation_ready_semantic_manifest(files).semantic_manifest
        self._metrics: dict[str, Any] = {metric.name: metric for metric in self.manifest.metrics}
        self._models: dict[str, Any] = {model.name: model for model in self.manifest.semantic_models}
        self._public = {n: m.description or "" for n, m in self._metrics.items() if not m.type_params.is_private}
        self._check_names()
        with self._explaining():
            self.engine = MetricFlowEngine(SemanticManifestLookup(self.manifest), cast(Any, client))

    def metrics(self) -> dict[str, str]:
        return self._public

    def catalog(self) -> MetricCatalog:
        for name in self.metrics():
            if any(part.filter for metric in self._parts([name]) for part in [metric, *_inputs(metric)]):
                self.compile([name], ["day"], [], is_dated=False)  # Only this resolves the names in a filter.
        # Sums over one model's one time have the same dimensions.
        kinds = {
            str([(m.name, t.name) for m, t in self._times([n])]) if self._summed(n) else n: n for n in self.metrics()
        }
        named = (name for metric in kinds.values() for name in self.dimensions([metric]) if "__" not in name)
        dimensions = [*sorted(set(named) - {*TIME_GRAINS}), *TIME_GRAINS]
        return MetricCatalog(self.metrics(), dimensions, [*self._probes()], [*self._joined_keys()])

    def series(self) -> Iterator[Series]:
        """Every metric, in as few queries as read no table needlessly."""
        alike: dict[tuple[object, ...], list[str]] = {}
        for name in self.metrics():
            times = sorted({(model.name, time.name) for model, time in self._times([name])})
            alike.setdefault((*times, name if self._spans_days([name]) else ""), []).append(name)
        for names in alike.values():
            times, grain = list(self._times(names)), self._own_grain(names)
            days = {(model.node_relation.alias, time.expr or time.name) for model, time in times}
            is_by_own_day = grain == "day" and len(dict(days)) == len(days) and not self._spans_days(names)
            if is_by_own_day and all(sums := list(map(self._summed, names))):
                yield Series(names, grain, list(dict(days)), dict(days), sums)
                continue
            for some in (names[at : at + _METRICS_IN_A_QUERY] for at in range(0, len(names), _METRICS_IN_A_QUERY)):
                with suppress(UsageError):  # It can't be given by period at all.
                    tables = inputs_of(self.compile(some, [grain], [], is_dated=False).sql).tables
                    yield Series(some, grain, sorted(tables), dict(days) if is_by_own_day else {})

    def _own_grain(self, metrics: Sequence[str]) -> str:
        """The finest that they all have."""
        own = {time.type_params.time_granularity.value for _, time in self._times(metrics)}
        return next((grain for grain in reversed(TIME_GRAINS) if grain in own), "day")

    def _summed(self, name: str) -> str:
        """What a metric adds up, if it does nothing else."""
        metric = self._metrics[name]
        given, summed = metric.type_params, metric.type_params.metric_aggregation_params
        if not summed or summed.agg.value != "sum" or summed.non_additive_dimension or metric.filter:
            return ""
        return "" if given.join_to_timespine or given.fill_nulls_with is not None else str(given.expr or name)

    def _spans_days(self, metrics: Sequence[str]) -> bool:
        return any(_reads_other_periods(part) or part.type.value == "conversion" for part in self._parts(metrics))

    def dimensions(self, metrics: Sequence[str]) -> dict[str, str]:
        """What the metrics can be split by, each with MetricFlow's name for it."""
        with self._explaining():
            found = self.engine.simple_dimensions_for_metrics(list(metrics))
        own_times = {dimension.name for _, dimension in self._times(metrics)}
        named: dict[str, str] = {}
        for dimension in sorted(found, key=lambda d: (len(d.entity_links), d.dunder_name)):
            name = dimension.name
            path = "__".join([*(link.element_name for link in dimension.entity_links), dimension.name])
            if name == "metric_time":
                continue
            if dimension.type.value != "time":
                named.setdefault(name, path)
                named[path] = path
                continue
            finest = cast(Any, dimension.type_params).time_granularity.value
            grains = TIME_GRAINS[TIME_GRAINS.index(finest) :] if finest in TIME_GRAINS else TIME_GRAINS
            stem = METRIC_TIME if own_times == {name} and name not in named else f"{path}__"
            for alias in (name, path):
                named.setdefault(alias, stem + grains[0])
                for grain in grains:
                    named.setdefault(f"{alias}__{grain}", stem + grain)
        return named | {grain: METRIC_TIME + grain for grain in TIME_GRAINS}

    def compile(
        self, metrics: Sequence[str], by: Sequence[str], filtered: Sequence[str], is_dated: bool
    ) -> CompiledQuery:
        for name in (name for name in metrics if name not in self.metrics()):
            raise UsageError(f"There is no metric {name}. {suggest(name, self.metrics())}")
        dimensions = self.dimensions(metrics)
        for name in (name for name in [*by, *filtered] if name not in dimensions):
            raise UsageError(f"There is no dimension {name}. {suggest(name, (d for d in dimensions if '__' not in d))}")
        across = next((name for name in metrics if any(map(_reads_other_periods, self._parts([name])))), None)
        for name in filtered:
            if (grain := grain_in(dimensions[name])) and (grain != "day" or across):
                raise UsageError(f"--where can't take {name}. Choose days with --from and --to.")
        before = [is_among_given(reference_to(dimensions[name]), f"$filter_{at}") for at, name in enumerate(filtered)]
        after, grain = [], "day"
        if across:  # It needs the days before the period, so the period is cut out of the finished answer.
            grain = self._grain_across(across, [dimensions[name] for name in by], is_dated)
            after = [in_period(f"{METRIC_TIME}{grain}")] * is_dated
        elif is_dated:
            grain = self._own_grain(metrics)
            before.append(in_period(reference_to(f"{METRIC_TIME}{grain}")))
        request = MetricFlowQueryRequest.create(
            metric_names=list(dict.fromkeys(metrics)),
            group_by_names=list(dict.fromkeys(dimensions[name] for name in by)),
            where_constraints=before,
        )
        with self._explaining():
            inner = self.engine.explain(request).sql_statement.without_descriptions.sql
        columns = [f"{dimensions[name]}{'::date' * bool(grain_in(dimensions[name]))} as {quoted(name)}" for name in by]
        if across and grain != "day":
            grains = [one for one in TIME_GRAINS if METRIC_TIME + one in map(dimensions.get, by)]
            inner = unparse(with_whole_periods(parse(inner), grains, self._averaged_over(metrics)))
        if CALENDAR in inputs_of(inner).tables:
            inner = unparse(with_calendar(parse(inner), self._calendar(metrics, grain)))
        where = f"\nwhere {all_of(after)}" if after else ""
        return CompiledQuery(f"select {', '.join([*columns, *map(quoted, metrics)])}\nfrom (\n{inner}\n){where}", grain)

    def _grain_across(self, metric: str, by: Sequence[str], is_dated: bool) -> str:
        """The finest grain asked for. Without one, MetricFlow would add up running totals, or not accumulate them."""
        grains = [grain for grain in TIME_GRAINS if METRIC_TIME + grain in by]
        is_all_time = all(_is_running_total(part) for part in self._parts([metric]) if _reads_other_periods(part))
        if not grains and (is_dated or any(map(grain_in, by)) or not is_all_time):
            raise UsageError(f"{metric} reads other periods, so it has a value for each. Add --by day, or --by month.")
        return grains[0] if grains else "day"

    def _averaged_over(self, metrics: Sequence[str]) -> str:
        """The grain at which `period_agg: average` counts an empty window as 0. A mean or a maximum has no such 0."""
        steps = set()
        for metric in self._parts(metrics):
            if (cumulative := metric.type_params.cumulative_type_params) and cumulative.period_agg.value == "average":
                summed = [part.type_params.metric_aggregation_params for part in self._parts([metric.name])]
                adds_up = all(one.agg.value in _ZERO_WHEN_EMPTY for one in summed if one)
                for _, time in self._times([metric.name]):
                    step = time.type_params.time_granularity.value
                    steps.add((step if step in TIME_GRAINS else "day") if adds_up else "")
        if len(steps) > 1:
            raise UsageError("These metrics average a period's days in different ways. Ask for each alone.")
        return steps.pop() if steps else ""

    def _calendar(self, metrics: Sequence[str], grain: str) -> str:
        """Every day of the periods that have data or were asked for. They are whole, so dates change no value."""
        days = [(d.expr or d.name, model.node_relation.relation_name) for model, d in self._times(metrics)]
        first, last = (
            ", ".join(f"(select {end}({day})::date from {table})" for day, table in dict.fromkeys(days))
            for end in ("min", "max")
        )
        start = f"date_trunc('{grain}', least($first, {first}))"
        after = f"date_trunc('{grain}', greatest($last, {last})) + interval 1 {grain}"
        return f"(select range::date as {CALENDAR_DAY} from range({start}, {after}, interval 1 day))"

    def _parts(self, metrics: Sequence[str], path: Sequence[str] = ()) -> Iterator[Any]:
        """These metrics, and all that they are computed from."""
        for name in metrics:
            if name in path:
                raise UsageError(f"In {self.file}: metric {name} is defined in terms of itself.")
            if name not in self._metrics:
                raise UsageError(
                    f"In {self.file}, {path[-1]}: there is no metric {name}. {suggest(name, self._metrics)}"
                )
            yield self._metrics[name]
            yield from self._parts([source.name for source in _inputs(self._metrics[name])], [*path, name])

    def _times(self, metrics: Sequence[str]) -> Iterator[tuple[Any, Any]]:
        """The semantic models that the metrics sum up, each with the dimension that dates its rows."""
        for metric in self._parts(metrics):
            if summed := metric.type_params.metric_aggregation_params:
                model = self._models[summed.semantic_model]
                name = summed.agg_time_dimension or (model.defaults and model.defaults.agg_time_dimension)
                times = {d.name: d for d in model.dimensions if d.type.value == "time"}
                if name not in times:
                    raise UsageError(
                        f"In {self.file}, {model.name}: set defaults.agg_time_dimension to one of its time "
                        f"dimensions. {suggest(name or '', times)}"
                    )
                yield model, times[name]

    def _check_names(self) -> None:
        measures = [measure.name for model in self.manifest.semantic_models for measure in model.measures]
        for kind, names in (("measure", measures), ("metric", [metric.name for metric in self.manifest.metrics])):
            for name in (name for name, count in Counter(names).items() if count > 1):
                raise UsageError(f"In {self.file}: {kind} {name} is defined twice.")
        list(self._times(list(self._metrics)))

    def _probes(self) -> Iterator[list[str]]:
        for model in self._models.values():
            table, parts = model.node_relation.alias, [*model.entities, *model.dimensions, *model.measures]
            yield [model.name, table, f"select {', '.join(p.expr or p.name for p in parts)} from {quoted(table)}"]
        for name, metric in self._metrics.items():
            if metric.type.value == "derived":
                row = ", ".join(f"null::double as {source.alias or source.name}" for source in _inputs(metric))
                yield [name, "", f"select {metric.type_params.expr} from (select {row})"]

    def _joined_keys(self) -> Iterator[list[str]]:
        uses = Counter(entity.name for model in self._models.values() for entity in model.entities)
        for model in (model for model in self._models.values() if not model.has_validity_dimensions):
            keys = (entity for entity in model.entities if entity.type.value in ("primary", "unique"))
            yield from ([model.name, model.node_relation.alias, k.expr or k.name] for k in keys if uses[k.name] > 1)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Without the stack traces that MetricFlow puts in its messages."""
        try:
            yield
        except Exception as error:  # MetricFlow's errors share no base class.
            text = re.sub(r'^ +File ".*\n(?: {4}.*\n?)*', "", str(error), flags=re.MULTILINE)
            text = re.sub(r"(?s)\s*(\w*=?Pydantic\w+\(|Failed validating|Issue Location:).*", "", text)
            text = re.sub(r"(?s)(Common issues are:|Suggestions:).*(?=Query Input:)", "", text)
            text = re.sub(r"(?s)^.*?Message:| on line #\d+", "", text)
            raise UsageError(f"In {self.file}: {' '.join(text.split())}") from None


def _as_yaml(document: dict[str, Any]) -> str:
    return yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False)


def _title(document: dict[str, Any]) -> str:
    [(kind, entry)] = document.items()
    return f"{kind} {entry.get('name', '')}"


def _inputs(metric: Any) -> list[Any]:
    given = metric.type_params
    cumulative, conversion = given.cumulative_type_params, given.conversion_type_params
    inputs = [given.numerator, given.denominator, *(given.metrics or []), cumulative and cumulative.metric]
    inputs += [conversion.base_metric, conversion.conversion_metric] if conversion else []
    return [source for source in inputs if source]


def _reads_other_periods(metric: Any) -> bool:
    return metric.type.value == "cumulative" or any(one.offset_window or one.offset_to_grain for one in _inputs(metric))


def _is_running_total(metric: Any) -> bool:
    cumulative = metric.type_params.cumulative_type_params
    return metric.type.value == "cumulative" and not (cumulative.window or cumulative.grain_to_date)
