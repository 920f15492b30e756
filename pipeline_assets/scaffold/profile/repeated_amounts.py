"""Telling an invoice's amount, which stands on each of its lines, from lines that happen to cost the same."""

import re
from collections.abc import Sequence
from itertools import product

import polars as pl

from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.roles import is_code, is_like_an_id
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of

_PART_OF_AN_AMOUNT = re.compile(r"(?:amount|fee|charge|payment) (?:type|description|detail)")


def repeated_amounts(amounts: Sequence[Examined], columns: Sequence[Examined]) -> dict[Examined, Examined]:
    """Each with the column that names the invoice."""
    money = [amount for amount in amounts if _is_money(amount) and not _is_of_a_line(amount, columns)]
    day = [column for column in columns if column.is_dated][:1]
    for document in filter(_names_a_document, columns):
        is_a_line = document.text.is_not_null() & document.text.is_duplicated()
        lines = {
            c: pl.DataFrame({"of": document.text, "value": c.values}).filter(is_a_line).drop_nulls()
            for c in (*(c for c in columns if c.is_number and not is_code(c)), *day)
        }
        varying = [column for column, own in lines.items() if own.n_unique() > own["of"].n_unique()]
        same = [a for a in money if a in lines and a not in varying and lines[a].is_duplicated().any()]
        if day and day[0].kind == "date" and day[0] in varying:  # They may be its payments, with their own amounts.
            same = [amount for amount in same if is_about(amount.name, Topic.DOCUMENT)] or same
        if any(_is_no_chance(amount, lines[amount], varying) for amount in same):
            return dict.fromkeys(same, document)
    return {}


def repeated_quantities(amounts: Sequence[Examined], columns: Sequence[Examined]) -> list[Examined]:
    """A marketplace gives an item a line for its price, its tax and each fee, and its quantity on them all.

    A shop may give the whole order's quantity on each of its lines.
    """
    parts = [c.text for c in columns if c.kind == "text" and _PART_OF_AN_AMOUNT.fullmatch(" ".join(words_of(c.name)))]
    orders = [c.text for c in columns if _names_a_document(c)]

    def is_repeated(quantity: Examined) -> bool:
        lines = pl.DataFrame({"order": orders[0], "quantity": quantity.values})
        if not parts:
            lines = lines.drop_nulls()
            is_named = {"total", "order"} <= set(words_of(quantity.name))
            return is_named and len(lines) > lines.n_unique() == lines["order"].n_unique()
        lines = lines.with_columns(part=parts[-1]).drop_nulls().unique()
        return 2 * lines.select("order", "quantity").is_duplicated().sum() > len(lines)

    return [c for c in amounts if orders and is_about(c.name, Topic.COUNT) and is_repeated(c)]


def _names_a_document(column: Examined) -> bool:
    return is_about(column.name, Topic.DOCUMENT) and not column.is_dated and is_like_an_id(column)


def _is_money(column: Examined) -> bool:
    is_named = is_about(column.name, Topic.MONEY) and not is_about(column.name, Topic.COUNT)
    return column.is_number and is_named and not is_code(column)


def _is_of_a_line(amount: Examined, columns: Sequence[Examined]) -> bool:
    """By its name, or by being each line's quantity times its price."""
    quantities, prices = (
        [c.values for c in columns if c.is_number and c is not amount and is_about(c.name, topic)]
        for topic in (Topic.COUNT, Topic.RATE)
    )
    gaps = ((quantity * price - amount.values).abs().drop_nulls() for quantity, price in product(quantities, prices))
    return "line" in words_of(amount.name) or any(len(gap) and (gap < 0.01).all() for gap in gaps)


def _is_no_chance(amount: Examined, lines: pl.DataFrame, varying: Sequence[Examined]) -> bool:
    """It takes a telling name, or lines with money of their own, or several invoices whose quantities differ."""
    doubled = lines.filter(pl.col("value") != 0, lines.is_duplicated())["value"].n_unique()
    if "total" in words_of(amount.name) or is_about(amount.name, Topic.DOCUMENT) or any(map(_is_money, varying)):
        return doubled > 0
    return doubled > 1 and any(column.is_number for column in varying)
