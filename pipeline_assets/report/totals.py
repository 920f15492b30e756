"""What a business adds up, going by its metrics or else by its feeds' declarations."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pipeline_assets.declarations.columns import Choice, Column, Number, Text
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feed_rules import MOVEMENT
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.history.figures import figure_names
from pipeline_assets.metrics.definitions import Entry, read_documents
from pipeline_assets.report.numbers import MONEY_WORDS, in_words
from pipeline_assets.sql import literal, quoted, quoted_list, tokens, words_in
from pipeline_assets.storage.connection import Warehouse

_QUANTITY = re.compile(r"(^|_)(quantity|qty|count|units)(_|$)")
_PRICE = re.compile(r"(^|_)(price|cost)(_[a-z]{3})?$")
PART = re.compile(
    r"(?i)(?<!after )(?<!before )(?<!incl )(?<!excl )\b(tax|vat|fees?|discount|shipping|tips?|refund\w*)\b"
)
_OF_ONE_CURRENCY = re.compile(r"currency[^=]*= '([A-Za-z]{3})'")
_MOST_TOTALS = 12
RECORDS, NO_CURRENCY = "Records", "in no currency"
_PLACE = ("source_file", "source_line", "source_sheet", "source_version")
_QUALIFIERS = {"non_additive_dimension", "agg_time_dimension"}
_SUMMED = {"sum": "{}", "sum_boolean": "({})::integer"}
NUMERIC = re.compile(r"DECIMAL|DOUBLE|FLOAT|\w*INT(EGER)?$")
FLOWS = {
    "money_in": f"greatest({MOVEMENT}, 0)",
    "money_out": f"greatest(-{MOVEMENT}, 0)",
    "net": MOVEMENT,
}
"""What a feed with a running balance adds up."""


@dataclass(frozen=True)
class Total:
    label: str
    unit: str
    sql: str
    metric: str = ""
    categories: frozenset[str] | None = None
    """Those that it may be split by, if its table has others too."""
    column: str = ""
    """The one whose values it adds up as they are, if any."""

    @property
    def heading(self) -> str:
        return f"{self.label}, {self.unit}" if self.unit else self.label

    @property
    def is_split(self) -> bool:
        """A total of one currency or side has no value in the records of another."""
        return self.sql.lower().startswith(("case", "if("))

    @property
    def flow(self) -> str:
        """Which of the `FLOWS` it is, if any."""
        return next((name for name, sql in FLOWS.items() if sql in self.sql), "")


@dataclass(frozen=True)
class Subject:
    """A table of records, with its totals, the main one first, and the categories to split them by."""

    title: str
    table: str
    day: str
    totals: list[Total]
    categories: dict[str, str]
    feed: Feed | None = None
    """If the table is its staging."""
    count_metric: str = ""

    @property
    def source(self) -> str:
        return f"(from {self.table} where is_valid)" if self.feed and self.feed.keeps_invalid else self.table

    def columns(self, warehouse: Warehouse, totals: Sequence[Total] | None = None) -> dict[str, str]:
        """What to show of each record, by heading: its day, its other columns, and its part of these totals."""
        totals = self.totals if totals is None else totals
        taken = {*(total.column or total.sql.strip('"') for total in totals), self.day.strip('"'), "is_valid", *_PLACE}
        taken |= self.moving if any(total.flow for total in totals) else set()
        names = (name for name in warehouse.schema(self.table) if name not in taken)
        names = (name for name in names if self.feed or not name.endswith("_key"))  # A model joins by those.
        columns = {"Day": f"({self.day})::date"} if self.day else {}
        for name in names:  # A column may have the name of the day, or of a total that is worked out from it.
            is_taken = in_words(name) in (*columns, "Source", *(total.heading for total in totals))
            columns[in_words(name) + " column" * is_taken] = quoted(name)
        return columns | {total.heading: total.sql for total in totals}

    @property
    def moving(self) -> set[str]:
        """The columns of numbers by which its running balance moves, if it has one."""
        if not (self.feed and self.feed.balance):
            return set()
        numbers = {column.name for column in self.feed.stored if isinstance(column, Number)}
        return {MOVEMENT, *words_in(self.feed.balance.moves) & numbers}


def subjects_of(warehouse: Warehouse, context: BusinessContext) -> list[Subject]:
    """Metrics come first, since they say which records count. Feeds stand in where there are none."""
    subjects = list(_from_metrics(warehouse, context))
    if not subjects:
        subjects = [_from_feed(warehouse, context, feed) for feed in context.business.feeds]
    return sorted(map(_without_sides, subjects), key=lambda subject: (not subject.totals, not subject.day))


def named_totals(warehouse: Warehouse, context: BusinessContext) -> dict[str, Total]:
    """By the names that the history has for them."""
    subjects = subjects_of(warehouse, context)
    counts = {subject.count_metric: Total(RECORDS, "", "1") for subject in subjects if subject.count_metric}
    return counts | {total.metric: total for subject in subjects for total in subject.totals}


def summed_metrics(context: BusinessContext) -> set[str]:
    return {metric["name"] for _, sums in _models(context) for metric, _ in sums}


def feed_totals(warehouse: Warehouse, feed: Feed, source: str, columns: Sequence[Column]) -> list[Total]:
    """The sums of those columns that are money or weights, with a total for each currency that `source` has."""
    names = [column.name for column in feed.stored]
    # Power is a rate, and so is a price beside a quantity.
    summed = [c for c in columns if not c.unit.endswith("W") and not _is_unit_price(c.name, names)]
    totals = [Total(_label(c.name, c.unit), c.unit, quoted(c.name), c.name, column=c.name) for c in summed]
    apart_by = {c.name: [name for name in c.apart_by if name != feed.currency] for c in summed if isinstance(c, Number)}
    parts = (part for total in totals for part in _parts(warehouse, source, total, apart_by.get(total.column, ())))
    return _by_currency(warehouse, feed, source, list(parts))


def _parts(warehouse: Warehouse, source: str, total: Total, names: Sequence[str]) -> Iterator[Total]:
    if not names:
        yield total
        return
    kind = f"concat_ws(' ', {quoted_list(names)})"
    for found in warehouse.column(f"select distinct {kind} from {source} order by 1"):
        sql = f"case when {kind} = {literal(found)} then {total.sql} end"
        yield replace(total, label=f"{total.label} ({found or 'unmarked'})", sql=sql, metric="")


def rank(label: str) -> tuple[bool, ...]:
    """Money before quantities, a whole before its parts, such as tax, and a total before a subtotal."""
    words = label.lower()
    is_quantity = bool(_QUANTITY.search(words.replace(" ", "_")))
    return bool(PART.search(label)), not MONEY_WORDS.search(label), is_quantity, "total" not in words.split()


def _by_currency(warehouse: Warehouse, feed: Feed, source: str, totals: list[Total]) -> list[Total]:
    currency = quoted(feed.currency)
    found = warehouse.column(f"select distinct {currency} from {source} order by 1") if feed.currency and totals else []
    split, money = [], [total for total in totals if MONEY_WORDS.search(total.label) or PART.search(total.label)]
    for total in totals:
        if not found or (money and total not in money) or _QUANTITY.search(total.metric):
            split.append(total)
        elif len(found) == 1:
            split.append(replace(total, unit=total.unit or found[0] or ""))
        else:
            of = f"case when {currency} is not distinct from {{}} then {{}} end".format
            split += [
                replace(total, unit=code or NO_CURRENCY, sql=of(literal(code), total.sql), metric="") for code in found
            ]
    return split


def _from_feed(warehouse: Warehouse, context: BusinessContext, feed: Feed) -> Subject:
    table, figures = f"stg_{feed.suffix}", figure_names(context, feed)
    labels = [c.name for c in feed.stored if isinstance(c, Text | Choice) and [c.name] != list(feed.key)]
    categories = {in_words(name): quoted(name) for name in labels}
    subject = Subject(in_words(table), table, feed.day and quoted(feed.day), [], categories, feed, figures.get("", ""))
    totals = feed_totals(warehouse, feed, subject.source, feed.totals if feed.day else feed.amounts[:_MOST_TOTALS])
    if feed.balance:
        flows = [Total(in_words(name), feed.column(feed.balance.column).unit, sql) for name, sql in FLOWS.items()]
        totals += _by_currency(warehouse, feed, subject.source, flows)
    totals = [replace(total, metric=figures.get(total.metric, "") if total.metric else "") for total in totals]
    return replace(subject, totals=_main_first(totals))


def _from_metrics(warehouse: Warehouse, context: BusinessContext) -> Iterator[Subject]:
    """Models of one table make one subject, in which each total keeps to its own model's categories."""
    declared = {c.name: c for part in context.business.tables for c in part.columns}
    declared |= {c.name: c for feed in context.business.feeds for c in feed.stored}
    feeds = {f"stg_{feed.suffix}": feed for feed in context.business.feeds}
    subjects: dict[tuple[str, str], Subject] = {}
    for model, sums in _models(context):
        table, dimensions = model["node_relation"]["alias"], model.get("dimensions") or []
        time = (model.get("defaults") or {}).get("agg_time_dimension")
        day = next((_sql(dimension) for dimension in dimensions if dimension["name"] == time), "")
        categories = {in_words(d["name"]): _sql(d) for d in dimensions if d["type"] == "categorical"}
        count = next((metric["name"] for metric, sql in sums if sql == "1"), "")
        if table not in warehouse.relations():
            continue
        found = _totals(warehouse, table, sums, declared, feeds.get(table))
        totals = [replace(total, categories=frozenset(categories)) for total in found]
        if totals or (time and count):
            own = subjects.setdefault((table, day), Subject(in_words(table), table, day, [], {}, feeds.get(table)))
            subjects[table, day] = replace(
                own,
                totals=_main_first([*own.totals, *totals]),
                categories=own.categories | categories,
                count_metric=own.count_metric or count,
            )
    yield from subjects.values()


