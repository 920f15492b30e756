"""The table of totals, the metrics and the test that a new feed starts with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from pipeline_assets.report.totals import FLOWS, PART
from pipeline_assets.scaffold.columns import ColumnDraft, identifier
from pipeline_assets.scaffold.documents import Documents
from pipeline_assets.scaffold.draft import FeedDraft
from pipeline_assets.scaffold.profile.roles import PRICE, sides_of, status_columns
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of
from pipeline_assets.scaffold.rows import MONEY_OUT
from pipeline_assets.sql import literal
from pipeline_assets.wording import listed

_MOST_CATEGORIES = 50
_EXAMPLE_DAYS = ("2025-03-13", "2025-03-14")


class Metric(NamedTuple):
    name: str
    description: str
    expression: str


class Model(NamedTuple):
    """Metrics of one grain, with the categories that they can be split by."""

    name: str
    table: str
    categories: list[str]
    metrics: list[Metric]


_Sum = tuple[Metric, list[ColumnDraft]]
"""With the columns within whose values it is added up."""
_FLOW_WORDS = {"money_in": "What came in", "money_out": "What went out", "net": "What came in, less what went out"}
_FLOWS = [Metric(name, _FLOW_WORDS[name], sql) for name, sql in FLOWS.items()]


class _Part(NamedTuple):
    """The records with one value of a column that splits amounts."""

    suffix: str
    words: str
    condition: str


class CheckDraft(NamedTuple):
    name: str
    description: str
    sql: str
    is_blocking: bool = False


@dataclass(frozen=True)
class InvoiceTable:
    """One row for each invoice of a feed whose lines repeat its amounts."""

    feed: FeedDraft
    invoices: Documents

    @property
    def source(self) -> str:
        return self.feed.name

    @property
    def name(self) -> str:
        return f"int_{self.source}_invoices"

    @property
    def number(self) -> str:
        return self.invoices.name.name

    @property
    def amounts(self) -> list[str]:
        return [column.name for column in self.invoices.amounts]

    @property
    def kept(self) -> list[str]:
        return list(dict.fromkeys([self.number, self.feed.day, *(split.name for split in self.feed.splits)]))

    @property
    def labels(self) -> list[str]:
        own = {column.name for column in self.invoices.own}
        return [name for name in categories_of(self.feed) if name in own and name not in self.kept]

    @property
    def is_of_one_day(self) -> bool:
        """Then its number may come again on another day, as a till's do."""
        return self.feed.moment in self.invoices.own

    @property
    def grain_sql(self) -> str:
        """A line with no number stands alone."""
        return (
            f"coalesce({self.number}::varchar, source_file || source_line)" + f", {self.feed.day}" * self.is_of_one_day
        )

    @property
    def checks(self) -> Iterator[CheckDraft]:
        number, differ = self.number, " or ".join(f"min({name}) < max({name})" for name in self.amounts)
        amounts = listed(self.amounts, last="or")
        said = literal(f" has lines that differ in {amounts}, which counts once for each {number}.")
        lines = f"select min({number}) || {said} as message from stg_{self.source}"
        lines += f" group by {self.grain_sql} having {differ}"
        yield CheckDraft("lines_agree", f"All the lines of one {number} repeat its amounts.", lines, is_blocking=True)
        if self.is_of_one_day:
            said = literal(f" counts on several days with the same {self.amounts[0]}, and may be one invoice.")
            again = f"select {number} || {said} as message from {self.name} where {number} is not null"
            again += f" group by {number}, {self.amounts[0]} having count(*) > 1"
            yield CheckDraft("counted_once", f"No {number} counts twice with one amount.", again)


@dataclass
class Mart:
    source: str
    """The suffix of the feed's tables."""
    sums: list[str]
    day: str = ""
    groups: list[str] = field(default_factory=list)
    """What it is grouped by besides the day."""
    is_daily: bool = False
    """Every record has a day."""

    @property
    def name(self) -> str:
        return f"fct_daily_{self.source}" if self.day else f"fct_{self.source}_totals"

    @property
    def grain(self) -> list[str]:
        return [*filter(None, [self.day]), *self.groups]

    @property
    def example(self) -> list[dict[str, Any]]:
        """A given/expect test: two records on one day, and one on the next."""

        def row(day: str, amount: int) -> dict[str, Any]:
            place = ({self.day: day} if self.day else {}) | dict.fromkeys(self.groups, "1")
            return place | dict.fromkeys(self.sums, amount)

        first, second = _EXAMPLE_DAYS
        given = [row(first, 1), row(first, 2), row(second, 4)]
        totals = [(first, 3, 2), (second, 4, 1)] if self.day else [(first, 7, 3)]
        name = "each day's records add up" if self.day else "the records add up"
        expect = [row(day, amount) | {"record_count": count} for day, amount, count in totals]
        return [{"name": name, "given": {f"stg_{self.source}": given}, "expect": expect}]


