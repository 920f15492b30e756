"""A payment that stands above the parts that it is split into."""

from collections.abc import Iterator, Sequence

import polars as pl

from pipeline_assets.readers.headers import kind_of
from pipeline_assets.readers.sheets import SET_ASIDE
from pipeline_assets.readers.totals.cents import FEWEST_STEPS, cents, steps_in
from pipeline_assets.readers.totals.table import DOUBTFUL_TOTAL

SPLIT_MARK = r"(?i)^\W*split\b"
"""How home accounting programs mark such a payment."""
_SPLIT_PAYMENT = f"{SET_ASIDE}it is a payment whose parts stand below it"
_PART = f"{SET_ASIDE}it is a part of the payment above it"
_SAMPLE_ROWS = 50


def split_rows(batch: pl.DataFrame, cells: Sequence[str]) -> dict[int, str]:
    """A group has one day and one payee, and its first row is marked, or fills other cells than the rest.

    Where most such first rows add up the rest, they are no chance. One alone that has no mark may be.
    """
    kinds = {cell: set(map(kind_of, filter(None, batch[cell].head(_SAMPLE_ROWS)))) for cell in cells}
    days, words, figures = ([cell for cell in cells if kinds[cell] == {kind}] for kind in ("date", "word", "number"))
    for payee in words if days and figures else ():
        rows = batch.select(*cells, is_good=pl.col("problem").is_null())
        groups = list(_groups(rows, days[0], payee, words, figures))
        adding_up = [(group, is_marked) for group, is_marked in groups if _adds_up(batch, group, figures)]
        if 2 * len(adding_up) <= len(groups) or _may_be_chance(batch, adding_up, [days[0], *words], figures):
            continue
        found: dict[int, str] = {}
        for group, is_marked in adding_up:
            # Parts that have no day can't count in their payment's place.
            has_days = bool(batch[days[0]][group[1]])
            own, problem = (group[:1], _SPLIT_PAYMENT) if has_days else (group[1:], _PART)
            # Rows that merely lack a day are common, so with no mark it takes money going out.
            if is_marked or has_days or any(cents(batch[cell][group[0]]) < 0 for cell in figures):
                found |= dict.fromkeys(own, problem if is_marked or len(adding_up) > 1 else DOUBTFUL_TOTAL)
        return found
    return {}


def _groups(
    rows: pl.DataFrame, day: str, payee: str, words: list[str], figures: list[str]
) -> Iterator[tuple[range, bool]]:
    """Each with whether its first row is marked. One with figures of its own, such as a balance, is more than a sum."""

    def is_filled(cell: str) -> pl.Expr:
        return pl.col(cell).fill_null("") != ""

    def differs(cell: str) -> pl.Expr:
        return is_filled(cell) != is_filled(cell).shift(-1)

    same = (pl.when(is_filled(cell)).then(cell).forward_fill() for cell in (day, payee))
    is_marked = pl.any_horizontal(pl.col(cell).str.contains(SPLIT_MARK).fill_null(False) for cell in words)
    is_odd = (is_marked & ~is_marked.shift(-1)) | pl.any_horizontal(map(differs, [day, *words]))
    is_a_head = is_odd & is_filled(day) & is_filled(payee) & ~pl.any_horizontal(map(differs, figures))
    rows = rows.select("is_good", run=pl.struct(same).rle_id(), is_a_head=is_a_head, is_marked=is_marked)
    runs = rows.with_row_index().group_by("run", maintain_order=True)
    firsts = runs.agg(pl.first("index", "is_a_head", "is_marked"), pl.all("is_good"), pl.len())
    for first, size, has_mark in firsts.filter("is_a_head", "is_good", pl.col("len") > 2)[
        "index", "len", "is_marked"
    ].rows():
        yield range(first, first + size), has_mark


def _adds_up(batch: pl.DataFrame, group: range, figures: list[str]) -> bool:
    """In every column but those, such as an account's number, that have one value throughout."""
    columns = ([*map(cents, batch[cell][group.start : group.stop])] for cell in figures)
    amounts = [column for column in columns if len(set(column)) > 1]
    return bool(amounts) and all(whole == sum(parts) and sum(map(bool, parts)) > 1 for whole, *parts in amounts)


def _may_be_chance(batch: pl.DataFrame, groups: list[tuple[range, bool]], words: list[str], figures: list[str]) -> bool:
    """3 hours are often followed by 2 and 1. So figures that round need a cell that few other rows leave empty."""
    steps = (steps_in(map(cents, batch[cell][rows.start : rows.stop])) for rows, _ in groups for cell in figures)
    if any(is_marked for _, is_marked in groups) or max(steps) >= FEWEST_STEPS:
        return False
    sides = [rows[0] for rows, _ in groups], [row for rows, _ in groups for row in rows[1:]]
    for is_empty in (batch[cell].fill_null("") == "" for cell in words):
        if any(is_empty[rows].all() and 2 * len(rows) > is_empty.sum() for rows in sides):
            return False
    return True
