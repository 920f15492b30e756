"""What a business adds up, going by its metrics or else by its feeds' declarations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pipeline_assets.declarations.columns import Choice, Column, Number, Text
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.metrics.definitions import Entry, read_documents
from pipeline_assets.report.numbers import MONEY_WORDS, in_words
from pipeline_assets.sql import literal, quoted, words_in
from pipeline_assets.storage.connection import Warehouse

_QUANTITY = re.compile(r"(^|_)(quantity|qty|count|units)(_|$)")
_PRICE = re.compile(r"(^|_)(price|cost)(_[a-z]{3})?$")
PART = re.compile(r"(?i)\b(tax|vat|fees?|discount|shipping|tips?|refund\w*)\b")
_OF_ONE_CURRENCY = re.compile(r"currency.*= '([A-Z]{3})' then")
_QUALIFIERS = {"non_additive_dimension", "agg_time_dimension"}
NUMERIC = re.compile(r"DECIMAL|DOUBLE|FLOAT|\w*INT(EGER)?$")


@dataclass(frozen=True)
class Total:
    label: str
    unit: str
    sql: str

    @property
    def heading(self) -> str:
        return f"{self.label}, {self.unit}" if self.unit else self.label

    @property
    def is_split(self) -> bool:
        """A total of one currency or side has no value in the records of another."""
        return self.sql.lower().startswith(("case", "if("))


@dataclass(frozen=True)
class Subject:
    """A table of records, with its totals, the main one first, and the categories to split them by."""

    title: str
    source: str
    day: str
    totals: list[Total]
    categories: dict[str, str]


def subjects_of(warehouse: Warehouse, context: BusinessContext) -> list[Subject]:
    """Metrics come first, since they say which records count. Feeds stand in where there are none."""
    subjects = list(_from_metrics(warehouse, context))
    if not subjects:
        subjects = [_from_feed(warehouse, feed) for feed in context.business.feeds]
    return sorted(subjects, key=lambda subject: (not subject.totals, not subject.day))


def summed_metrics(context: BusinessContext) -> set[str]:
    return {metric["name"] for _, sums in _models(context) for metric, _ in sums}


def feed_totals(warehouse: Warehouse, feed: Feed, source: str) -> list[Total]:
    """A feed's money and weights, with a total for each currency that `source` has."""
    names = [column.name for column in feed.stored]
    # Power is a rate, and so is a price beside a quantity.
    summed = [c for c in feed.totals if not c.unit.endswith("W") and not _is_unit_price(c.name, names)]
    currency = next((quoted(name) for name in names if re.search(r"(^|_)currency(_code)?$", name)), None)
    found = warehouse.column(f"select distinct {currency} from {source} order by 1") if currency and summed else []
    totals = []
    for column in summed:
        label, name = _label(column.name, column.unit), quoted(column.name)
        if not found or _QUANTITY.search(column.name):
            totals.append(Total(label, column.unit, name))
        elif len(found) == 1:
            totals.append(Total(label, column.unit or found[0] or "", name))
        else:
            sql = f"case when {currency} is not distinct from {{}} then {name} end"
            totals += [Total(label, code or "in no currency", sql.format(literal(code))) for code in found]
    return totals


def _from_feed(warehouse: Warehouse, feed: Feed) -> Subject:
    table = f"stg_{feed.suffix}"
    source = f"(from {table} where is_valid)" if feed.keeps_invalid else table
    labels = [c.name for c in feed.stored if isinstance(c, Text | Choice) and [c.name] != list(feed.key)]
    totals = _main_first(feed_totals(warehouse, feed, source))
    categories = {in_words(name): quoted(name) for name in labels}
    return Subject(in_words(table), source, feed.day and quoted(feed.day), totals, categories)


def _from_metrics(warehouse: Warehouse, context: BusinessContext) -> Iterator[Subject]:
    declared = {c.name: c for part in context.business.tables for c in part.columns}
    declared |= {c.name: c for feed in context.business.feeds for c in feed.stored}
    for model, sums in _models(context):
        table, dimensions = model["node_relation"]["alias"], model.get("dimensions") or []
        time = (model.get("defaults") or {}).get("agg_time_dimension")
        totals = list(_totals(warehouse, table, sums, declared))
        if totals or (time and any(sql == "1" for _, sql in sums)):
            day = next((_sql(dimension) for dimension in dimensions if dimension["name"] == time), "")
            categories = {in_words(d["name"]): _sql(d) for d in dimensions if d["type"] == "categorical"}
            yield Subject(in_words(table), table, day, _main_first(totals), categories)


def _models(context: BusinessContext) -> Iterator[tuple[Entry, list[tuple[Entry, str]]]]:
    """Each semantic model, with the metrics that are plain sums over its table and the SQL that each adds up."""
    file = context.folder / "metrics.yml"
    documents = read_documents(file) if file.exists() else []
    metrics = [document["metric"] for document in documents if "metric" in document]
    models = [document["semantic_model"] for document in documents if "semantic_model" in document]
    named = {metric["name"] for metric in metrics}
    metrics += [
        {"name": m["name"], "label": m.get("label"), "type": "simple", "type_params": {"measure": m["name"]}}
        for model in models
        for m in model.get("measures") or []
        if m.get("create_metric") and m["name"] not in named  # As in MetricFlow, one that is written out wins.
    ]
    simple = [metric for metric in metrics if metric["type"] == "simple" and not metric.get("filter")]
    for model in models:
        plain = (m for m in model.get("measures") or [] if _QUALIFIERS.isdisjoint(m) and m["agg"] == "sum")
        measures = {measure["name"]: _sql(measure) for measure in plain}
        yield model, [(metric, measures[name]) for metric in simple if (name := _measure_of(metric)) in measures]


def _measure_of(metric: Entry) -> str:
    """Empty if the metric filters or fills its measure."""
    measure = metric["type_params"].get("measure")
    return str(measure) if not isinstance(measure, dict) else measure["name"] if len(measure) == 1 else ""


def _totals(
    warehouse: Warehouse, table: str, sums: list[tuple[Entry, str]], declared: dict[str, Column]
) -> Iterator[Total]:
    columns = list(warehouse.schema(table))
    for metric, sql in sums:
        if sql == "1" or _is_unit_price(sql.strip('"'), columns):
            continue
        [kind] = warehouse.schema(f"select {sql} from {table}").values()
        read = [column for word in words_in(sql) if isinstance(column := declared.get(word), Number)]
        unit = read[0].unit if len(read) == 1 and not re.search(r"[*/]", sql) else ""
        if code := _OF_ONE_CURRENCY.search(sql):
            unit = code[1]
        if NUMERIC.match(kind):
            yield Total(metric.get("label") or _label(metric["name"], unit), unit, sql)


def _main_first(totals: list[Total]) -> list[Total]:
    """Money before quantities, and a whole before its parts, such as tax."""
    return sorted(
        totals,
        key=lambda total: (
            bool(PART.search(total.label)),
            not MONEY_WORDS.search(total.label),
            bool(_QUANTITY.search(total.label.lower().replace(" ", "_"))),
        ),
    )


def _is_unit_price(name: str, columns: list[str]) -> bool:
    is_total = "total" in name or "paid" in name
    return bool(_PRICE.search(name)) and not is_total and any(map(_QUANTITY.search, columns))


def _label(name: str, unit: str) -> str:
    return in_words(name.removesuffix(f"_{unit.lower()}"))


def _sql(entry: Entry) -> str:
    return str(entry.get("expr") or quoted(entry["name"]))
