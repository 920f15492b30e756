"""The metrics that a new feed starts with."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from pipeline_assets.report.totals import FLOWS
from pipeline_assets.scaffold.columns import ColumnDraft, identifier
from pipeline_assets.scaffold.draft import FeedDraft, categories_of, values_of
from pipeline_assets.scaffold.models.marts import InvoiceTable
from pipeline_assets.scaffold.profile.splits import sides_of
from pipeline_assets.scaffold.profile.vocabulary import words_of
from pipeline_assets.scaffold.takings import takings_of
from pipeline_assets.sql import literal
from pipeline_assets.wording import listed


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


def models_of(feed: FeedDraft, taken: set[str]) -> Iterator[Model]:
    """An amount of a whole order or invoice has a model of its own, so that nothing can split it by product."""
    categories, table = categories_of(feed) + ["source_sheet"] * feed.group.has_several_sheets, f"stg_{feed.name}"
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


def _sums_of_lines(feed: FeedDraft) -> list[_Sum]:
    sums = list(map(_sum_of, feed.sums_of_lines))
    durations = (column.name for column in feed.columns if column.kind == "Duration")
    sums += [(Metric(name, f"The hours of {name}", f"epoch({name}) / 3600"), []) for name in durations]
    if takings := takings_of(feed):
        sums.append((Metric(takings.name, f"The sum of {takings.sql}", takings.sql), takings.splits))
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


def _parts(split: ColumnDraft) -> list[_Part]:
    name, values = split.name, values_of(split)
    if split.refunds:
        marks = listed(split.refunds.marks, last="or")
        return [
            _Part("", f"{name} is not {marks}", f"not {split.refunds.condition_sql}"),
            _Part("refunded", f"{name} is {marks}", split.refunds.condition_sql),
        ]
    if len(values) == 1:
        # An export may name the currency on an order's first line alone.
        only = literal(values[0].lower())
        return [_Part("", f"{name} is {values[0]}", f"coalesce(lower({name}), {only}) = {only}")]
    parts = [
        _Part(value if words_of(value) else "unmarked", f"{name} is {written}", f"lower({name}) = {literal(value)}")
        for written, value in zip(values, map(str.lower, values), strict=True)
    ]
    return parts + [_Part("other", f"{name} is empty", f"{name} is null")] * split.examined.text.has_nulls()
