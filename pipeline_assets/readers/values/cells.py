"""What every kind of value shares: blanks, spreadsheet errors, and parsing each distinct value once."""

from collections.abc import Callable, Collection

import numpy as np
import polars as pl

from pipeline_assets.readers.values.evidence import Evidence, Votes
from pipeline_assets.readers.values.zawgyi import in_unicode

_PADDING = r"^[\s\x00\x{200b}\x{200e}\x{200f}\x{feff}]+|[\s\x00\x{200b}\x{200e}\x{200f}\x{feff}]+$"
_NO_VALUE = ["", "null", "NULL", "n/a", "N/A", "NaN"]
PLACEHOLDERS = ("NA", "-")
"""No value in most columns. In text they may be North America, or a minus."""
# "Nan" and "Na" are names, so these spellings count only where a name can't be meant.
_NO_MEASURE = ["", "null", "na", "n/a", "nan", "none", "-", "--", "–", "—"]
DITTO = r"""^\s*(?:"|''|〃|“|”|„|(?i:ditto|-do-))\s*$"""
SPREADSHEET_ERROR = r"^#(?:N/A|[A-Z/0_]+[!?]|#+)$"
_FULL_WIDTH = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | {"￥": "¥", "￡": "£"}
# Arabic, Persian, Devanagari, Bengali, Thai and Burmese.
_DIGITS = {chr(zero + n): str(n) for zero in (0x660, 0x6F0, 0x966, 0x9E6, 0xE50, 0x1040) for n in range(10)}


def tidy_text(text: pl.Expr, keeps: Collection[str] = ()) -> pl.Expr:
    """`keeps` are the spellings of no value that are values here."""
    return _unless_empty(_unwrapped(text).str.replace_all("[\u00a0\u202f]", " ").str.normalize("NFC"), keeps)


def tidy_texts(text: pl.Series, keeps: Collection[str] = ()) -> pl.Series:
    """The same for a series, with Zawgyi made Unicode. Plain ASCII, as in most exports, skips nearly all of it."""
    cell, is_plain = pl.col("text"), not text.str.contains(r"^[ =]|[^ -~]| $").any()
    tidied = _unless_empty(cell, keeps) if is_plain else tidy_text(cell, keeps)
    return (text if is_plain else in_unicode(text)).to_frame("text").select(tidied).to_series()


def _unless_empty(text: pl.Expr, keeps: Collection[str]) -> pl.Expr:
    return pl.when(~text.is_in([word for word in (*_NO_VALUE, *PLACEHOLDERS) if word not in keeps])).then(text)


def tidy_measure(text: pl.Expr) -> pl.Expr:
    trimmed = _unwrapped(text).str.replace_all(r"\s", " ").str.replace_many(_FULL_WIDTH | _DIGITS)
    return pl.when(~trimmed.str.to_lowercase().is_in(_NO_MEASURE)).then(trimmed)


def _unwrapped(text: pl.Expr) -> pl.Expr:
    """Exports write `="0123"` to keep a spreadsheet from dropping the zero."""
    return text.str.replace_all(_PADDING, "").str.replace(r'^="([^"]*)"$', "${1}")


def evidence_of(usual: pl.Expr, other: pl.Expr) -> pl.Expr:
    """The `Evidence` in a cell's two readings, either of which may be null. Parsers give it as `needs`."""
    return (
        pl.when(usual.eq_missing(other))
        .then(Evidence.NEITHER.value)
        .when(other.is_null())
        .then(Evidence.USUAL.value)
        .when(usual.is_null())
        .then(Evidence.OTHER.value)
        .otherwise(Evidence.DOUBTFUL.value)
        .cast(pl.UInt8)
    )


def votes_of(evidence: pl.Series) -> Votes:
    """Counts a column that `evidence_of` gave."""
    cells, kinds = evidence.to_numpy(), (Evidence.USUAL, Evidence.OTHER, Evidence.DOUBTFUL)
    return Votes(*(int(np.count_nonzero(cells == kind.value)) for kind in kinds))


def per_distinct_value(text: pl.Series, parse: Callable[[pl.LazyFrame], pl.LazyFrame]) -> pl.DataFrame:
    """Applies `parse` to a frame of the distinct values, in column `text`, and spreads its rows out again."""
    text = text.fill_null("")
    distinct = text.unique()
    parsed = parse(distinct.to_frame("text").lazy()).collect(engine="in-memory")
    return parsed[text.cast(pl.Enum(distinct)).to_physical()]