def marts_of(feed: FeedDraft) -> Iterator[Mart]:
    periods = [column for column in feed.columns if not feed.day and is_about(column.examined.name, Topic.PERIOD)]
    groups = [column.name for column in dict.fromkeys([*periods, *feed.splits, feed.status]) if column]
    if not feed.day and len({table.sheet.name for table in feed.group.tables}) > 1:
        groups.append("source_sheet")
    yield Mart(feed.name, _summed(feed.columns), feed.day, groups, feed.is_daily)
    for column in feed.columns:
        if (sums := _summed(column.children)) and all(len(_values(split)) == 1 for split in feed.splits):
            yield Mart(f"{feed.name}_{column.name}", sums)


def models_of(feed: FeedDraft, taken: set[str]) -> Iterator[Model]:
    """An amount of a whole order or invoice has a model of its own, so that nothing can split it by product."""
    categories, table = categories_of(feed), f"stg_{feed.name}"
    if feed.invoices:
        one_each = InvoiceTable(feed, feed.invoices)
        metrics = _metrics(feed, list(map(_sum_of, feed.invoices.amounts)), taken)
        labels = [name for name in categories if name in (*one_each.kept, *one_each.labels)]
        yield Model(f"{feed.name}_invoice", one_each.name, labels, metrics)
    if feed.orders:
        own, first = ({column.name for column in some} for some in (feed.orders.own, feed.orders.on_first_lines))
        metrics = _metrics(feed, list(map(_sum_of, feed.orders.amounts)), taken)
        yield Model(f"{feed.name}_order", table, [name for name in categories if name in own], metrics)
        filled = {column.name for column in feed.columns if column.examined.name in feed.layout.get("fill_down", ())}
        categories = [name for name in categories if name not in first - filled]
    count: _Sum = (Metric("record_count", "Records", "1"), [])
    yield Model(f"{feed.name}_record", table, categories, _metrics(feed, [count, *_sums_of_lines(feed)], taken))


def _sum_of(column: ColumnDraft) -> _Sum:
    return Metric(column.name, f"The sum of {column.name}", column.name), column.splits


def _of_lines(feed: FeedDraft) -> list[ColumnDraft]:
    return [c for c in feed.columns if not c.not_summed and not (feed.orders and c in feed.orders.amounts)]


def _sums_of_lines(feed: FeedDraft) -> list[_Sum]:
    sums = list(map(_sum_of, _of_lines(feed)))
    durations = (column.name for column in feed.columns if column.kind == "Duration")
    sums += [(Metric(name, f"The hours of {name}", f"epoch({name}) / 3600"), []) for name in durations]
    sums += _takings(feed)
    if feed.balance:
        currencies = [split for split in feed.balance.amounts[0].splits if not sides_of(split.examined)]
        own = [(metric, splits) for metric, splits in sums if metric.name not in (flow.name for flow in _FLOWS)]
        renamed = [
            (one._replace(name=f"{one.name}_column"), splits) for one, splits in sums if (one, splits) not in own
        ]
        sums = [*((flow, currencies) for flow in _FLOWS), *own, *renamed]
    return sums


def _metrics(feed: FeedDraft, sums: list[_Sum], taken: set[str]) -> list[Metric]:
    """With a currency or a side, each of its values has metrics of its own, so that none adds euros to dollars."""
    metrics = []
    for (name, description, summed), splits in sums:
        for parts in product(*map(_parts, splits)):
            where = " where " + " and ".join(part.words for part in parts) if parts else ""
            total = f"case when {' and '.join(part.condition for part in parts)} then {summed} end" if parts else summed
            metrics.append(
                Metric(" ".join([name, *(p.suffix for p in parts)]).strip(), f"{description}{where}.", total)
            )
    for at, metric in enumerate(metrics):
        name = identifier(metric.name, "", set())
        name = name if len(name) > 1 else f"total_{name}"  # MetricFlow takes no name of one letter.
        metrics[at] = metric._replace(name=identifier(f"{feed.name}_{name}" if name in taken else name, "", taken))
        taken.add(metrics[at].name)
    return metrics


