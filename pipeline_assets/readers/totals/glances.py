"""Quick looks at whole columns, which show that most batches have nothing but records."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from pipeline_assets.readers.headers import kind_of
from pipeline_assets.readers.totals.cents import cents
from pipeline_assets.readers.totals.labels import ANY_LABEL, is_a_label
from pipeline_assets.readers.totals.splits import SPLIT_MARK
from pipeline_assets.readers.totals.subtotals import MOST_ROWS

_INLINE_BYTES = 12
_FEW_CELLS = 1_000
_GROUPS_TRIED = _FIGURES_TRIED = 4


def labels_in(columns: list[pl.Series], header: set[str]) -> tuple[list[str], bool]:
    """And whether any of the header's names is among their texts. A call to Polars costs as much as many rows do."""
    if sum(map(len, columns)) < _FEW_CELLS:
        few = {text for column in columns for text in column.to_list() if text}
        return list(filter(is_a_label, few)), not few.isdisjoint(header)
    texts = pl.concat(column.unique().alias("") for column in columns)
    return texts.filter(texts.str.contains(ANY_LABEL)).to_list(), texts.is_in(
        pl.Series(list(header), dtype=pl.String).implode()
    ).any()


def is_patchy(column: pl.Series) -> bool:
    """Whether it is empty here and there."""
    return (column.has_nulls() or (column == "").any()) and bool(column.max())


def may_hold_a_label(column: pl.Series) -> bool:
    """Each label that is ASCII has one of these letters, or is as short as B/F."""
    return _may_hold(column, b"aAuU") or any(is_a_label(column[at] or "") for at in (0, -1))


def may_mark_a_split(column: pl.Series) -> bool:
    return _may_hold(column, b"lL") and column.str.contains(SPLIT_MARK).any()


def _may_hold(column: pl.Series, letters: bytes) -> bool:
    """One of these letters, or any that is not ASCII. A column of figures or codes costs next to nothing."""
    return any(not text.isascii() or any(letter in text for letter in letters) for text in _bytes_of(column))


def _bytes_of(column: pl.Series) -> Iterator[bytes]:
    """Its texts, in pieces. A piece that has no letter may be left out."""
    if len(column) < _FEW_CELLS:
        yield "".join(filter(None, column.to_list())).encode()
        return
    for chunk in column.get_chunks():
        # In Arrow's layout, each text has 16 bytes: its length, and then itself if it is short. Longer ones lie apart.
        _, views, *long_texts = chunk.to_arrow(compat_level=pl.CompatLevel.newest()).buffers()
        words = np.frombuffer(views or b"", np.uint32).reshape(-1, 4)
        short = (words[words[:, 0] <= _INLINE_BYTES] if long_texts else words).view(np.uint8)
        pieces = (short, *(np.frombuffer(text, np.uint8) for text in long_texts))
        yield from (bytes(piece) for piece in pieces if piece.max(initial=0) >= ord("A"))


def starts_with_groups(batch: pl.DataFrame, cells: Sequence[str]) -> bool:
    """Whether one of the first rows that lack a word adds up the rows since the one before, or up to the next."""
    if len(batch) < 4:
        return False
    top, rows = batch.head(MOST_ROWS), [batch.row(at, named=True) for at in (0, 1)]
    kinds = {cell: {kind_of(row[cell] or "") for row in rows} for cell in cells}
    figures = [cell for cell in cells if "number" in kinds[cell]][-_FIGURES_TRIED:]
    for cell in (cell for cell in cells if kinds[cell] & {"word", "date"} and is_patchy(top[cell])):
        lacking = np.flatnonzero((top[cell] == "").fill_null(True).to_numpy())[:_GROUPS_TRIED].tolist()
        for column in figures:
            values = [*map(cents, top[column].head(lacking[-1] + 1).to_list())]
            runs = ((before, at) for before, at in pairwise([-1, *lacking]) if at > before + 2)
            if any(0 != sum(values[before + 1 : at]) in (values[at], values[before]) for before, at in runs):
                return True
    return False


def has_gaps(batch: pl.DataFrame, cells: Sequence[str], is_worded: bool) -> bool:
    """Whether a row lacks its first label, as a bare total does; or may hold nothing but words, as a note does."""
    first = next((cell for cell in cells if kind_of(batch[cell][0] or "") in ("word", "date")), None)
    columns = (batch[cell] for cell in (first, cells[-1] if is_worded else None) if cell)
    return any(column.has_nulls() or (column == "").any() for column in columns)
