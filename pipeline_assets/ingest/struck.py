"""Records whose figures are struck through. People cross out what was a mistake, and also what has been paid."""

import polars as pl

from pipeline_assets.declarations.columns import Number
from pipeline_assets.declarations.settings import Layout
from pipeline_assets.ingest.headers.matching import HeaderMatcher, Match
from pipeline_assets.ingest.reshaping import NOT_KEPT
from pipeline_assets.readers.sheets import Sheet

_LEFT_OUT = f"{NOT_KEPT}only what is not struck through"


def struck_lines(sheet: Sheet, matcher: HeaderMatcher, match: Match) -> list[int]:
    """Of a sheet as it was read: those with a number struck through or, in a feed that has no numbers, any value."""
    if not sheet.struck:
        return []
    joined = dict(enumerate(matcher.joins(sheet.header).values(), len(sheet.header)))
    columns = {source.position: source.column for source in match.sources if source.position is not None}
    numbers = [at for at, name in columns.items() if isinstance(matcher.feed.column(name), Number)]
    cells = (cell for at in numbers or columns for cell in joined.get(at, [at]))
    return sorted({line for cell in cells for line in sheet.struck.get(cell, ())})


def with_struck_settled(records: pl.DataFrame, lines: list[int], layout: Layout) -> pl.DataFrame:
    """By today's setting, whatever an earlier one left out."""
    if not lines:
        return records
    problem, is_left_out = pl.col("problem"), pl.col("line").is_in(lines) & (layout.struck == "leave-out")
    settled = pl.coalesce(pl.when(problem != _LEFT_OUT).then(problem), pl.when(is_left_out).then(pl.lit(_LEFT_OUT)))
    return records.with_columns(settled)