def _takings(feed: FeedDraft) -> list[_Sum]:
    """Where the lines have one quantity, one price and no amount. An order's amounts, or a discount, are not theirs."""
    columns = _of_lines(feed)
    prices = [c for c in feed.columns if c.not_summed == PRICE and is_about(c.examined.name, Topic.MONEY)]
    quantities = [c for c in columns if is_about(c.examined.name, Topic.COUNT, Topic.WEIGHT)]
    if len(quantities) != 1:
        return []
    [quantity], name = quantities, "amount"
    if others := [column for column in feed.columns if not column.not_summed and column is not quantity]:
        # While each order has one line, only the headers tell what is of the line: Lineitem quantity, Lineitem price.
        family = set() if feed.orders else set(words_of(quantity.examined.name)) & {"line", "lineitem", "item"}
        others = [c for c in columns if c in others and not PART.search(" ".join(words_of(c.examined.name)))]
        others, prices = ([c for c in some if family <= set(words_of(c.examined.name))] for some in (others, prices))
        if others or not (family or feed.orders):
            return []
        name = "line_amount"
    if len(prices) > 1 and name != "amount":  # Such as a list price, which few lines have.
        prices = [price for price in prices if price.examined.text.count() >= quantity.examined.text.count()]
    times = f"{quantity.name} * {prices[0].name}" if len(prices) == 1 else ""
    return [(Metric(name, f"The sum of {times}", times), quantity.splits)] if times else []


def categories_of(feed: FeedDraft) -> list[str]:
    """Labels with few values, or whose values mostly repeat, as a large shop's products do."""
    labels = {column.name: column.examined.text for column in feed.columns if column.kind in ("Text", "Boolean")}
    names = {documents.name.name for documents in (feed.orders, feed.invoices) if documents}
    return [
        name
        for name, text in labels.items()
        if text.count() and text.n_unique() <= max(_MOST_CATEGORIES, 0 if name in names else text.count() / 2)
    ]


def known_values_checks(feed: FeedDraft) -> Iterator[CheckDraft]:
    """For amounts in a currency that no metric has, and for a new status, which may not belong in a total."""

    def query(column: ColumnDraft, selected: str) -> str:
        known = ", ".join(map(literal, _values(column)))
        is_new = f"not in ({known})" if known else "is not null"
        return f"select distinct {selected} from stg_{feed.name} where {column.name} {is_new}"

    for at, split in enumerate(feed.splits if feed.day else ()):
        name = f"{split.name}_has_metrics" if at else "has_metrics"
        advice = f" is a new {split.name}, and is in no metric: give it its own in metrics.yml, and add it to `{name}`."
        message = f"{split.name} || {literal(advice)} as message"
        yield CheckDraft(name, f"Each {split.name} has metrics of its own in metrics.yml.", query(split, message))
    if feed.unsigned:
        kind, amount = (column.name for column in feed.unsigned)
        advice = (
            f" rows have {amount} above zero, and would be added to the others. Leave them out with drop in the "
            f"layout, or give them metrics of their own and delete the check {kind}_has_a_sign."
        )
        found = f"select distinct {kind} || {literal(advice)} as message from stg_{feed.name}"
        found += f" where {amount} > 0 and regexp_matches({kind}, {literal(MONEY_OUT)})"
        yield CheckDraft(
            f"{kind}_has_a_sign", "No refund or expense is added to what came in.", found, is_blocking=True
        )
    counted = [column.examined for column in feed.columns if column.examined.name not in feed.layout.get("keep", ())]
    statuses = status_columns(counted) if _summed(feed.columns) else []
    for status in (column for column in feed.columns if column.examined in statuses):
        name = f"{status.name}_is_known"
        advice = f" is a new {status.name}, and counts in the totals. Leave it out with keep, or add it to `{name}`."
        message = f"{status.name} || {literal(advice)} as message"
        yield CheckDraft(name, f"Each {status.name} is one that the first files had.", query(status, message))


def _parts(split: ColumnDraft) -> list[_Part]:
    name, values = split.name, _values(split)
    if len(values) == 1:
        # An export may name the currency on an order's first line alone.
        return [_Part("", f"{name} is {values[0]}", f"coalesce({name}, {literal(values[0])}) = {literal(values[0])}")]
    parts = [_Part(value.lower(), f"{name} is {value}", f"{name} = {literal(value)}") for value in values]
    return parts + [_Part("other", f"{name} is empty", f"{name} is null")] * split.examined.text.has_nulls()


def _summed(columns: Sequence[ColumnDraft]) -> list[str]:
    return [column.name for column in columns if not column.not_summed]


def _values(column: ColumnDraft) -> list[str]:
    return sides_of(column.examined) or column.examined.text.drop_nulls().unique().sort().to_list()
