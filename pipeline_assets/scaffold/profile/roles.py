"""What a column is for: naming a record, holding an amount, or saying which amounts belong together."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations, product

import numpy as np
import polars as pl

from pipeline_assets.readers.values.currencies import is_currency
from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of

PRICE = "a price or a rate"

_SIDES = [("debit", "credit"), ("dr", "cr"), ("d", "c"), ("s", "h"), ("soll", "haben"), ("in", "out"), ("af", "bij")]
_SIDES += [("income", "expense"), ("expenses", "income"), ("deposit", "withdrawal"), ("einnahme", "ausgabe")]
_OPPOSITES = {second: first for first, second in _SIDES} | dict(_SIDES)
_ROWS_FOR_A_PAIR = 20
_MOST_UNITS = 12
_MOST_TAX_RATES, _HIGHEST_TAX_RATE = 5, 30
_ROWS_FOR_A_PRODUCT, _COLUMNS_FOR_A_PRODUCT = 200, 12


def is_code(column: Examined) -> bool:
    """Whether its numbers name things. `Order total` and `Total no tax` are money all the same."""
    if not column.is_number or column.currencies or column.unit:
        return False
    if is_about(column.name, Topic.METHOD) and column.text.str.contains(r"[.,]\d\d$").any():
        return False  # What a till took by `Card`.
    last_word = "".join(words_of(column.name)[-1:])
    if is_about(column.name, Topic.CODE) and (is_about(last_word, Topic.CODE) or not _is_quantity(column.name)):
        return column.kind == "whole number" or not is_about(column.name, Topic.MONEY)
    if column.kind != "whole number" or not re.fullmatch(
        r"\d{9,}", column.text[column.text.is_not_null().arg_max() or 0]
    ):
        return False
    return column.text.drop_nulls().str.len_chars().n_unique() == 1 and not _is_quantity(column.name)


def awaits_amounts(column: Examined) -> bool:
    """Whether it is empty so far, and named like `Credit` or `Paid in (EUR)`, but not `Paid at` or `Tax name`."""
    words = [word for word in words_of(column.name) if word not in ("in", "out", "euro", "euros")]
    last = next((word for word in reversed(words) if not is_currency(word.upper())), "")
    return column.kind == "empty" and (_is_quantity(last) or words_of(column.name) in (["in"], ["out"]))


def why_not_summed(column: Examined) -> str:
    """What the column is, if its sum would mean nothing."""
    if is_code(column) or (not _is_quantity(column.name) and _counts_up(column) and len(column.text) > 3):
        return "an id"
    if is_about(column.name, Topic.TO_DATE):
        return "a total so far"
    if is_about(column.name, Topic.BALANCE):
        return "a balance"
    is_line_total = {"total", "extended", "final"} & set(words_of(column.name)) and not {"per", "pct"} & set(
        words_of(column.name)
    )
    if column.unit == "%" or (is_about(column.name, Topic.RATE) and not is_line_total):
        return PRICE
    if is_about(column.name, Topic.LEVEL, Topic.PERIOD) or _are_years(column):
        return "no amount"
    return "in several currencies" if len(column.currencies) > 1 else ""


def splitting_columns(amounts: Sequence[Examined], columns: Sequence[Examined]) -> dict[Examined, list[Examined]]:
    """For each amount, the columns that give its currency, and say whether it is in or out if it has no sign."""
    is_signed = any((c.values < 0).any() for c in columns if c.is_number and not is_about(c.name, Topic.BALANCE))
    # At a till, which takes tips, Debit and Credit are kinds of card.
    cards = {"debit", "credit"} if any(is_about(column.name, Topic.TIP) for column in columns) else set()
    sides = (c for c in columns if not is_signed and set(map(str.lower, sides_of(c))) - cards)
    side = next(sides, None)
    currencies = _currencies(tuple(columns))
    of_each = {amount: _currency_of(amount, currencies) for amount in amounts}
    if len(currencies) == 1 and (words := _qualifiers(currencies[0])):
        # An `Original Currency` is that of the `Original Amount` alone.
        named = {amount: currencies[0] for amount in amounts if words <= set(words_of(amount.name))}
        of_each = dict.fromkeys(amounts) | named if named else of_each
    # Pieces, kilograms and hours add up whatever they were paid in.
    measures = (a for a in amounts if is_about(a.name, Topic.COUNT, Topic.WEIGHT, Topic.DURATION))
    of_each |= {a: None for a in measures if not is_about(a.name, Topic.MONEY, Topic.RATE)}
    return {amount: list(filter(None, [of_each[amount], side])) for amount in amounts}


def unit_column(columns: Sequence[Examined]) -> Examined | None:
    """One that gives some quantities in kilograms and others in bags."""
    named = (column for column in columns if column.kind == "text" and is_about(column.name, Topic.UNIT))
    return next((c for c in named if 1 < c.text.drop_nulls().str.to_lowercase().n_unique() <= _MOST_UNITS), None)


def sides_of(column: Examined) -> list[str]:
    """The values of a column that says in or out. Where the files have only one, its opposite is still to come."""
    if column.kind == "text" and len(column.some_texts) <= 3:
        halves, given = [half.strip() for half in column.name.split("/")], {t.lower() for t in column.some_texts}
        if len(halves) == 2 and given & {half.lower() for half in halves}:  # As in D/K.
            return sorted({*column.some_texts, *(half for half in halves if half.lower() not in given)})
        if len(halves) == 2 and all(half and any(t.startswith(half.lower()) for t in given) for half in halves):
            return sorted(column.some_texts)
        if any(given > set(pair) for pair in _SIDES if len(pair[0]) > 1) and is_about(column.name, Topic.DIRECTION):
            return [] if is_about(column.name, Topic.METHOD) else sorted(column.some_texts)
    values = sorted(column.some_texts) if _has_only(column, lambda text: text.lower() in _OPPOSITES) else []
    if len(values) != 1:
        return values
    # Alone, S may be a size, and Credit a way to pay.
    [value], other = values, _OPPOSITES[values[0].lower()]
    if is_about(column.name, Topic.METHOD) or not (len(value) > 3 or is_about(column.name, Topic.DIRECTION)):
        return []
    return sorted([value, other.upper() if value.isupper() else other.title() if value.istitle() else other])


def has_doubtful_currency(amount: Examined, columns: Sequence[Examined]) -> bool:
    """Whether its name points to one currency column and its place to another, as with a fee after a conversion."""
    currencies = _currencies(tuple(columns))
    if not (own := _currency_of(amount, currencies)) or _qualifiers(own):
        return False
    at = columns.index(amount)
    nearest = min(currencies, key=lambda column: (abs(columns.index(column) - at), column is not own))
    return columns.index(nearest) < at and (nearest.text.str.to_uppercase() != own.text.str.to_uppercase()).any()


def _currency_of(amount: Examined, currencies: Sequence[Examined]) -> Examined | None:
    """`Converted Amount` is in the `Converted Currency`, and `Amount` in the `Currency`."""

    def fit(currency: Examined) -> tuple[int, int]:
        words = _qualifiers(currency)
        return len(words) if words <= set(words_of(amount.name)) else -1, currency.text.count()

    return max(currencies, key=fit, default=None)


def _qualifiers(currency: Examined) -> set[str]:
    return {word for word in words_of(currency.name) if not is_about(word, Topic.CURRENCY, Topic.CODE)}


@lru_cache(maxsize=1)
def _currencies(columns: tuple[Examined, ...]) -> list[Examined]:
    return [
        column
        for column in columns
        if _has_only(column, lambda text: is_currency(text.upper()) or is_currency(text))
        or (is_about(column.name, Topic.CURRENCY) and _has_only(column, lambda text: len(text) == 3))
        or (column.kind == "text" and is_about("".join(words_of(column.name)[-1:]), Topic.CURRENCY))
    ]


def _has_only(column: Examined, fits: Callable[[str], bool]) -> bool:
    return column.kind == "text" and all(map(fits, column.some_texts))


def repeated_amounts(amounts: Sequence[Examined], columns: Sequence[Examined]) -> dict[Examined, Examined]:
    """The amounts of a whole invoice that stand on each of its lines, with the column that names the invoice."""
    money = [a for a in amounts if is_about(a.name, Topic.MONEY) and not is_about(a.name, Topic.COUNT)]
    money = [amount for amount in money if "line" not in words_of(amount.name)]
    for document in (c for c in columns if is_about(c.name, Topic.DOCUMENT) and not c.is_dated and _is_like_an_id(c)):
        is_a_line = document.text.is_not_null() & document.text.is_duplicated()
        lines = {
            c: pl.DataFrame({"of": document.text, "value": c.values}).filter(is_a_line).drop_nulls()
            for c in columns
            if c.is_number
        }
        varying = [column for column, own in lines.items() if own.n_unique() > own["of"].n_unique()]
        same = [amount for amount in money if amount in lines and amount not in varying]
        doubled = [amount for amount in same if lines[amount].filter(pl.col("value") != 0).is_duplicated().any()]
        # Two lines may cost the same by chance, so the lines need figures of their own, or the amount a telling name.
        if any(varying or "total" in words_of(a.name) or is_about(a.name, Topic.DOCUMENT) for a in doubled):
            return {amount: document for amount in same if lines[amount].is_duplicated().any()}
    return {}


def memo_column(columns: Sequence[Examined]) -> Examined | None:
    """Such as PayPal's `Balance Impact`. A row that it calls a Memo moves no money, and often repeats a payment."""
    named = (column for column in columns if is_about(column.name, Topic.BALANCE))
    return next((c for c in named if _has_only(c, lambda text: text.lower() in (*_OPPOSITES, "memo"))), None)


