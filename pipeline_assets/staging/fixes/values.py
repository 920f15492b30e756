"""The values that fixes give: written plainly, and in the staged unit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from pipeline_assets.declarations.columns import Column, Day, Time
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.staging.casting import Caster
from pipeline_assets.staging.fixes.finding import Found
from pipeline_assets.staging.format_inference import SourceFormat
from pipeline_assets.staging.references import NO_REFERENCE
from pipeline_assets.staging.surrogate_keys import SurrogateKeys
from pipeline_assets.storage.ledger import Source

_YEAR_FIRST = r"^(?:\d{4}-|$)"


def plain_values(
    context: BusinessContext, column: Column, texts: Sequence[str], surrogate_keys: Mapping[str, SurrogateKeys]
) -> pl.DataFrame:
    """Columns `value` and `is_bad`."""
    zone = "UTC" if isinstance(column, Time) and column.utc else context.settings.timezone
    plainly = SourceFormat(",", ("",), (), "day-first", ".", "", zone, False, None, "", (), ())
    as_staged, text = replace(column, convert=""), pl.Series(texts, dtype=pl.String)
    as_staged = replace(as_staged, on="") if isinstance(as_staged, Time) else as_staged
    parsed = Caster(context, plainly, surrogate_keys).cells(as_staged, Source(column.name, 0), text, None)
    is_unclear = ~text.str.contains(_YEAR_FIRST) if isinstance(column, Day) else False
    value = pl.col("value").fill_null(NO_REFERENCE) if column.name in surrogate_keys else pl.col("value")
    return parsed.select(value, pl.col("is_bad") | is_unclear)


def with_fixes(
    parsed: pl.DataFrame,
    found: Sequence[Found],
    context: BusinessContext,
    feed: Feed,
    surrogate_keys: Mapping[str, SurrogateKeys],
) -> pl.DataFrame:
    """Takes values as the validator does. A broken line that is fixed is a line like any other."""
    given: dict[str, dict[int, str]] = defaultdict(dict)
    for one in found:
        for name, text in one.fix.values.items():
            given[name][one.position] = text
    changed = []
    for name, texts in given.items():
        values, at = plain_values(context, feed.column(name), [*texts.values()], surrogate_keys), [*texts]
        changed += [put(parsed[name], at, values["value"]), put(parsed[f"{name}__bad"], at, values["is_bad"])]
        if feed.column(name).convert:
            changed.append(parsed[f"{name}__is_converted"].scatter(at, True))
    if mended := sorted({at for texts in given.values() for at in texts}):
        changed.append(parsed["_problem"].scatter(mended, None))
    return parsed.with_columns(changed)


def put(column: pl.Series, positions: Sequence[int], values: pl.Series) -> pl.Series:
    """Like `scatter`, for any type."""
    order = pl.int_range(len(column), dtype=pl.UInt32, eager=True)
    order = order.scatter(positions, pl.int_range(len(column), len(column) + len(values), dtype=pl.UInt32, eager=True))
    return pl.concat([column, values.cast(column.dtype).alias(column.name)]).gather(order)
