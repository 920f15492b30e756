"""What a feed's lines come to, where they have a quantity and a price but no amount."""

from typing import NamedTuple

from pipeline_assets.report.totals import PART
from pipeline_assets.scaffold.columns import ColumnDraft
from pipeline_assets.scaffold.draft import FeedDraft
from pipeline_assets.scaffold.profile.roles import PRICE
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of


class Takings(NamedTuple):
    name: str
    quantity: ColumnDraft
    price: ColumnDraft

    @property
    def sql(self) -> str:
        return f"{self.quantity.name} * {self.price.name}"

    @property
    def splits(self) -> list[ColumnDraft]:
        splits = dict.fromkeys([*self.price.splits, *self.quantity.splits])
        return [split for split in splits if not is_about(split.examined.name, Topic.UNIT)]


def takings_of(feed: FeedDraft) -> Takings | None:
    """An order's amounts, or a discount, are not those of its lines."""
    columns = feed.sums_of_lines
    prices = [c for c in feed.columns if c.not_summed == PRICE and is_about(c.examined.name, Topic.MONEY)]
    quantities = [c for c in columns if is_about(c.examined.name, Topic.COUNT, Topic.WEIGHT)]
    if len(quantities) != 1:
        return None
    [quantity], name = quantities, "amount"
    if others := [column for column in feed.columns if not column.not_summed and column is not quantity]:
        # While each order has one line, only the headers tell what is of the line: Lineitem quantity, Lineitem price.
        family = set() if feed.orders else set(words_of(quantity.examined.name)) & {"line", "lineitem", "item"}
        others = [c for c in columns if c in others and not PART.search(" ".join(words_of(c.examined.name)))]
        others, prices = ([c for c in some if family <= set(words_of(c.examined.name))] for some in (others, prices))
        if others or not (family or feed.orders):
            return None
        name = "line_amount"
    if len(prices) > 1 and name != "amount":  # Such as a list price, which few lines have.
        prices = [price for price in prices if price.examined.text.count() >= quantity.examined.text.count()]
    return Takings(name, quantity, prices[0]) if len(prices) == 1 else None
