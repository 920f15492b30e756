"""From a batch of parsed values to typed records. Only the columns that need SQL go through DuckDB."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
import polars as pl
import pyarrow as pa

from pipeline_assets.declarations.columns import Choice, Column, Day, Exact, Reference
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import quoted
from pipeline_assets.staging.tables import errors_table, typed_schema
from pipeline_assets.staging.validation import Validator, is_in_span
from pipeline_assets.storage.connection import Warehouse

_SAME_IN_POLARS = {
    "BIGINT": pl.Int64(),
    "BOOLEAN": pl.Boolean(),
    "DATE": pl.Date(),
    "DOUBLE": pl.Float64(),
    "TIMESTAMP": pl.Datetime("us"),
    "VARCHAR": pl.String(),
}


class Typist:
    def __init__(self, warehouse: Warehouse, context: BusinessContext, feed: Feed) -> None:
        self.warehouse, self.feed, self._tomorrow = warehouse, feed, context.tomorrow
        self._validator = lru_cache(lambda sound: Validator(context, feed, sound=sound))

    def typed(self, parsed: pl.DataFrame) -> pa.Table:
        """In the same order."""
        validator = self._validator(self._sound(parsed))
        found = {"_sheet": parsed["sheet_id"].to_arrow(), "source_line": parsed["source_line"].to_arrow()}
        if validator.has_work:
            with self._querying(parsed.with_row_index("_row"), validator, Validator.records_sql) as query:
                worked_out = self.warehouse.connection.sql(query).to_arrow_table()
            worked_out = _in_order(worked_out)
            found |= zip(worked_out.column_names, worked_out.columns, strict=True)
        else:
            found |= dict.fromkeys(["_rejected", "_has_errors"], parsed["_problem"].is_not_null().to_arrow())
        return pa.table(
            {
                name: found[name] if name in found else _as_declared(parsed[name], self.feed.column(name)).to_arrow()
                for name in typed_schema(self.feed)
            }
        )

    def insert_errors(self, parsed: pl.DataFrame) -> None:
        """Takes records that have errors, with the texts that the reasons quote."""
        with self._querying(parsed, self._validator(self._sound(parsed)), Validator.errors_sql) as query:
            self.warehouse.execute(f"insert into {errors_table(self.feed)} {query}")

    def faults(self, parsed: pl.DataFrame) -> list[tuple[str, str]]:
        """Takes the same, and gives each fault's column and reason."""
        with self._querying(parsed, self._validator(frozenset()), Validator.faults_sql) as query:
            return [(fault[0], fault[1]) for fault in self.warehouse.column(query) if fault]

    def _sound(self, parsed: pl.DataFrame) -> frozenset[str]:
        """The columns that are staged as they were parsed, since their ends show that every value is good."""
        if self.feed.keeps_invalid and parsed["_problem"].count():  # A broken line loses most of its values.
            return frozenset()
        plain = (c for c in self.feed.read if not (c.convert or isinstance(c, Reference)) and _has_polars_type(c))
        return frozenset(
            c.name for c in plain if not parsed[f"{c.name}__bad"].any() and self._is_good(parsed[c.name], c)
        )

    def _is_good(self, values: pl.Series, column: Column) -> bool:
        if column.required and values.has_nulls():
            return False
        if isinstance(column, Day) and values.count():
            days = values.cast(pl.Date)
            return is_in_span(column, days.min(), days.max(), self._tomorrow)  # type: ignore[arg-type]
        # Parsing gives a choice no other value than those that it allows.
        return isinstance(column, Choice) or not column.allowed or column.allows_all_between(values.min(), values.max())

    @contextmanager
    def _querying(
        self, values: pl.DataFrame, validator: Validator, select: Callable[[Validator], str]
    ) -> Iterator[str]:
        """A query over a batch. A flag that no record has goes in as a constant, so that DuckDB drops its work."""
        unneeded = {column.name for column in self.feed.read} - {column.name for column in validator.read}
        values = values.drop((f"{name}{part}" for name in unneeded for part in ("", "__bad", "__text")), strict=False)
        unset = {c.name: "false" for c in values if c.name.endswith(("__bad", "__is_converted")) and not c.any()}
        unset |= {"_problem": "null::varchar"} if not values["_problem"].count() else {}
        constants = "".join(f", {value} as {quoted(name)}" for name, value in unset.items())
        with self.warehouse.viewing("batch_values", values.drop(unset)):
            yield f"with batch as (select *{constants} from batch_values) from ({select(validator)})"


def _has_polars_type(column: Column) -> bool:
    """A type that the declaration gives in SQL alone is for DuckDB to cast to."""
    return isinstance(column, Exact) or (column.type == type(column).type and column.type in _SAME_IN_POLARS)


def _as_declared(values: pl.Series, column: Column) -> pl.Series:
    kind = pl.Decimal(38, column.places) if isinstance(column, Exact) else _SAME_IN_POLARS[column.type]
    return values if values.dtype == kind else values.cast(kind)


def _in_order(records: pa.Table) -> pa.Table:
    """A join need not keep the order of the rows."""
    if (rows := pl.Series(records["_row"])).is_sorted():
        return records
    order = np.empty(len(rows), np.uint32)
    order[rows.to_numpy()] = np.arange(len(rows), dtype=np.uint32)
    return records.drop_columns("_row").take(pl.Series(order).to_arrow())
