"""Deposits and withdrawals that are printed without signs, each under a title of its own."""

from collections.abc import Sequence
from itertools import combinations

import polars as pl

from pipeline_assets.readers.sheets import ClaimKind
from pipeline_assets.readers.values.numbers import parse_numbers

_MOST_TITLES = 10


def with_sides(records: pl.DataFrame, amount: str, titles: Sequence[str | None]) -> pl.DataFrame:
    """With a minus under some titles, if one such choice alone leads from the opening balance to the closing one."""
    readings = (parse_numbers(records[amount], mark, is_exact=True, negative="DR")["value"] for mark in ".,")
    figures = records.select(
        "problem", value=max(readings, key=lambda values: values.count()), title=pl.Series(titles, dtype=pl.String)
    )
    lines = figures.filter(pl.col("problem").is_null())
    ends = [figures.filter(problem=kind.value)["value"].drop_nulls() for kind in (ClaimKind.OPENING, ClaimKind.CLOSING)]
    totals = dict(lines.group_by("title").agg(pl.col("value").sum()).filter(pl.col("value") != 0).rows())
    is_unsigned = (lines["value"] >= 0).fill_null(False).all()
    if not (is_unsigned and 1 < len(totals) <= _MOST_TITLES and all(len(end) == 1 for end in ends)):
        return records
    change = ends[1][0] - ends[0][0]
    choices = (chosen for size in range(len(totals) + 1) for chosen in combinations(totals, size))
    fitting = [out for out in choices if sum(-total if t in out else total for t, total in totals.items()) == change]
    if len(fitting) != 1:
        return records
    is_an_end = figures["problem"].is_in([ClaimKind.OPENING.value, ClaimKind.CLOSING.value]).fill_null(False)
    is_out = figures["title"].is_in(list(fitting[0])).fill_null(False) & (figures["value"] > 0) & ~is_an_end
    return records.with_columns(pl.when(is_out).then("-" + pl.col(amount)).otherwise(amount).alias(amount))
