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


def cancelled(column: Examined, marks: Sequence[str], amounts: Sequence[Examined]) -> Cancelled:
    text = column.text.str.to_lowercase()
    is_marked = text.is_in([mark.lower() for mark in marks]).fill_null(False) if marks else text.is_not_null()
    if taken_back := [amount for amount in amounts if _mostly_reverse(amount.values, is_marked)]:
        return Cancelled(column, marks, taken_back[0], are_reversals=True)
    money = max(amounts, key=lambda amount: is_about(amount.name, Topic.MONEY))
    return Cancelled(column, marks, money, are_reversals=False)


def _mostly_reverse(amounts: pl.Series, is_marked: pl.Series) -> bool:
    """Where prices are fixed, a few cancelled sales have the amount of some refund by chance, and each fits one."""
    if not (marked := Counter(-own for own in amounts.filter(is_marked) if own)):
        return False
    paired = (marked & Counter(amounts.filter(~is_marked))).total()
    return 2 * paired >= marked.total()
