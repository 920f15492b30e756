"""One of a few values, whatever its case and spacing."""

from collections.abc import Mapping

import polars as pl


def choice_of(text: pl.Expr, meanings: Mapping[str, str]) -> pl.Expr:
    """What each text means, or null. `meanings` gives the value for each way of writing it."""
    written = pl.select(_loosely(pl.lit(pl.Series(list(meanings)))).str.normalize("NFC")).to_series()
    return _loosely(text).replace_strict(dict(zip(written, meanings.values(), strict=True)), default=None)


def _loosely(text: pl.Expr) -> pl.Expr:
    return text.str.to_lowercase().str.replace_all(r"\b[-_]\b|[\s_]", "")
