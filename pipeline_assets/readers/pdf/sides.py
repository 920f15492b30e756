"""Which way the money went, where a statement says it by titles or by marks, and prints no signs."""

from collections.abc import Collection, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import polars as pl

from pipeline_assets.readers.sheets import ClaimKind
from pipeline_assets.readers.values.numbers import parse_numbers

_MOST_CHOICES = 2_000
"""Among more, one might fit by chance."""
ENDS = [ClaimKind.OPENING.value, ClaimKind.CLOSING.value]
_DEBIT, _CREDIT = r"(?i)^(.*\d) ?(?:DR|S)$", r"(?i)^(.*\d) ?(?:CR|H)$"


class Part(NamedTuple):
    """The rows under one title and one header, up to a total."""

    title: str
    names: tuple[str, ...]
    totals_above: int


def signs_of(
    records: pl.DataFrame, amount: str, parts: Sequence[Part], optional: Collection[tuple[str, ...]] = ()
) -> dict[Part, int]:
    """The one choice that leads from the opening balance to the closing one, if any.

    Zero leaves a part out. That is open to those under `optional` headers, which may list some payments again.
    """
    values = _values(records[amount])
    ends = [values.filter(records["problem"] == kind).drop_nulls() for kind in ENDS]
    lines = [(part, value) for part, value, no in zip(parts, values, records["problem"], strict=True) if no is None]
    if any(len(end) != 1 for end in ends) or any(value is None for _, value in lines):
        return {}
    totals = {part: sum(value for own, value in lines if own == part) for part in dict(lines)}
    totals = {part: total for part, total in totals.items() if total}
    signed = {part.names for part, value in lines if value < 0}
    options = [[1] + [-1] * (part.names not in signed) + [0] * (part.names in optional) for part in totals]
    choices = product(*options) if len(totals) > 1 and prod(map(len, options)) <= _MOST_CHOICES else iter(())
    change, sums = ends[1][0] - ends[0][0], list(totals.values())
    fitting = [one for one in choices if sum(sign * total for sign, total in zip(one, sums, strict=True)) == change]
    return dict(zip(totals, fitting[0], strict=True)) if len(fitting) == 1 else {}


def with_sides(records: pl.DataFrame, amount: str, parts: Sequence[Part], signs: dict[Part, int]) -> pl.DataFrame:
    is_out = pl.Series([signs.get(part) == -1 for part in parts]) & (_values(records[amount]) > 0)
    is_out &= ~records["problem"].is_in(ENDS).fill_null(False)
    return records.with_columns(pl.when(is_out).then("-" + pl.col(amount)).otherwise(amount).alias(amount))


def with_marks_as_signs(records: pl.DataFrame, amounts: Sequence[str]) -> pl.DataFrame:
    """Where one column has the payments and marks each one's side, a debit is money out, whatever the account."""
    lines = records.filter(pl.col("problem").is_null())
    is_marked = lines[amounts[0]].str.contains(f"{_DEBIT}|{_CREDIT}").all()
    if not (is_marked and (records["problem"] == ClaimKind.CLOSING.value).any()):
        return records
    figures = pl.concat(records[name] for name in amounts)
    if not figures.str.contains(f"{_DEBIT}|{_CREDIT}|^[^1-9]*$").all():
        return records
    return records.with_columns(pl.col(amounts).str.replace(_DEBIT, "-${1}").str.replace(_CREDIT, "${1}"))


def _values(cells: pl.Series) -> pl.Series:
    readings = (parse_numbers(cells, mark, is_exact=True, negative="DR")["value"] for mark in ".,")
    return max(readings, key=lambda values: values.count())
