"""What a feed needs to know of the feeds that it refers to."""

import re

from pipeline_assets.declarations.columns import Day, Reference
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.pipeline import Pipeline
from pipeline_assets.sql import quoted
from pipeline_assets.warehouse.database import Warehouse
from pipeline_assets.warehouse.mask_key import MaskKey


def lookup_table(feed: Feed, reference: Reference) -> str:
    """A row for each `token` that names one record, with that record's `key` and the columns that the feed uses."""
    return f"work.{feed.suffix}_{reference.name}_lookup"


def with_looked_up_columns(sql: str, feed: Feed) -> str:
    for reference in feed.references:
        sql = re.sub(rf"\b({reference.to}\.\w+)", r'"\1"', sql)
    return sql


def refresh_lookups(warehouse: Warehouse, pipeline: Pipeline, feed: Feed, mask_key: MaskKey | None) -> set[str]:
    """Brings the lookups up to date, and returns the tokens and keys whose meaning has changed."""
    changed: set[str] = set()
    for reference in feed.references:
        table = lookup_table(feed, reference)
        is_there = table.removeprefix("work.") in warehouse.relations("work")
        before = set(warehouse.tuples(f"from {table}")) if is_there else set()
        warehouse.execute(f"create or replace table {table} as {_lookup_sql(pipeline, feed, reference)}")
        if mask_key:
            rows = warehouse.rows(f"from {table}")
            sealed = {mask_key.seal(row["token"]): row for row in rows}
            warehouse.insert(table, (row | {"token": token} for token, row in sealed.items()))
        changed |= {str(name) for row in before ^ set(warehouse.tuples(f"from {table}")) for name in row[:2]}
    return changed


def _lookup_sql(pipeline: Pipeline, feed: Feed, reference: Reference) -> str:
    key = quoted(pipeline.business.feed(reference.to).key[0])
    mentions = [rule.must for rule in feed.rules]
    mentions += [f"{c.convert} {c.derive} {c.any_date_when if isinstance(c, Day) else ''}" for c in feed.stored]
    used = sorted(set(re.findall(rf"\b{reference.to}\.(\w+)", " ".join(mentions))))
    columns = "".join(f', {quoted(name)} as "{reference.to}.{name}"' for name in used)
    names = " union all ".join(
        f"select upper({name}::varchar) as token, {key}::varchar as key{columns}, {name == key} as is_key "
        f"from stg_{reference.to} where {name} is not null"
        for name in [key, *map(quoted, reference.also_by)]
    )
    # A key always means its own record. Any other name must be one record's alone.
    return f"""
        select distinct * exclude (is_key) from ({names})
        qualify is_key or count(distinct key) over (partition by token) = 1"""
