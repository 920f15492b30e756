"""The table of totals, the metrics and the test that a new feed starts with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pipeline_assets.reporting.profile.vocabulary import Topic, is_about
from pipeline_assets.scaffold.columns import ColumnDraft, identifier
from pipeline_assets.scaffold.feeds import FeedDraft
from pipeline_assets.sql import literal

_MOST_CATEGORIES = 50
_EXAMPLE_DAYS = ("2025-03-13", "2025-03-14")


class Metric(NamedTuple):
    name: str
    description: str
    expression: str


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
    groups = [column.name for column in dict.fromkeys([*periods, feed.split, feed.status]) if column]
    if not feed.day and len({table.sheet.name for table in feed.group.tables}) > 1:
        groups.append("source_sheet")
    yield Mart(feed.name, _summed(feed.columns), feed.day, groups, feed.is_daily)
    for column in feed.columns:
        if (sums := _summed(column.children)) and not (feed.split and len(_values(feed.split)) > 1):
            yield Mart(f"{feed.name}_{column.name}", sums)


def metrics_of(feed: FeedDraft, taken: set[str]) -> list[Metric]:
    """With a currency or a side, each of its values has metrics of its own, so that none adds euros to dollars."""
    metrics = [Metric("record_count", "Records.", "1")]
    values = _values(feed.split) if feed.split else []
    for name in _summed(feed.columns):
        if not feed.split:
            metrics.append(Metric(name, f"The sum of {name}.", name))
            continue
        for value in values:
            # An export may name the currency on an order's first line alone.
            split = f"coalesce({feed.split.name}, {literal(value)})" if len(values) == 1 else feed.split.name
            total = f"case when {split} = {literal(value)} then {name} end"
            own = name if len(values) == 1 else f"{name} {value.lower()}"
            metrics.append(Metric(own, f"The sum of {name} where {feed.split.name} is {value}.", total))
        if len(values) > 1 and feed.split.examined.text.has_nulls():
            total = f"case when {feed.split.name} is null then {name} end"
            metrics.append(Metric(f"{name} other", f"The sum of {name} where {feed.split.name} is empty.", total))
    for at, metric in enumerate(metrics):
        name = identifier(metric.name, "", set())
        metrics[at] = metric._replace(name=identifier(f"{feed.name}_{name}" if name in taken else name, "", taken))
        taken.add(metrics[at].name)
    return metrics


def categories_of(feed: FeedDraft) -> list[str]:
    labels = (column for column in feed.columns if column.kind in ("Text", "Boolean"))
    return [c.name for c in labels if c.examined.text.count() and c.examined.text.n_unique() <= _MOST_CATEGORIES]


def known_values_check(feed: FeedDraft) -> str:
    """A query for amounts in a currency that no metric has."""
    if not (feed.split and feed.day):
        return ""
    known = ", ".join(map(literal, _values(feed.split)))
    return f"select distinct {feed.split.name} from stg_{feed.name} where {feed.split.name} not in ({known})"


def _summed(columns: Sequence[ColumnDraft]) -> list[str]:
    return [column.name for column in columns if not column.not_summed]


def _values(column: ColumnDraft) -> list[str]:
    return column.examined.text.drop_nulls().unique().sort().to_list()
