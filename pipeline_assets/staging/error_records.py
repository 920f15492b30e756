"""Gathering the few records that need reasons, with the text that the reasons quote."""

from collections import defaultdict

import polars as pl

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.readers.sheets import source_text
from pipeline_assets.staging.casting import cell_text
from pipeline_assets.staging.format_inference import SourceFormat
from pipeline_assets.staging.raw_batches import RawBatch


class RecordsWithErrors:
    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self._found: dict[SourceFormat, list[tuple[pl.DataFrame, pl.DataFrame]]] = defaultdict(list)
        """As they were parsed, and as they were read."""

    def __len__(self) -> int:
        return sum(len(parsed) for found in self._found.values() for parsed, _ in found)

    def pick(self, positions: pl.Series, records: RawBatch, parsed: pl.DataFrame, source_format: SourceFormat) -> None:
        if len(positions):
            self._found[source_format].append((parsed[positions], records.rows(positions)))

    def take_all(self) -> pl.DataFrame:
        """The parsed values, with `<column>__text` and `_source_text`."""
        frames: list[pl.DataFrame] = []
        for source_format, found in self._found.items():
            parsed, read = (pl.concat(parts, how="diagonal_relaxed") for parts in zip(*found, strict=True))
            texts = read.with_columns(
                *(cell_text(column, source_format).alias(f"{column.name}__text") for column in self.feed.read),
                _source_text=source_text(source_format.header, source_format.form),
            )
            frames.append(parsed.hstack(texts.select("^.*__text$", "_source_text")))
        self._found.clear()
        return pl.concat(frames, how="diagonal_relaxed")
