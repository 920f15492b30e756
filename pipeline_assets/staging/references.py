"""What a feed needs to know of the feeds that it refers to.

A file names a record by a natural key. Typed records hold a surrogate key in its place, and leave to the lookup
all that follows from the natural key alone: text is slow to store, and would repeat on every row.
"""

from pipeline_assets.declarations.columns import Column, Day, Name, Reference, Text
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.pii.mask_key import MaskKey
from pipeline_assets.sql import columns_of, quoted, tokens, with_flat_names
from pipeline_assets.staging.aliases import aliases_in, aliases_sql
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.staged_sheets import staging_relation

NO_REFERENCE = 0
"""The surrogate key of an empty cell."""


def lookup_table(feed: Feed, reference: Reference) -> str:
    """A row for each `natural_key`, with its lasting `surrogate_key`.

    If it names one record, the row has that record's `key` and the columns that the feed uses.
    """
    return staging_relation(feed, f"{reference.name}_lookup")


def drop_undeclared_lookups(warehouse: Warehouse, feed: Feed) -> None:
    """No erasure would reach their names."""
    declared = [lookup_table(feed, reference) for reference in feed.references]
    for name in (f"staging.{name}" for name in warehouse.relations("staging")):
        if name.startswith(staging_relation(feed, "")) and name.endswith("_lookup") and name not in declared:
            warehouse.execute(f"drop table {name}")


def surrogate_key_column(reference: Reference) -> str:
    return f"{reference.name}__surrogate"


def copied_columns(feed: Feed, reference: Reference) -> list[Column]:
    """The columns that only repeat a text of the record that is referred to."""
    ruled = {rule.column for rule in feed.rules}
    return [
        column
        for column in feed.read
        if isinstance(column, Text)
        and columns_of(reference.to, column.convert)
        and len(tokens(column.convert.strip())) == 3  # The feed, a point and the column.
        and not (isinstance(column, Reference) or column.allowed or column.name in ruled)
    ]


def meanings_sql(feed: Feed, reference: Reference) -> str:
    """What each surrogate key stands for. An orphan stays as written, so that its error can be mended."""
    copies = "".join(
        f", try_cast({with_flat_names(reference.to, column.convert)} as {column.sql_type}) as {quoted(column.name)}"
        for column in copied_columns(feed, reference)
    )
    return (
        f"select surrogate_key as {surrogate_key_column(reference)}, "
        f"coalesce(key, natural_key) as {quoted(reference.name)}{copies} "
        f"from {lookup_table(feed, reference)}"
    )


def with_looked_up_columns(sql: str, feed: Feed) -> str:
    for reference in feed.references:
        sql = with_flat_names(reference.to, sql)
    return sql


def create_lookup(warehouse: Warehouse, context: BusinessContext, feed: Feed, reference: Reference) -> None:
    warehouse.execute(f"""
        create table if not exists {lookup_table(feed, reference)} as
        select {NO_REFERENCE} as surrogate_key
        union all by name (from ({_named_sql(context, feed, reference)}) limit 0)""")


def refresh_lookup(
    warehouse: Warehouse,
    context: BusinessContext,
    feed: Feed,
    reference: Reference,
    mask_key: MaskKey | None,
    afresh: bool,
) -> set[int]:
    """Brings a lookup up to date, and returns the surrogate keys whose meaning has changed."""
    table = lookup_table(feed, reference)
    if afresh:  # No record holds a surrogate key, so the natural keys of files that are gone can go too.
        warehouse.execute(f"delete from {table} where surrogate_key <> {NO_REFERENCE}")
    warehouse.execute(f"create or replace temp table named as {_named_sql(context, feed, reference)}")
    if mask_key:
        sealed = {mask_key.seal(row["natural_key"]): row for row in warehouse.rows("from named")}
        warehouse.insert("named", (row | {"natural_key": natural_key} for natural_key, row in sealed.items()))
    before = set(warehouse.tuples(f"from {table}"))
    warehouse.execute(f"""
        create or replace table {table} as
        select coalesce(
                surrogate_key,
                max(surrogate_key) over () + row_number() over (order by surrogate_key nulls first, natural_key)
            )::integer as surrogate_key,
            * exclude (surrogate_key)
        from (select natural_key, surrogate_key from {table}) full join named using (natural_key);
        drop table named""")
    return {surrogate_key for surrogate_key, *_ in before.difference(warehouse.tuples(f"from {table}"))}


def spacing_ignored(context: BusinessContext, feed: Feed, reference: Reference) -> str:
    """A pattern for what is taken out of both sides before they are matched. A name is the same in any spacing."""
    target = context.business.feed(reference.to)
    is_by_name = any(isinstance(target.column(name), Name) for name in (target.key[0], *reference.also_by))
    return r"\s" if is_by_name and not feed.is_private else "^$"


def _named_sql(context: BusinessContext, feed: Feed, reference: Reference) -> str:
    key = quoted(context.business.feed(reference.to).key[0])
    mentions = [rule.must for rule in feed.rules]
    mentions += [
        sql for c in feed.stored for sql in (c.convert, c.derive, c.any_date_when if isinstance(c, Day) else "")
    ]
    used = sorted({column for sql in mentions for column in columns_of(reference.to, sql)})
    columns = "".join(f', {quoted(name)} as "{reference.to}.{name}"' for name in used)
    spacing = spacing_ignored(context, feed, reference)
    target = context.business.feed(reference.to)
    naming = [(name, name == key, f"stg_{reference.to}") for name in [key, *map(quoted, reference.also_by)]]
    if aliases := aliases_in(context, target):  # A record can still be named as it was.
        naming += [
            ("spelling", is_key, f"{source} join {aliases_sql(aliases)} on means = {name}")
            for name, is_key, source in naming
            if name in map(quoted, target.names)
        ]
    names = " union all ".join(
        # Files' keys are put in capitals by Polars, which writes ß as SS.
        f"select regexp_replace(replace(upper({name}::varchar), 'ẞ', 'SS'), '{spacing}', '', 'g') as natural_key, "
        f"{key}::varchar as key{columns}, {is_key} as is_key from {source} where {name} is not null"
        for name, is_key, source in naming
    )
    # A key goes before any other name. Either must be one record's alone.
    return f"""
        select distinct * exclude (is_key) from ({names})
        qualify is_key = bool_or(is_key) over (partition by natural_key)
            and count(distinct key) over (partition by natural_key, is_key) = 1"""