def likely_key(columns: Sequence[Examined]) -> list[Examined]:
    """An id, or a pair such as an id and a time, that is nearly always filled and nearly never repeats."""
    return next(key_candidates(columns, least_distinct=0.8), [])


def key_candidates(columns: Sequence[Examined], least_distinct: float = 1) -> Iterator[list[Examined]]:
    rows = len(columns[0].text) if columns else 0
    filled = [column for column in columns if rows and column.cells.count() >= max(0.95, least_distinct) * rows]
    ids = [column for column in filled if _is_like_an_id(column)]
    labels = [column for column in filled if column in ids or (column.kind == "text" and rows >= _ROWS_FOR_A_PAIR)]
    pairs = [[label, day] for day in filled if day.is_dated for label in labels[:4]]
    pairs += [list(pair) for pair in combinations(ids[:3], 2)]
    for candidate in [*([column] for column in ids), *pairs]:
        sizes = [column.cells.n_unique() for column in candidate]
        distinct = pl.DataFrame([column.cells.alias(column.name) for column in candidate]).hash_rows().n_unique()
        # A key's pairs fill most of their grid. Other pairs are unique only by chance.
        fills_its_grid = len(candidate) == 1 or (min(sizes) > 1 and 2 * distinct >= sizes[0] * sizes[1])
        if distinct >= least_distinct * rows and fills_its_grid:
            yield candidate


