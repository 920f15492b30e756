"""The table of totals, the metrics and the test that a new feed starts with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from pipeline_assets.declarations.feeds import MOVEMENT
from pipeline_assets.scaffold.columns import ColumnDraft, identifier
from pipeline_assets.scaffold.draft import FeedDraft
from pipeline_assets.scaffold.profile.roles import PRICE, sides_of, status_columns
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about
from pipeline_assets.sql import literal

_MOST_CATEGORIES = 50
_EXAMPLE_DAYS = ("2025-03-13", "2025-03-14")


class Metric(NamedTuple):
    name: str
    description: str
    expression: str


_FLOWS = [
    Metric("money_in", "What came in", f"greatest({MOVEMENT}, 0)"),
    Metric("money_out", "What went out", f"greatest(-{MOVEMENT}, 0)"),
    Metric("net", "What came in, less what went out", MOVEMENT),
]


class _Part(NamedTuple):
    """The records with one value of a column that splits amounts."""

    suffix: str
    words: str
    condition: str


class KnownValues(NamedTuple):
    """A check that warns of a value which the first files didn't have."""

    name: str
    description: str
    sql: str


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


def metrics_of(feed: FeedDraft, taken: set[str]) -> list[Metric]:
    """With a currency or a side, each of its values has metrics of its own, so that none adds euros to dollars."""
    metrics = [Metric("record_count", "Records.", "1")]
    sums = [(Metric(c.name, f"The sum of {c.name}", c.name), c.splits) for c in feed.columns if not c.not_summed]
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


def _takings(feed: FeedDraft) -> list[tuple[Metric, list[ColumnDraft]]]:
    """Where the files have one quantity, one price and no amount."""
    summed = [column for column in feed.columns if not column.not_summed]
    prices = [c for c in feed.columns if c.not_summed == PRICE and is_about(c.examined.name, Topic.MONEY)]
    if len(summed) != 1 or len(prices) != 1 or not is_about(summed[0].examined.name, Topic.COUNT, Topic.WEIGHT):
        return []
    times = f"{summed[0].name} * {prices[0].name}"
    return [(Metric("amount", f"The sum of {times}", times), summed[0].splits)]


def categories_of(feed: FeedDraft) -> list[str]:
    labels = (column for column in feed.columns if column.kind in ("Text", "Boolean"))
    return [c.name for c in labels if c.examined.text.count() and c.examined.text.n_unique() <= _MOST_CATEGORIES]


def known_values_checks(feed: FeedDraft) -> Iterator[KnownValues]:
    """For amounts in a currency that no metric has, and for a new status, which may not belong in a total."""

    def query(column: ColumnDraft, selected: str) -> str:
        known = ", ".join(map(literal, _values(column)))
        is_new = f"not in ({known})" if known else "is not null"
        return f"select distinct {selected} from stg_{feed.name} where {column.name} {is_new}"

    for at, split in enumerate(feed.splits if feed.day else ()):
        name = f"{split.name}_has_metrics" if at else "has_metrics"
        yield KnownValues(name, f"Each {split.name} has metrics of its own in metrics.yml.", query(split, split.name))
    counted = [column.examined for column in feed.columns if column.examined.name not in feed.layout.get("keep", ())]
    statuses = status_columns(counted) if _summed(feed.columns) else []
    for status in (column for column in feed.columns if column.examined in statuses):
        name = f"{status.name}_is_known"
        advice = f" is a new {status.name}, and counts in the totals. Leave it out with keep, or add it to {name}."
        message = f"{status.name} || {literal(advice)} as message"
        yield KnownValues(name, f"Each {status.name} is one that the first files had.", query(status, message))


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
