"""What a column is for: naming a record, or holding an amount."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np
import polars as pl

from pipeline_assets.readers.values.currencies import is_currency
from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of

PRICE = "a price or a rate"

_DATE = re.compile(r"(?i)(?:(?<!to )\bdate|datum)$")
_ROWS_FOR_A_PAIR, _ROWS_FOR_AN_ITEM = 20, 2_000
_ROWS_BEYOND_CHANCE, _GREATEST_STEP = 5, 0.02
_MOST_TAX_RATES, _HIGHEST_TAX_RATE = 5, 30
_ROWS_FOR_A_PRODUCT, _COLUMNS_FOR_A_PRODUCT = 200, 12


def is_code(column: Examined) -> bool:
    """Whether its numbers name things. `Order total` and `Total no tax` are money all the same."""
    if not column.is_number or column.currencies or column.unit:
        return False
    if is_about(column.name, Topic.METHOD) and column.text.str.contains(r"[.,]\d\d$").any():
        return False  # What a till took by `Card`.
    words = words_of(re.sub(r"(?<=\w) ?\(.*\)$", "", column.name))
    last_word = " ".join(words[-2:] if words[-1:] in (["centre"], ["center"]) else words[-1:])
    if column.kind == "whole number" and len(words) == 1 and is_about(last_word, Topic.PARTY):
        return True
    if is_about(last_word, Topic.CODE) or (is_about(column.name, Topic.CODE) and not _is_quantity(column.name)):
        return column.kind == "whole number" or not (is_about(column.name, Topic.MONEY) or _looks_like_money(column))
    if column.kind != "whole number" or not re.fullmatch(
        r"\d{9,}", column.text[column.text.is_not_null().arg_max() or 0]
    ):
        return False
    return column.text.drop_nulls().str.len_chars().n_unique() == 1 and not _is_quantity(column.name)


def _looks_like_money(column: Examined) -> bool:
    """Codes with a point, as in a chart of accounts, have one length and no sign."""
    has_cents = column.text.str.contains(r"[.,]\d\d$").all()
    return (column.values < 0).any() or (has_cents and column.text.drop_nulls().str.len_chars().n_unique() > 1)


def currency_in(header: str) -> str:
    """As in `Amount in EUR`."""
    return next(filter(is_currency, re.findall(r"(?<![A-Za-z])[A-Z]{3}(?![A-Za-z])", header)), "")


def awaits_amounts(column: Examined) -> bool:
    """Whether it is empty so far, and named like `Credit` or `Gutschrift CHF`, but not `Paid at` or `Tax name`."""
    words = [word for word in words_of(column.name) if word not in ("in", "out", "euro", "euros")]
    last = next((word for word in reversed(words) if not is_currency(word.upper())), "")
    is_named = _is_quantity(last) or bool(currency_in(column.name)) or words_of(column.name) in (["in"], ["out"])
    return column.kind == "empty" and is_named


def why_not_summed(column: Examined) -> str:
    """What the column is, if its sum would mean nothing."""
    if is_code(column) or (not _is_quantity(column.name) and _counts_up(column) and len(column.text) > 3):
        return "an id"
    if column.name == "column 1" and column.kind == "whole number" and column.values.is_unique().all():
        return "an id"  # As under a `#`.
    if not _is_quantity(column.name) and _is_one_number(column):
        return "an id"
    if is_about(column.name, Topic.TO_DATE) or _only_grows(column):
        return "a total so far"
    if is_about(column.name, Topic.BALANCE):
        return "a balance"
    words = set(words_of(column.name))
    is_line_total = words & {"total", "extended", "final"} and not words & {"per", "pct", "unit", "each"}
    if column.unit == "%" or _is_a_share_off(column) or (is_about(column.name, Topic.RATE) and not is_line_total):
        return PRICE
    if is_about(column.name, Topic.LEVEL, Topic.PERIOD) or _are_years(column) or _DATE.search(column.name):
        return "no amount"
    return "in several currencies" if len(column.currencies) > 1 else ""


def likely_key(columns: Sequence[Examined]) -> list[Examined]:
    """An id, or a pair such as an id and a time, that is nearly always filled and nearly never repeats."""
    return next(key_candidates(columns, least_distinct=0.8), [])


def key_candidates(columns: Sequence[Examined], least_distinct: float = 1) -> Iterator[list[Examined]]:
    rows = len(columns[0].text) if columns else 0
    filled = [column for column in columns if rows and column.cells.count() >= max(0.95, least_distinct) * rows]
    ids = [column for column in filled if is_like_an_id(column)]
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


def _is_one_number(column: Examined) -> bool:
    """As that of a branch or a till is, in every row."""
    given = column.text.drop_nulls()
    is_bare = len(given) >= _ROWS_BEYOND_CHANCE and re.fullmatch(r"\d{3,}", given[0]) and int(given[0]) % 10
    return bool(is_bare) and (given == given[0]).all()


def _are_years(column: Examined) -> bool:
    return (
        "year" in words_of(column.name) and column.kind == "whole number" and column.values.is_between(1990, 2100).all()
    )


def _is_a_share_off(column: Examined) -> bool:
    """As 0.15 is, under `Discount`."""
    is_bare = words_of(column.name) == ["discount"] and column.kind == "number" and not column.currencies
    return is_bare and column.values.is_between(0, 1, closed="left").all()


def _is_quantity(name: str) -> bool:
    return is_about(name, Topic.MONEY, Topic.COUNT, Topic.WEIGHT)


def is_like_an_id(column: Examined) -> bool:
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


def _only_grows(column: Examined) -> bool:
    """As a meter's readings do, and by little. A list that is sorted by its amount spreads further."""
    if not column.is_number or _is_quantity(column.name) or column.currencies:
        return False
    rises = np.diff(values := column.values.drop_nulls().to_numpy())
    is_steady = (rises >= 0).all() and np.count_nonzero(rises) >= max(_ROWS_BEYOND_CHANCE, len(rises) / 2)
    return bool(is_steady and np.median(rises) < _GREATEST_STEP * np.median(values))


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


