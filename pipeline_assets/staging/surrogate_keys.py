"""Giving a surrogate key to each natural key by which a feed's files name the records of another."""

from collections import deque

import polars as pl

from pipeline_assets.declarations.columns import Reference
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.staging.references import NO_REFERENCE, lookup_table
from pipeline_assets.storage.connection import Row, Warehouse


class SurrogateKeys:
    """One thread may hand out keys while another, which has the warehouse, saves the new ones."""

    def __init__(self, warehouse: Warehouse, feed: Feed, reference: Reference, ignored: str) -> None:
        self._ignored = ignored
        self._table = lookup_table(feed, reference)
        rows = warehouse.tuples(
            f"select natural_key, surrogate_key, key from {self._table} where surrogate_key <> {NO_REFERENCE}"
        )
        self._known: dict[str, int] = {natural: surrogate for natural, surrogate, _ in rows}
        self._unsaved: deque[Row] = deque()
        of_record = {key: surrogate for _, surrogate, key in rows}
        self.synonyms: dict[int, int] = {surrogate: of_record[key] for _, surrogate, key in rows if key is not None}
        """Maps all surrogate keys of one record, such as those of its id and its serial, to one of them."""

    def of(self, natural_keys: pl.Series) -> pl.Series:
        natural_keys = natural_keys.str.replace_all(self._ignored, "")
        met = {natural: self._surrogate(natural) for natural in natural_keys.drop_nulls().unique(maintain_order=True)}
        return natural_keys.replace_strict(met, default=None, return_dtype=pl.Int32)

    def save(self, warehouse: Warehouse) -> None:
        warehouse.insert(self._table, [self._unsaved.popleft() for _ in range(len(self._unsaved))])

    def _surrogate(self, natural_key: str) -> int:
        if natural_key not in self._known:
            self._known[natural_key] = len(self._known) + 1
            self._unsaved.append({"surrogate_key": self._known[natural_key], "natural_key": natural_key})
        return self._known[natural_key]
