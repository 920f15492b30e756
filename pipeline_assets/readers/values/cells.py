"""What every kind of value shares: blanks, spreadsheet errors, and parsing each distinct value once."""

from collections.abc import Callable

import polars as pl

from pipeline_assets.readers.values.evidence import Evidence, Votes

_PADDING = r"^[\s\x{200b}\x{feff}]+|[\s\x{200b}\x{feff}]+$"
_NO_VALUE = ["", "null", "NULL", "NA", "n/a", "N/A", "NaN", "-"]
# "Nan" and "Na" are names, so these spellings count only where a name can't be meant.
_NO_MEASURE = ["", "null", "na", "n/a", "nan", "none", "-", "--", "–", "—"]
SPREADSHEET_ERROR = r"^#(?:N/A|[A-Z/0_]+[!?]|#+)$"


def tidy_text(text: pl.Expr) -> pl.Expr:
    trimmed = text.str.replace_all(_PADDING, "").str.replace_all("[\u00a0\u202f]", " ").str.normalize("NFC")
    return pl.when(~trimmed.is_in(_NO_VALUE)).then(trimmed)


def tidy_measure(text: pl.Expr) -> pl.Expr:
    trimmed = text.str.replace_all(_PADDING, "").str.replace_all(r"\s", " ")
    return pl.when(~trimmed.str.to_lowercase().is_in(_NO_MEASURE)).then(trimmed)


def needs(usual: pl.Expr, other: pl.Expr) -> pl.Expr:
    """Compares a cell's two readings, either of which may be null."""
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
    """Counts a column that `needs` gave."""
    return Votes(*(int((evidence == kind.value).sum()) for kind in (Evidence.USUAL, Evidence.OTHER, Evidence.DOUBTFUL)))


def per_distinct_value(text: pl.Series, parse: Callable[[pl.LazyFrame], pl.LazyFrame]) -> pl.DataFrame:
    """Applies `parse` to a frame of the distinct values, in column `text`, and spreads its rows out again."""
    text = text.fill_null("")
    distinct = text.unique()
    parsed = parse(distinct.to_frame("text").lazy()).collect(engine="in-memory")
    return parsed[text.cast(pl.Enum(distinct)).to_physical()]
