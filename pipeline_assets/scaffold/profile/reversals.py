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


def cancelled(column: Examined, marks: Sequence[str], amounts: Sequence[Examined], day: Examined | None) -> Cancelled:
    text = column.text.str.to_lowercase()
    is_marked = text.is_in([mark.lower() for mark in marks]).fill_null(False) if marks else text.is_not_null()
    days = day.values.cast(pl.Date).to_physical() if day else pl.zeros(len(text), pl.Int32, eager=True)
    is_reversal = text.str.contains(f"{UNDONE.pattern}|revers").fill_null(False)
    if taken_back := [amount for amount in amounts if _mostly_reverse(amount.values, is_marked, days, is_reversal)]:
        return Cancelled(column, marks, taken_back[0], are_reversals=True)
    money = max(amounts, key=lambda amount: is_about(amount.name, Topic.MONEY))
    return Cancelled(column, marks, money, are_reversals=False)


def _mostly_reverse(amounts: pl.Series, is_marked: pl.Series, days: pl.Series, is_reversal: pl.Series) -> bool:
    """Where prices are fixed, a cancelled sale may have the amount of a refund by chance.

    Unless it is called a reversal, it is of another sale if one fits it, or if it came before the cancelled one.
    """
    if not (marked := Counter(-own for own in amounts.filter(is_marked) if own)):
        return False
    rows, amount = pl.DataFrame({"amount": amounts, "day": days}), pl.col("amount")
    is_rare = amount < 0 if (amounts > 0).sum() >= (amounts < 0).sum() else amount > 0
    first = rows.filter(is_marked).group_by(-amount).agg(since=pl.min("day"))
    others = rows.filter(~is_marked).join(first, on="amount")
    in_time = others.filter(~(is_rare & (pl.col("day") < pl.col("since"))).fill_null(False))["amount"]
    refunded = Counter(-rows.filter(~is_marked, ~is_rare)["amount"].drop_nulls())
    paired = (marked & ((Counter(in_time) - refunded) | Counter(amounts.filter(is_reversal & ~is_marked)))).total()
    return 2 * paired >= marked.total()
