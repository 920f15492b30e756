"""Type 2 history, built from a log of changes, so that the order in which they arrived can't matter."""

from dataclasses import replace

from pipeline_assets.declarations.checks import Check
from pipeline_assets.declarations.columns import Column
from pipeline_assets.declarations.settings import Monitoring
from pipeline_assets.declarations.tables import History
from pipeline_assets.sql import quoted, quoted_list

_OPEN = "timestamp '9999-12-31'"


def history_sql(table: History, changes: str) -> str:
    entity, tracked = quoted_list(table.entity), quoted_list(table.tracked)
    carried = "".join(
        f",\n        last_value({quoted(c)} ignore nulls) over history as {quoted(c)}" for c in table.tracked
    )
    window = f"window history as (partition by {entity} order by effective_from)"
    return f"""with changes as (
{changes}
),

states as (
    select {entity}, effective_from::timestamp as effective_from{carried}
    from changes
    window history as (partition by {entity} order by effective_from, {tracked} rows unbounded preceding)
),

versions as (
    select * from states
    {window}
    qualify row_number() over history = 1 or row({tracked}) is distinct from lag(row({tracked})) over history
)

select left(md5(concat_ws('|', {entity}, effective_from)), 16) as {quoted(table.version_key)}, {entity}, {tracked},
    effective_from,
    lead(effective_from, 1, {_OPEN}) over history as effective_to,
    effective_to = {_OPEN} as is_current
from versions
{window}"""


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
    return [
        Check("no_overlap", "No two versions are in force at once.", f"{followed} where effective_to > next_from"),
        Check("no_gap", "Each version ends where the next starts.", f"{followed} where effective_to < next_from"),
        Check(
            "one_open_version",
            "Exactly one version is current, and it has no end.",
            f"""select {entity}, countif(is_current) as current_versions from {table.name} group by {entity}
                having current_versions <> 1 or bool_or(is_current <> (effective_to = {_OPEN}))""",
        ),
        Check("no_version_spike", "No day has far more new versions than usual.", spike, blocking=False),
    ]
