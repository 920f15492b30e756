"""Taking personal data out of a private feed's records before they are stored.

A name can land in any cell of a shifted or broken line, so a cell is kept only if it can't be one.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from pipeline_assets.declarations.columns import (
    Boolean,
    Choice,
    Column,
    Day,
    Duration,
    Name,
    Number,
    Person,
    Reference,
    TimeOfDay,
)
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.text_columns import is_free_text, kept_words
from pipeline_assets.ingest.pii.mask_key import MaskKey
from pipeline_assets.ingest.pii.redaction import NAME_WITHHELD, Redactor
from pipeline_assets.readers.values.cells import tidy_text
from pipeline_assets.readers.values.choices import NO, YES, choice_of
from pipeline_assets.readers.values.times import ONLY_DATE_WORDS
from pipeline_assets.storage.ledger import WITHHELD, Source

_NOT_A_CODE = r"^\D*$|\s|\p{L}{4}"
_TWO_WORDS_WITHOUT_DIGITS = r"(?:^|[,;])\s*\p{L}[\p{L}\p{M}.'’-]*(?:,? +\p{L}[\p{L}\p{M}.'’-]*)+\s*(?:$|[,;])"
_SURNAME = r"^[^\W\d]{4,}(?=,)|(?<= )[^\W\d]{4,}$"
_LIKE_A_NAME = r"\p{L}{4}|\p{L}\.? +\p{L}|^\s*\p{Lu}\p{Ll}{2}\s*$|[\p{Han}\p{Hangul}]{2}"
"""Tom is, where ABB and n/a are not."""


def mask_constants(sources: Sequence[Source], feed: Feed, key: MaskKey) -> list[Source]:
    """The sources as they are once masking has dropped the other cells and put these side by side."""
    masked, position = [], 0
    for source in sources:
        if source.constant is None:
            source, position = source._replace(position=position), position + 1
        elif isinstance(feed.column(source.column), Person):
            source = source._replace(constant=key.mask(source.constant))
        masked.append(source)
    return masked


def people_in(batch: pl.DataFrame, sources: Sequence[Source], feed: Feed, key: MaskKey) -> set[str]:
    """The masked names and surnames in the places for names: a cell, or a constant such as the sheet's name."""
    cells = (
        batch[f"c{source.position}"] if source.constant is None else pl.Series([source.constant])
        for source in sources
        if isinstance(feed.column(source.column), Person)
    )
    names = {name for cell in cells for name in cell.filter(cell.str.contains(_LIKE_A_NAME)).unique()}
    surnames = {found[0] for name in names if (found := re.search(_SURNAME, name.strip()))}
    return set(map(key.mask, names | surnames))


def without_names(names: Redactor, column: Column, text: str) -> str:
    """A cell that is only a name is a bad value. Otherwise the rest of it is kept.

    Where names belong, one word tells nobody: Rice is a product, whoever has that surname.
    """
    if isinstance(column, Name):
        names = replace(names, label=lambda name: NAME_WITHHELD if re.search(r"[\s,]", name) else name)
    return WITHHELD if (masked := names(text)).strip() == NAME_WITHHELD else masked


def mask_batch(
    batch: pl.DataFrame, sources: Sequence[Source], feed: Feed, key: MaskKey, names: Redactor
) -> pl.DataFrame:
    cells = [(f"c{source.position}", feed.column(source.column)) for source in sources if source.constant is None]
    batch = batch.with_columns(tidy_text(pl.col(cell), kept_words(column)) for cell, column in cells)
    is_suspect = pl.any_horizontal(
        pl.col("problem").is_not_null(),
        *(~is_harmless(pl.col(cell), column).fill_null(False) for cell, column in cells if column.required),
    )
    # With no name where the name belongs, it may have slipped into another cell.
    name_is_astray = pl.any_horizontal(
        False,
        *(~pl.col(c).str.contains(_LIKE_A_NAME).fill_null(False) for c, column in cells if isinstance(column, Person)),
    )

    def translated(cell: str, change: Callable[[str], str]) -> pl.Expr:
        changes = {text: change(text) for text in batch[cell].drop_nulls().unique()}
        return pl.col(cell).replace_strict(changes, default=None, return_dtype=pl.String)

    def masked(cell: str, column: Column) -> pl.Expr:
        text = pl.col(cell)
        if isinstance(column, Person):
            return translated(cell, key.mask)
        if isinstance(column, Reference):
            return pl.when(text.str.contains(_NOT_A_CODE)).then(translated(cell, key.seal)).otherwise(text)
        is_safe = is_harmless(text, column)
        if is_free_text(column):
            is_safe &= ~is_suspect & ~(name_is_astray & text.str.contains(_TWO_WORDS_WITHOUT_DIGITS))
            text = translated(cell, partial(without_names, names, column))
        return pl.when(text.is_null() | is_safe).then(text).otherwise(pl.lit(WITHHELD))

    return batch.select(
        "line",
        *(masked(cell, column).alias(f"c{position}") for position, (cell, column) in enumerate(cells)),
        *(pl.col(f"n{cell[1:]}").alias(f"n{at}") for at, (cell, _) in enumerate(cells) if f"n{cell[1:]}" in batch),
        text=pl.lit(None, pl.String),
        problem="problem",
    )


def is_harmless(text: pl.Expr, column: Column) -> pl.Expr:
    """Whether a cell has the shape of its column's values. Null for an empty cell."""
    has_no_letter = ~text.str.contains(r"\p{L}")
    match column:
        case Choice():
            return pl.when(text.is_not_null()).then(choice_of(text, column.meanings).is_not_null())
        case Boolean():
            return text.str.to_lowercase().is_in([*YES, *NO])
        case Day() | Duration() | TimeOfDay():
            return text.str.to_lowercase().str.contains(ONLY_DATE_WORDS) & text.str.contains(r"\d|^\W*$")
        case Number():
            has_one_short_word = text.str.contains(r"^\PL*\pL{1,3}\PL*$") & text.str.contains(r"\d")  # Such as a unit.
            return has_no_letter | has_one_short_word
        case _:
            # A line break or a JSON object inside a cell may have swallowed other cells.
            return ~text.str.contains(r'\n|^[\[{].*"')
