"""A file's figures as its fixes have them."""

from collections.abc import Sequence

import polars as pl

from pipeline_assets.decisions.fixes import Fix
from pipeline_assets.declarations.columns import Column
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.readers.sheets import SET_ASIDE
from pipeline_assets.readers.values.numbers import exactly
from pipeline_assets.staging.fixes.values import plain_values, put
from pipeline_assets.storage.ledger import Source


def as_fixed(
    parsed: pl.DataFrame,
    fixes: Sequence[tuple[int, Fix]],
    context: BusinessContext,
    columns: Sequence[Column],
    sources: Sequence[Source],
) -> pl.DataFrame:
    """Takes each fix with its line. A value goes back from the staged unit to the file's, which its claims are in."""
    lines = parsed["_line"]
    found = lines.is_in([line for line, _ in fixes]).arg_true()
    positions = dict(zip(lines[found], found, strict=True))
    fixes = [(positions[line], fix) for line, fix in fixes if line in positions]
    changed = []
    for column in columns:
        if texts := {at: fix.values[column.name] for at, fix in fixes if column.name in fix.values}:
            values = plain_values(context, column, [*texts.values()], {})
            source = next((source for source in sources if source.column == column.name), Source(column.name))
            if source.factor != 1 or source.offset:
                values = values.with_columns((pl.col("value") - exactly(source.offset or 0)) / exactly(source.factor))
            changed += [put(parsed[column.name], [*texts], values["value"])]
            changed += [put(parsed[f"{column.name} is bad"], [*texts], values["is_bad"])]
    problems = {at: None if fix.values else f"{SET_ASIDE}it is dropped" for at, fix in fixes}
    mended = put(parsed["_problem"], [*problems], pl.Series([*problems.values()], dtype=pl.String))
    return parsed.with_columns(*changed, mended)
