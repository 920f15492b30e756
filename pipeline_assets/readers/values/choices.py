"""One of a few values, whatever its case and spacing."""

from collections.abc import Mapping, Sequence

import polars as pl

from pipeline_assets.readers.values.cells import per_distinct_value, tidy_measure

YES = (
    "true",
    "yes",
    "y",
    "t",
    "1",
    "x",
    "✓",
    "ja",
    "wahr",
    "sim",
    "sí",
    "si",
    "oui",
    "vrai",
    "verdadeiro",
    "verdadero",
)
NO = ("false", "no", "n", "f", "0", "nein", "falsch", "nej", "não", "nao", "non", "faux", "falso")


def choice_of(text: pl.Expr, meanings: Mapping[str, str]) -> pl.Expr:
    """What each text means, or null. `meanings` gives the value for each way of writing it."""
    written = pl.select(_loosely(pl.lit(pl.Series(list(meanings))))).to_series()
    return _loosely(text).replace_strict(dict(zip(written, meanings.values(), strict=True)), default=None)


def translated(text: pl.Expr, nulls: Sequence[str], meanings: Mapping[str, str]) -> pl.Expr:
    """A file's own words as the feed's, and its sentinels as empty cells. Any other text stays."""
    meant = pl.coalesce(choice_of(text.fill_null(""), meanings), text) if meanings else text
    return pl.when(text.str.strip_chars().is_in(nulls)).then(pl.lit("")).otherwise(meant).name.keep()


def parse_booleans(text: pl.Series) -> pl.DataFrame:
    """Columns `value` and `is_bad`."""
    cell, meanings = pl.col("text"), dict.fromkeys(YES, True) | dict.fromkeys(NO, False)
    value = cell.str.to_lowercase().replace_strict(meanings, default=None, return_dtype=pl.Boolean)
    columns = {"value": value, "is_bad": cell.is_not_null() & value.is_null()}
    return per_distinct_value(text, lambda distinct: distinct.select(tidy_measure(cell)).select(**columns))


def _loosely(text: pl.Expr) -> pl.Expr:
    """A code that has been through a spreadsheet may be written `3130.0`."""
    plain = text.str.normalize("NFKC").str.to_lowercase().str.replace(r"^([0-9]+)\.0$", "${1}")
    return plain.str.replace_all(r"\b[-_]\b|[\s_]", "")