def _without_sides(subject: Subject) -> Subject:
    """Money in and out say all that the columns which move a balance do."""
    if not (flows := [total for total in subject.totals if total.flow]) or not subject.moving:
        return subject
    others = [total for total in subject.totals if subject.moving.isdisjoint(words_in(total.sql))]
    return replace(subject, totals=[*sorted(flows, key=lambda total: list(FLOWS).index(total.flow)), *others])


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
        plain = (m for m in model.get("measures") or [] if _QUALIFIERS.isdisjoint(m) and m["agg"] in _SUMMED)
        measures = {measure["name"]: _SUMMED[measure["agg"]].format(_sql(measure)) for measure in plain}
        yield model, [(metric, measures[name]) for metric in simple if (name := _measure_of(metric)) in measures]


def _measure_of(metric: Entry) -> str:
    """Empty if the metric filters or fills its measure."""
    measure = metric["type_params"].get("measure")
    return str(measure) if not isinstance(measure, dict) else measure["name"] if len(measure) == 1 else ""


def _totals(
    warehouse: Warehouse, table: str, sums: list[tuple[Entry, str]], declared: dict[str, Column], feed: Feed | None
) -> Iterator[Total]:
    columns = list(warehouse.schema(table))
    balance_unit = feed.column(feed.balance.column).unit if feed and feed.balance else ""
    for metric, sql in sums:
        if sql == "1" or (sql.strip('"') in columns and _is_unit_price(sql.strip('"'), columns)):
            continue
        [kind] = warehouse.schema(f"select {sql} from {table}").values()
        read = [column for word in words_in(sql) if isinstance(column := declared.get(word), Number)]
        is_plain = len(read) == 1 and {"*", "/", "+", "-", "if"}.isdisjoint(token.strip() for token in tokens(sql))
        unit, name = (read[0].unit, read[0].name) if is_plain else ("", "")
        if (code := _OF_ONE_CURRENCY.search(sql)) and not _QUANTITY.search(metric["name"]):
            unit = code[1].upper()
        elif MOVEMENT in words_in(sql) and balance_unit:
            unit = balance_unit
        if NUMERIC.match(kind):
            yield Total(metric.get("label") or _label(metric["name"], unit), unit, sql, metric["name"], column=name)


def _main_first(totals: list[Total]) -> list[Total]:
    return sorted(totals, key=lambda total: rank(total.label))


def _is_unit_price(name: str, columns: list[str]) -> bool:
    is_total = "total" in name or "paid" in name
    return bool(_PRICE.search(name)) and not is_total and any(map(_QUANTITY.search, columns))


def _label(name: str, unit: str) -> str:
    label = in_words(name.removesuffix(f"_{unit.lower()}"))
    return f"{label} column" if label in (RECORDS, "Lines") else label  # Those head the counts.


def _sql(entry: Entry) -> str:
    return str(entry.get("expr") or quoted(entry["name"]))
