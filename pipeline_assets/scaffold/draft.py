"""A feed's declaration while it is being worked out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from pipeline_assets.readers.values.choices import choice_of
from pipeline_assets.scaffold.balance import BalanceDraft
from pipeline_assets.scaffold.columns import ColumnDraft
from pipeline_assets.scaffold.documents import Documents
from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.reversals import Cancelled
from pipeline_assets.scaffold.profile.roles import is_like_an_id
from pipeline_assets.scaffold.profile.splits import sides_of
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about
from pipeline_assets.scaffold.samples import Group

_MOST_CATEGORIES = 50


class AwaitedKind(NamedTuple):
    """The opposite of what the first files have, such as a refund among sales. It may come with no sign."""

    column: ColumnDraft
    pattern: str
    amount: ColumnDraft


@dataclass
class FeedDraft:
    name: str
    group: Group
    columns: list[ColumnDraft]
    layout: dict[str, Any] = field(default_factory=dict)
    key: list[ColumnDraft] = field(default_factory=list)
    moment: ColumnDraft | None = None
    """The date or time that its records are counted under."""
    day: str = ""
    withdraws: str = "by file"
    within: list[str] = field(default_factory=list)
    balance: BalanceDraft | None = None
    orders: Documents | None = None
    """If some amounts stand on an order's first line alone."""
    invoices: Documents | None = None
    """If some amounts stand on each line of an invoice."""
    status: ColumnDraft | None = None
    """It has values such as Failed, so the totals are given for each."""
    awaited: list[AwaitedKind] = field(default_factory=list)
    cancelled: list[Cancelled] = field(default_factory=list)
    timezone: str | None = None

    @property
    def is_daily(self) -> bool:
        return bool(self.moment and self.moment.options.get("required"))

    @property
    def splits(self) -> list[ColumnDraft]:
        return list(dict.fromkeys(split for column in self.columns for split in column.splits))

    @property
    def sums_of_lines(self) -> list[ColumnDraft]:
        return [c for c in self.columns if not c.not_summed and not (self.orders and c in self.orders.amounts)]

    def column(self, name: str) -> ColumnDraft | None:
        exact = (column for column in self.columns if name in (column.name, column.examined.name))
        return next(exact, None) or next((column for column in self.columns if column.goes_by(name)), None)

    def named(self, names: Sequence[str]) -> list[ColumnDraft]:
        """Those that a flag names, as often as it is given or with commas between."""
        parts = [part for name in names for part in ([name] if self.column(name) else name.split(","))]
        return [column for part in parts if (column := self.column(part.strip()))]


def categories_of(feed: FeedDraft) -> list[str]:
    """Labels with few values, or whose values mostly repeat, as a large shop's products do."""
    labels = {column.name: column.examined.text for column in feed.columns if column.kind in ("Text", "Boolean")}
    names = {documents.name.name for documents in (feed.orders, feed.invoices) if documents}
    return [
        name
        for name, text in labels.items()
        if text.count() and text.n_unique() <= max(_MOST_CATEGORIES, 0 if name in names else text.count() / 2)
    ]


def is_on_first_lines_alone(column: Examined, feed: FeedDraft) -> bool:
    """Whether it is empty just where an order goes on from the row above. A customer's next row is another order."""
    ids = (c.examined for c in feed.columns if c.kind == "Text" and is_like_an_id(c.examined))
    orders = (c.text for c in ids if not is_about(c.name, Topic.PARTY, Topic.ACCOUNT) and c.text.n_unique() > 1)
    is_empty = column.text.is_null()
    return is_empty.any() and any(((own == own.shift()).fill_null(False) == is_empty).all() for own in orders)


def summed_names(columns: Sequence[ColumnDraft]) -> list[str]:
    return [column.name for column in columns if not column.not_summed]


def values_of(column: ColumnDraft) -> list[str]:
    """`kg` and `KG` are one."""
    spellings = sides_of(column.examined) or column.examined.text.drop_nulls().unique().sort().to_list()
    return list({value.lower(): value for value in reversed(spellings)}.values())[::-1]


def rows_that_count(feed: FeedDraft) -> pl.Series:
    texts = {column.examined.name: column.examined for column in feed.columns}
    counts = pl.repeat(True, len(feed.columns[0].examined.text), eager=True)
    if feed.is_daily and feed.moment and feed.moment.examined.name not in feed.layout.get("fill_down", ()):
        counts &= feed.moment.examined.values.is_not_null()
    for is_kept, setting in ((True, "keep"), (False, "drop")):
        for name, values in feed.layout.get(setting, {}).items():
            cells = texts[name].text.forward_fill() if name in feed.layout.get("fill_down", ()) else texts[name].text
            written = (cells := cells.fill_null("")).unique()
            is_listed = pl.select(choice_of(pl.lit(written), dict.fromkeys(values, "")).is_not_null()).to_series()
            counts &= cells.is_in(written.filter(is_listed == is_kept).implode())
    return counts
