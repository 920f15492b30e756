"""Numbering the texts by which a feed's files name the records of another."""

from collections import deque

import polars as pl

from pipeline_assets.declarations.columns import Reference
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.staging.references import NO_REFERENCE, lookup_table
from pipeline_assets.storage.connection import Row, Warehouse


class SurrogateKeys:
    """One thread may number tokens while another, which has the warehouse, saves the new ones."""

    def __init__(self, warehouse: Warehouse, feed: Feed, reference: Reference) -> None:
        self._table = lookup_table(feed, reference)
        rows = warehouse.tuples(f"select token, number, key from {self._table} where number <> {NO_REFERENCE}")
        self._numbers: dict[str, int] = {token: number for token, number, _ in rows}
        self._unsaved: deque[Row] = deque()
        of_key = {key: number for _, number, key in rows}
        self.synonyms: dict[int, int] = {number: of_key[key] for _, number, key in rows if key is not None}
        """Gives the tokens that name one record one number."""

    def numbers(self, surrogate_keys: pl.Series) -> pl.Series:
        met = {token: self._number(token) for token in surrogate_keys.drop_nulls().unique(maintain_order=True)}
        return surrogate_keys.replace_strict(met, default=None, return_dtype=pl.Int32)

    def save(self, warehouse: Warehouse) -> None:
        warehouse.insert(self._table, [self._unsaved.popleft() for _ in range(len(self._unsaved))])

    def _number(self, token: str) -> int:
        if token not in self._numbers:
            self._numbers[token] = len(self._numbers) + 1
            self._unsaved.append({"number": self._numbers[token], "token": token})
        return self._numbers[token]
