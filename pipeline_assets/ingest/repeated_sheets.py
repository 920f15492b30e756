"""Refusing a workbook that has the same records on two sheets, such as each month and then all of them."""

from collections.abc import Sequence

import polars as pl

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.raw_store import scan_sheet
from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets.storage.ledger import StoredSheet
from pipeline_assets.wording import counted


def refuse_repeated_sheets(context: BusinessContext, feed: Feed, sheets: Sequence[StoredSheet]) -> None:
    """A key or a `Same` tells which records are one. With no day, equal rows may well be of different months."""
    sheets = [sheet for sheet in sheets if sheet.records > 1]
    if feed.key or feed.restated_by or not feed.day or len({sheet.name for sheet in sheets}) < 2:
        return
    rows = pl.concat(_distinct_rows(context, feed, sheet).with_columns(at=at) for at, sheet in enumerate(sheets))
    sizes = dict(rows.group_by("at").len().iter_rows())
    # Each row is paired with its first sheet alone, so that the pairs are no more than the rows.
    pairs = rows.group_by(first=pl.col("at").min().over("row"), later="at").len().sort("first", "later")
    for first, later, shared in pairs.iter_rows():
        names = sheets[first].name, sheets[later].name
        if names[0] != names[1] and shared > 1 and 2 * shared >= min(sizes[first], sizes[later]):
            raise RefusedFile(
                f"Its sheets {names[0]} and {names[1]} have {counted(shared, 'record')} in common, which would count "
                "twice. Name the sheets to read with sheets under [[layouts]] in pipeline.toml, "
                'or set sheets = "*" if they are different records.'
            )


def _distinct_rows(context: BusinessContext, feed: Feed, sheet: StoredSheet) -> pl.DataFrame:
    """A hash of each record's values, with those that a layout gives."""
    values = [
        pl.lit(source.constant, pl.String) if source.position is None else pl.col(f"c{source.position}")
        for source in sorted(sheet.sources, key=lambda source: source.column)
    ]
    records = scan_sheet(context, feed, sheet).filter(pl.col("problem").is_null())
    return records.select(row=pl.concat_str(values, separator="\0", ignore_nulls=True).hash()).unique().collect()
