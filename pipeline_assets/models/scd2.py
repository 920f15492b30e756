"""Type 2 history, built from all changes or snapshots at once, so that the order in which they arrived can't matter."""

from dataclasses import replace

from pipeline_assets.declarations.checks import Check
from pipeline_assets.declarations.columns import Column
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.settings import Monitoring
from pipeline_assets.declarations.tables import History
from pipeline_assets.sql import quoted, quoted_list
from pipeline_assets.staging.tables import snapshot_changes

_OPEN = "timestamp '9999-12-31'"


def history_sql(table: History, changes: str) -> str:
    """From a log of changes, in which a null means that the value stays. Changes of one moment complete each other."""
    entity = quoted_list(table.entity)

    def carried(name: str) -> str:
        column = quoted(name)
        if name not in table.may_clear:
            return f"coalesce({column}, last_value({column} ignore nulls) over history) as {column}"
        # In a list, an empty value can be told from no value.
        told = f"case when {quoted(f'{name}_is_cleared')} then [null] when {column} is not null then [{column}] end"
        return f"coalesce({told}, last_value({told} ignore nulls) over history)[1] as {column}"

    states = f"""select {entity}, effective_from::timestamp as effective_from, true as _is_listed,
        {f",{chr(10)}        ".join(map(carried, table.tracked))}
    from changes
    window history as (partition by {entity} order by effective_from range unbounded preceding)"""
    return _versions_sql(table, changes, states)


def snapshot_history_sql(table: History, feed: Feed) -> str:
    """From what each snapshot added, changed or left out. Of several snapshots at one moment, the last holds."""
    entity, tracked = quoted_list(table.entity), quoted_list(table.tracked)
    states = f"""select {entity}, _snapshot_at as effective_from, _is_listed, {tracked}
    from changes
    qualify rank() over (partition by {entity}, _snapshot_at order by _merge_position desc, _is_listed desc) = 1"""
    return _versions_sql(table, f"select * from {snapshot_changes(feed)}", states)


def _versions_sql(table: History, changes: str, states: str) -> str:
    entity, tracked = quoted_list(table.entity), quoted_list(table.tracked)
    window = f"window history as (partition by {entity} order by effective_from)"
    return f"""with changes as (
{changes}
),

states as (
    {states}
),

versions as (
    select * from states
    {window}
    qualify row(_is_listed, {tracked}) is distinct from lag(row(_is_listed, {tracked})) over history
),

spans as (
    select *, lead(effective_from, 1, {_OPEN}) over history as effective_to
    from versions
    {window}
)

select left(md5(concat_ws('|', {entity}, effective_from)), 16) as {quoted(table.version_key)}, {entity}, {tracked},
    effective_from,
    effective_to,
    effective_to = {_OPEN} as is_current
from spans
where _is_listed"""


def completed(table: History, monitoring: Monitoring) -> History:
    """The declaration with all that every history has: its key, its span, its own columns and its checks."""
    columns = [
        Column(table.version_key, "Identifies the version, and stays the same across rebuilds."),
        Column("effective_from", "When the version came into force, inclusive."),
        Column("effective_to", "When the next one did, exclusive; 9999-12-31 while it is open."),
        Column("is_current", "Whether it is the open version."),
    ]
    return replace(
        table,
        key=[*table.entity, "effective_from"],
        day="effective_from",
        until="effective_to",
        columns=[*columns, *table.columns],
        checks=[*_checks(table, monitoring), *table.checks],
    )


def _checks(table: History, monitoring: Monitoring) -> list[Check]:
    entity = quoted_list(table.entity)
    in_order = f"over (partition by {entity} order by effective_from)"
    followed = f"from (select *, lead(effective_from) {in_order} as next_from from {table.name})"
    spike = f"""
        with daily as (
            select effective_from::date as day, count(*) as versions
            from (from {table.name} qualify row_number() {in_order} > 1)
            group by day
        )
        select day || ' has ' || versions || ' new versions in {table.name}, far more than usual.' as message
        from daily
        qualify versions >= {monitoring.version_spike}
            and versions >= 3 * coalesce(median(versions) over (order by day rows 30 preceding exclude current row), 0)
        order by day desc"""
    no_gap = Check("no_gap", "Each version ends where the next starts.", f"{followed} where effective_to < next_from")
    # An entity that has left the list has no current version, and a gap if it returns.
    how_many, wrong_count = ("At most", "> 1") if table.snapshots_of else ("Exactly", "<> 1")
    return [
        Check("no_overlap", "No two versions are in force at once.", f"{followed} where effective_to > next_from"),
        *([] if table.snapshots_of else [no_gap]),
        Check(
            "one_open_version",
            f"{how_many} one version is current, and it has no end.",
            f"""select {entity}, countif(is_current) as current_versions from {table.name} group by {entity}
                having current_versions {wrong_count} or bool_or(is_current <> (effective_to = {_OPEN}))""",
        ),
        Check("no_version_spike", "No day has far more new versions than usual.", spike, blocking=False),
    ]