def _are_years(column: Examined) -> bool:
    return (
        "year" in words_of(column.name) and column.kind == "whole number" and column.values.is_between(1990, 2100).all()
    )


def _is_quantity(name: str) -> bool:
    return is_about(name, Topic.MONEY, Topic.COUNT, Topic.WEIGHT)


def _is_like_an_id(column: Examined) -> bool:
    """Codes with digits in them, or whole numbers that count up."""
    if column.is_number:
        return is_code(column) or (_counts_up(column) and not _is_quantity(column.name))
    top = column.text.drop_nulls().head(200)
    has_digits = top.str.contains(r"^\S*\d\S*$").sum() >= 0.9 * len(top)
    return column.kind == "text" and (has_digits or is_about(column.name, Topic.CODE))


def _counts_up(column: Examined) -> bool:
    if column.kind != "whole number":
        return False
    rises = np.diff(values := column.values.drop_nulls().to_numpy())
    steps = max(np.count_nonzero(rises == 1), np.count_nonzero(rises == -1))
    if 0 < 0.7 * len(rises) <= steps and len(np.unique(values)) >= 0.8 * len(values):
        return True
    # The numbers of documents have gaps and repeats, but never turn back, and often come one after another.
    is_ordered = (rises >= 0).all() or (rises <= 0).all()
    return bool(is_ordered and steps >= max(2, np.count_nonzero(rises) / 3) and values.min() >= 100)


def sign_column(columns: Sequence[Examined]) -> Examined | None:
    """One of `+` and `-`, or one with no name that has CR here and there."""
    for column in (column for column in columns if column.kind == "text"):
        marks = {text.upper() for text in column.some_texts}
        if marks == {"+", "-"} or (marks == {"CR"} and re.fullmatch(r"column \d+", column.name)):
            return column
    return None


def tax_rates(amounts: Sequence[Examined]) -> list[Examined]:
    """A `VAT` of 20 beside amounts that lie far apart is a rate, since a tax grows with its amount."""
    taxes = [c for c in amounts if c.is_number and is_about(c.name, Topic.SALES_TAX)]
    others = [c for c in amounts if c.is_number and c not in taxes and is_about(c.name, Topic.MONEY)]

    def is_rate(tax: Examined) -> bool:
        rates = tax.values.filter(tax.values > 0)
        if not len(rates) or rates.n_unique() > _MOST_TAX_RATES or (rates >= _HIGHEST_TAX_RATE).any():
            return False
        beside = [other.values.filter(tax.values == rates.mode().sort()[0]).drop_nulls().abs() for other in others]
        spreads = [bool((values > 2 * values.min()).any()) for values in beside if len(values)]  # type: ignore[operator]
        return bool(spreads) and all(spreads)

    return list(filter(is_rate, taxes))


def unnamed_prices(amounts: Sequence[Examined]) -> list[Examined]:
    """Of two columns whose product is a third, the one that is not the quantity. If nothing tells, both."""
    figures = {
        c: c.values.head(_ROWS_FOR_A_PRODUCT).to_numpy() for c in amounts[:_COLUMNS_FOR_A_PRODUCT] if c.is_number
    }
    for (one, other), whole in product(combinations(figures, 2), figures):
        is_given = ~np.isnan(made := figures[one] * figures[other]) & (made != 0)
        are_ones = any((figures[factor][is_given] == 1).all() for factor in (one, other))
        fits = np.allclose(made[is_given], figures[whole][is_given], rtol=0, atol=0.0051)
        if fits and whole not in (one, other) and is_given.sum() > 1 and not are_ones:
            counts = [c for c in (one, other) if is_about(c.name, Topic.COUNT, Topic.WEIGHT, Topic.DURATION)]
            counts = counts or [c for c in (one, other) if c.kind == "whole number"]
            return [c for c in (one, other) if len(counts) != 1 or c not in counts]
    return []
