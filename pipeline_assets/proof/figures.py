"""Figures as whole numbers of a very small unit, so that their sums are exact and quick."""

from decimal import Decimal

import polars as pl

from pipeline_assets.formatting import as_figure

PLACES = 8
ONE = 10**PLACES


def as_units(values: pl.Series) -> pl.Series:
    return values.cast(pl.Decimal(38, PLACES)).to_physical()


def from_decimal(number: Decimal) -> int:
    return int(number.scaleb(PLACES))


def places_of(figure: int) -> int:
    return next(places for places in range(PLACES + 1) if figure % 10 ** (PLACES - places) == 0)


def as_decimal(figure: int) -> Decimal:
    return Decimal(f"{figure}e-{PLACES}")


def shown(figure: int) -> str:
    return as_figure(as_decimal(figure))


def as_series(figure: int) -> pl.Series:
    """Polars does no arithmetic between these and a plain number."""
    return pl.Series([figure], dtype=pl.Int128)
