"""What a column is for: naming a record, holding an amount, or saying which amounts belong together."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from pipeline_assets.readers.values.currencies import is_currency
from pipeline_assets.reporting.profile.columns import Examined
from pipeline_assets.reporting.profile.vocabulary import Topic, is_about, words_of

_SIDES = {"debit", "credit", "dr", "cr", "d", "c", "s", "h", "soll", "haben", "in", "out", "af", "bij"}
_SIDES |= {"income", "expense", "expenses", "deposit", "withdrawal", "einnahme", "ausgabe"}
_UNSETTLED = r"(?i)^(?:fail|cancel|void|den[iy]|declin|pending|rever[st]|refunded|draft|unpaid|storn|vorgemerkt)"
_COLUMNS_FROM_A_BALANCE = 20
_ROWS_FOR_A_PAIR = 20


def is_code(column: Examined) -> bool:
    """Whether its numbers name things. `Order total` and `Total no tax` are money all the same."""
    if not column.is_number or column.currencies or column.unit:
        return False
    last_word = "".join(words_of(column.name)[-1:])
    if is_about(column.name, Topic.CODE) and (is_about(last_word, Topic.CODE) or not _is_quantity(column.name)):
        return column.kind == "whole number" or not is_about(column.name, Topic.MONEY)
    lengths = column.text.drop_nulls().str.len_chars()
    is_long = lengths.n_unique() == 1 and lengths[0] >= 9
    return column.kind == "whole number" and is_long and not _is_quantity(column.name)


def why_not_summed(column: Examined, columns: Sequence[Examined]) -> str:
    """What the column is, if its sum would mean nothing."""
    if is_code(column) or (not _is_quantity(column.name) and _counts_up(column) and len(column.text) > 3):
        return "an id"
    if is_about(column.name, Topic.BALANCE) or _is_running_total(column, columns):
        return "a balance"
    is_line_total = {"total", "extended"} & set(words_of(column.name)) and not {"per", "pct"} & set(
        words_of(column.name)
    )
    if column.unit == "%" or (is_about(column.name, Topic.RATE) and not is_line_total):
        return "a price or a rate"
    if is_about(column.name, Topic.LEVEL, Topic.PERIOD):
        return "no amount"
    return "in several currencies" if len(column.currencies) > 1 else ""


def splitting_column(columns: Sequence[Examined]) -> Examined | None:
    """The column that gives each amount's currency, or else says whether an amount with no sign is in or out."""
    texts = {column: set(column.text.drop_nulls().unique().head(200)) for column in columns if column.kind == "text"}
    currencies = [
        column
        for column, values in texts.items()
        if all(is_currency(value.upper()) or is_currency(value) for value in values)
        or (is_about(column.name, Topic.CURRENCY) and all(len(value) == 3 for value in values))
    ]
    currency = max(currencies, key=lambda column: column.text.count(), default=None)
    is_signed = any((c.values < 0).any() for c in columns if c.is_number and not is_about(c.name, Topic.BALANCE))
    sides = [c for c, values in texts.items() if len(values) > 1 and {value.lower() for value in values} <= _SIDES]
    return sides[0] if sides and not is_signed and not (currency and len(texts[currency]) > 1) else currency


def unsettled_column(columns: Sequence[Examined]) -> tuple[Examined, list[str]] | None:
    """A status column with values such as Failed or Pending, and those values."""
    for column in columns:
        if column.kind == "text" and is_about(column.name, Topic.STATUS):
            values = column.text.drop_nulls().unique().sort()
            if unsettled := values.filter(values.str.contains(_UNSETTLED)).to_list():
                return column, unsettled
    return None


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
    values = column.values.drop_nulls()
    rises = values.diff().drop_nulls()
    is_distinct = values.n_unique() >= 0.8 * len(values)
    return len(rises) > 0 and is_distinct and max((rises == 1).sum(), (rises == -1).sum()) >= 0.7 * len(rises)


def _is_running_total(column: Examined, columns: Sequence[Examined]) -> bool:
    """Whether it moves from row to row by the size of an amount near it, with the newest row first or last."""
    if not column.is_number or is_about(column.name, Topic.MONEY, Topic.COUNT):
        return False
    at, steps = columns.index(column), np.abs(np.diff(column.first_numbers))
    nearby = columns[max(0, at - _COLUMNS_FROM_A_BALANCE) : at + _COLUMNS_FROM_A_BALANCE + 1]
    amounts = np.abs([other.first_numbers for other in nearby if other.is_number and other is not column])
    if not len(amounts) or len(set(known := steps[~np.isnan(steps)])) < 3:
        return False
    fits = ((np.abs(steps - moved_by) < 0.005).any(axis=0).sum() for moved_by in (amounts[:, 1:], amounts[:, :-1]))
    return bool(max(fits) >= 0.9 * len(known))
