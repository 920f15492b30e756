"""Rows marked as cancelled, which are either a sale that never was or the entry that takes one back."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about

UNDONE = re.compile(r"(?i)cancel|void|revert|storn|ann?ul")
"""A failed or declined payment moved no money, so it takes none back."""


class Cancelled(NamedTuple):
    column: Examined
    marks: Sequence[str]
    """The values that mark such a row. With none, any value does."""
    amount: Examined
    are_reversals: bool
    """Then they count, since leaving one out would leave the row that it takes back standing."""
    may_be_reversed: bool = False
    """Rows with the opposite amounts could take these back, or be refunds of other sales."""


def cancelled(column: Examined, marks: Sequence[str], amounts: Sequence[Examined], day: Examined | None) -> Cancelled:
    text = column.text.str.to_lowercase()
    is_marked = text.is_in([mark.lower() for mark in marks]).fill_null(False) if marks else text.is_not_null()
    days = day.values.cast(pl.Date).to_physical() if day else pl.zeros(len(text), pl.Int32, eager=True)
    for amount in amounts:
        if not (wanted := Counter(-own for own in amount.values.filter(is_marked) if own)):
            continue
        possible, refunds = _opposites(amount.values, is_marked, days)
        if _is_mostly_among(wanted, possible):
            is_plain = _is_mostly_among(wanted, possible - refunds)
            return Cancelled(column, marks, amount, are_reversals=is_plain, may_be_reversed=not is_plain)
    money = max(amounts, key=lambda amount: is_about(amount.name, Topic.MONEY))
    return Cancelled(column, marks, money, are_reversals=False)


def _opposites(amounts: pl.Series, is_marked: pl.Series, days: pl.Series) -> tuple[Counter[float], Counter[float]]:
    """The amounts that could pair with a marked row's, and those that a refund of an unmarked sale would have.

    Where prices are fixed, they meet by chance. A refund that came before a sale doesn't take it back.
    """
    rows, amount = pl.DataFrame({"amount": amounts, "day": days}), pl.col("amount")
    is_refund = amount < 0 if (amounts > 0).sum() >= (amounts < 0).sum() else amount > 0
    first = rows.filter(is_marked).group_by(-amount).agg(since=pl.min("day"))
    others = rows.filter(~is_marked).join(first, on="amount")
    in_time = others.filter(~(is_refund & (pl.col("day") < pl.col("since"))).fill_null(False))
    possible = in_time["amount"]
    sales = rows.filter(~is_marked, ~is_refund, (-amount).is_in(possible.implode()))["amount"]
    return Counter(possible), Counter(-sales)


def _is_mostly_among(wanted: Counter[float], given: Counter[float]) -> bool:
    return 2 * (wanted & given).total() >= wanted.total()
