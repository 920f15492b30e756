"""The columns that say which amounts belong together: their currency, their side and their unit."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache

import polars as pl

from pipeline_assets.names import without_accents
from pipeline_assets.readers.values.currencies import is_currency
from pipeline_assets.scaffold.profile.columns import Examined
from pipeline_assets.scaffold.profile.roles import currency_in
from pipeline_assets.scaffold.profile.vocabulary import Topic, is_about, words_of

_SIDES = [("debit", "credit"), ("dr", "cr"), ("d", "c"), ("s", "h"), ("soll", "haben"), ("in", "out"), ("af", "bij")]
_SIDES += [("income", "expense"), ("expenses", "income"), ("deposit", "withdrawal"), ("einnahme", "ausgabe")]
_OPPOSITES = {second: first for first, second in _SIDES} | dict(_SIDES)
_SPELLINGS = {"debit": "de+b[ie]to?", "credit": "[ck]re+dito?", "dr": "db", "c": "k"}
_NO_FIGURES = re.compile(r"\D*")
_MOST_UNITS = 12


def splitting_columns(amounts: Sequence[Examined], columns: Sequence[Examined]) -> dict[Examined, list[Examined]]:
    """For each amount, the columns that give its currency, and say whether it is in or out if it has no sign."""
    is_signed = any((c.values < 0).any() for c in columns if c.is_number and not is_about(c.name, Topic.BALANCE))
    # At a till, which takes tips, Debit and Credit are kinds of card.
    cards = {"debit", "credit"} if any(c.is_number and is_about(c.name, Topic.TIP) for c in columns) else set()
    sides = (c for c in columns if not is_signed and set(map(str.lower, sides_of(c))) - (cards - set(words_of(c.name))))
    side = next(sides, None)
    currencies = _currencies(tuple(columns))
    of_each = {amount: _currency_of(amount, columns) for amount in amounts}
    if len(currencies) == 1 and (words := _qualifiers(currencies[0])):
        # An `Original Currency` is that of the `Original Amount` alone.
        named = {amount: currencies[0] for amount in amounts if words <= set(words_of(amount.name))}
        of_each = dict.fromkeys(amounts) | named if named else of_each
    # In a month with nothing paid abroad, both are empty.
    for awaited in (c for c in columns if c.kind == "empty" and is_about(c.name, Topic.CURRENCY)):
        of_each |= {a: awaited for a in _owners(awaited, amounts) if a.kind == "empty" and a is not awaited}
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
    if {"card", "funding"} & (words := set(words_of(column.name))) and not {"debit", "credit"} <= words:
        return []
    if column.kind == "text" and len(column.some_texts) <= 3:
        halves = next(iter(re.findall(r"(\w+) ?/ ?(\w+)", column.name)), ())
        given = {text.lower() for text in column.some_texts}
        if len(halves) == 2 and given & {half.lower() for half in halves}:  # As in D/K.
            return sorted({*column.some_texts, *(half for half in halves if half.lower() not in given)})
        started = [half for half in halves if any(text.startswith(half.lower()) for text in given)]
        # One letter starts many a word by chance, but a Chinese character is a word.
        if len(started) == 2 or any(unicodedata.east_asian_width(half[0]) == "W" for half in started):
            return sorted(column.some_texts)
        if any(given > set(pair) for pair in _SIDES if len(pair[0]) > 1) and is_about(column.name, Topic.DIRECTION):
            return [] if is_about(column.name, Topic.METHOD) else sorted(column.some_texts)
    values = sorted(column.some_texts) if _has_only(column, lambda text: side_word(text) in _OPPOSITES) else []
    if len(values) != 1:
        return values
    # Alone, S may be a size, and Credit a way to pay.
    [value], other = values, _OPPOSITES[side_word(values[0])]
    is_placed = is_about(column.name, Topic.DIRECTION) or (_is_nameless(column) and not column.text.has_nulls())
    if is_about(column.name, Topic.METHOD) or not (len(value) > 3 or is_placed):
        return []
    return sorted([value, other.upper() if value.isupper() else other.title() if value.istitle() else other])


def side_word(text: str) -> str:
    """`debit` for `Débit` and `Debet`, and any other word in lower case."""
    word = without_accents(text)
    return next((usual for usual, spellings in _SPELLINGS.items() if re.fullmatch(spellings, word)), word)


def has_doubtful_currency(amount: Examined, columns: Sequence[Examined]) -> bool:
    """Whether its name points to one currency column and its place to another, as with a fee after a conversion."""
    currencies = _currencies(tuple(columns))
    if not (own := _currency_of(amount, columns)) or _qualifiers(own):
        return False
    at = columns.index(amount)
    nearest = min(currencies, key=lambda column: (abs(columns.index(column) - at), column is not own))
    begins = min(map(columns.index, [nearest, *_owners(nearest, columns)]))
    return begins < at and (nearest.text.str.to_uppercase() != own.text.str.to_uppercase()).any()


def _currency_of(amount: Examined, columns: Sequence[Examined]) -> Examined | None:
    """`Converted Amount` is in the `Converted Currency`. Where names tell nothing, it is the one that stands beside."""
    if currency_in(amount.name) or not (currencies := _currencies(tuple(columns))):
        return None
    at, first = columns.index(amount), columns.index(currencies[0])
    beside = at + (1 if first and columns[first - 1].is_number else -1)

    def fit(currency: Examined) -> tuple[int, ...]:
        place, words = columns.index(currency), _qualifiers(currency)
        owners = [column for column in _owners(currency, columns) if column.is_number]
        is_free = not owners and currency.text.count() >= amount.text.count()
        return len(words) * (amount in owners), is_free and place == beside, not words, is_free, -abs(place - at)

    return max(currencies, key=fit)


def _owners(currency: Examined, columns: Sequence[Examined]) -> list[Examined]:
    """Those that are named after it, as `Local Amount` is after `Local Currency`."""
    words = _qualifiers(currency)
    return [column for column in columns if words and words <= set(words_of(column.name))]


def _qualifiers(currency: Examined) -> set[str]:
    return {word for word in words_of(currency.name) if not is_about(word, Topic.CURRENCY, Topic.CODE)}


@lru_cache(maxsize=1)
def _currencies(columns: tuple[Examined, ...]) -> list[Examined]:
    return [
        column
        for column in columns
        if _has_only(column, lambda text: is_currency(text.upper()) or is_currency(text))
        or (_has_only(column, lambda text: len(text) == 3) and _names_currencies(column))
        or (is_about("".join(words_of(column.name)[-1:]), Topic.CURRENCY) and _has_only(column, _NO_FIGURES.fullmatch))
    ]


def _names_currencies(column: Examined) -> bool:
    """We don't know every code, nor every word for them."""
    known = sum(map(is_currency, column.some_texts))
    return is_about(column.name, Topic.CURRENCY) or 2 * known >= len(column.some_texts)


def _has_only(column: Examined, fits: Callable[[str], object]) -> bool:
    return column.kind == "text" and all(map(fits, column.some_texts))


def memo_column(columns: Sequence[Examined]) -> Examined | None:
    """Such as PayPal's `Balance Impact`. A row that it calls a Memo moves no money, and often repeats a payment."""
    named = (column for column in columns if is_about(column.name, Topic.BALANCE))
    return next((c for c in named if _has_only(c, lambda text: side_word(text) in (*_OPPOSITES, "memo"))), None)


def is_memo(column: Examined) -> pl.Series:
    return column.text.str.contains("(?i)^m[eé]mo$").fill_null(False)


def sign_column(columns: Sequence[Examined]) -> Examined | None:
    """One of `+` and `-`, or one with no name that has CR here and there."""
    for column in (column for column in columns if column.kind == "text"):
        marks = {text.upper() for text in column.some_texts}
        if marks == {"+", "-"} or (marks == {"CR"} and _is_nameless(column)):
            return column
    return None


def _is_nameless(column: Examined) -> bool:
    return bool(re.fullmatch(r"column \d+", column.name))