def of_either_side(amounts: Sequence[Examined]) -> list[Examined]:
    """An `Amount` that has each line's `Debit` or its `Credit`, and no sign that tells which."""
    sides = [c for c in amounts if c.is_number and {"debit", "credit"} & set(words_of(c.name))]
    sides = [side for side in sides if not is_about(side.name, Topic.METHOD)]
    if len(sides) != 2:
        return []
    one, other = (side.values.fill_null(0).abs() for side in sides)
    if (one * other > 0).any():  # Then they are what a till took by each kind of card.
        return []
    figures = {c: c.values.fill_null(0) for c in amounts if c.is_number and c not in sides}
    return [
        column
        for column, own in figures.items()
        if (own.abs() == one + other).all() and not ((own == one - other).all() or (own == other - one).all())
    ]


def is_for_the_whole_line(price: Examined, columns: Sequence[Examined]) -> bool:
    """A till's `Price` may be that of all the line's pieces. Then it grows with their number, for the same item."""
    grows, stays = _items_whose_amount_grows_or_stays(price, columns)
    return grows > 1 + 2 * stays


def is_of_one_sale(price: Examined, columns: Sequence[Examined]) -> bool:
    """A booking has a price, a day, a guest or a number, and no quantity. A list of prices has no guest."""
    words = words_of(price.name)
    if words[-1] not in ("price", "preis", "prix", "precio", "preco") or is_about(" ".join(words[:-1]), Topic.RATE):
        return False
    numbers = [c for c in columns if c.is_number and c is not price and not is_code(c)]
    has_quantity = any(not is_about(c.name, Topic.MONEY, Topic.RATE) for c in numbers)
    has_amount = any(2 * c.values.abs().sum() >= price.values.abs().sum() for c in numbers)
    is_a_sale = any(is_about(c.name, Topic.SALE, Topic.DOCUMENT) for c in columns)
    return (
        is_a_sale
        and not (has_quantity or has_amount)
        and any(c.is_dated and not is_about(c.name, Topic.VALIDITY) for c in columns)
    )


def is_for_one_piece(amount: Examined, columns: Sequence[Examined]) -> bool:
    """As an app store's `Proceeds` are, and a broker's aren't. Any other that stays the same may be a flat fee."""
    if not (amount.is_number and "proceeds" in words_of(amount.name)):
        return False
    grows, stays = _items_whose_amount_grows_or_stays(amount, columns)
    return stays > 0 and not grows


def _items_whose_amount_grows_or_stays(price: Examined, columns: Sequence[Examined]) -> tuple[int, int]:
    quantities = [c for c in columns if c.is_number and c is not price and is_about(c.name, Topic.COUNT)]
    if len(quantities) != 1:
        return 0, 0
    quantity, charged = pl.col("quantity"), pl.col("price")
    lines = pl.DataFrame({"quantity": quantities[0].values, "price": price.values}).head(_ROWS_FOR_AN_ITEM)
    grows = stays = 0
    for label in (column for column in columns if column.kind == "text"):
        items = (
            lines.with_columns(item=label.text.head(_ROWS_FOR_AN_ITEM)).drop_nulls().filter(quantity != 0, charged > 0)
        )
        kinds = items.group_by("item").agg(pl.all().n_unique(), each=(charged / quantity).round(2).n_unique())
        several = kinds.filter(quantity > 1)
        grows, stays = max(grows, int((several["each"] == 1).sum())), max(stays, int((several["price"] == 1).sum()))
    return grows, stays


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
