"""The tables behind a feed's `stg_`, `err_` and `old_`.

The typed records lie in Parquet files. `errors` and `dispositions` list only the exceptions, and a sheet
that is replaced whole is marked once, so a correction moves no data. Each record of a file that counts is
in exactly one of the three public tables, because they are three complementary filters over these.
"""

from pipeline_assets.declarations.columns import Column
from pipeline_assets.declarations.feeds import PARENT_LINE, Feed
from pipeline_assets.sql import is_among, quoted, quoted_list
from pipeline_assets.staging.references import copied_columns, surrogate_key_column
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import VERSION_LABEL, counting_sheets
from pipeline_assets.storage.staged_sheets import IS_IN_FORCE, sheets_of, staging_relation

STEP_BACK = "step back"
"""The rule that ends a download's last lines when the next starts from before them, and the kind of its question."""

_PLACE = "sheet_id bigint, source_line integer"
_TABLES = {
    "errors": f"{_PLACE}, day date, reason varchar, source_text varchar, is_rejected boolean, good_from date",
    "dispositions": f"""{_PLACE}, day date, disposition varchar, scope varchar, match_rule varchar,
        by_sheet bigint, by_line integer, differs boolean, source_text varchar""",
    "unchanged": f"{_PLACE}, since bigint",
    "news": _PLACE,
    "set_aside": f"{_PLACE}, reason varchar",
    "left_out": f"{_PLACE}, key varchar",
    "unbooked": f"{_PLACE}, day date",
    "stretches": """sheet_id bigint, account varchar, first_day date, last_day date,
        opening decimal(38, 8), closing decimal(38, 8), pending decimal(38, 8), pending_lines integer[]""",
}


def errors_table(feed: Feed) -> str:
    return staging_relation(feed, "errors")


def dispositions_table(feed: Feed) -> str:
    """The records that have ended, each with the one that took its place.

    A disposition is `repeated`, `conflict`, `unbooked`, `dropped`, `replaced`, `withdrawn`, or for an error `closed`.
    Its scope says what decided it: the same `file`, a later `version`, an `overlap` with another file, a `period`,
    a `closure`, a `fix`, or a later file's row with its key that is `left out`.
    """
    return staging_relation(feed, "dispositions")


def set_aside_table(feed: Feed) -> str:
    """The rows that are no records, such as totals. They are never typed or merged."""
    return staging_relation(feed, "set_aside")


def left_out_table(feed: Feed) -> str:
    """The keys of the rows that a layout's `keep` leaves out."""
    return staging_relation(feed, "left_out")


def unbooked_table(feed: Feed) -> str:
    """The records that their file's running balance passes over."""
    return staging_relation(feed, "unbooked")


def stretches_table(feed: Feed) -> str:
    """Where the running balance of each account in each sheet starts and ends."""
    return staging_relation(feed, "stretches")


def account_sql(feed: Feed) -> str:
    """A record's values of `within`, as one text."""
    return f"concat_ws(' ', {quoted_list(feed.within) or 'null'})"


def key_text(feed: Feed) -> str:
    """The key of `records` as one text. A hash would not do for storing, since DuckDB may change its hashes."""
    values = (f"try_cast(records.{quoted(name)} as {feed.column(name).sql_type})" for name in feed.key)
    return f"row({', '.join(values)})::varchar"


def unchanged_table(feed: Feed) -> str:
    """The records that a version left as they were, each with the id of the version that first had it."""
    return staging_relation(feed, "unchanged")


def news_table(feed: Feed) -> str:
    """The records of each snapshot that the one before didn't have."""
    return staging_relation(feed, "news")


def snapshot_changes(feed: Feed) -> str:
    """The view of the records that each snapshot brought, and with `_is_listed` false, of those that it ended."""
    return staging_relation(feed, "changes")


def live_records(feed: Feed) -> str:
    """The view of the records that are staged."""
    return staging_relation(feed, "live")


def ended_records(feed: Feed) -> str:
    """The view of the records of sheets that have none left."""
    return staging_relation(feed, "ended")


def own_columns(feed: Feed) -> list[Column]:
    """The staged columns that are stored with each record. The others come from the lookups."""
    looked_up = [column for reference in feed.references for column in (reference, *copied_columns(feed, reference))]
    return [column for column in feed.stored if column not in looked_up]


def typed_schema(feed: Feed) -> dict[str, str]:
    return {
        "_sheet": "BIGINT",
        "source_line": "INTEGER",
        **dict.fromkeys(map(surrogate_key_column, feed.references), "INTEGER"),
        **{column.name: column.sql_type for column in own_columns(feed)},
        **dict.fromkeys(["_rejected", "_has_errors"], "BOOLEAN"),
    }


def day_of(feed: Feed, records: str = "") -> str:
    return (records and f"{records}.") + quoted(feed.day) if feed.day else "null::date"


def create_tables(warehouse: Warehouse, feed: Feed) -> None:
    warehouse.execute(
        ";".join(
            f"create table if not exists {staging_relation(feed, kind)} ({cols})" for kind, cols in _TABLES.items()
        )
    )


def delete_exceptions(warehouse: Warehouse, feed: Feed, sheet_ids: list[int]) -> None:
    for kind in _TABLES if sheet_ids else ():
        warehouse.execute(f"delete from {staging_relation(feed, kind)} where {is_among('sheet_id', sheet_ids)}")


def staged_sql(feed: Feed, with_sheet_id: bool = False) -> str:
    """`with_sheet_id` adds `_sheet`, which with `source_line` tells any record from all others."""
    columns = ", ".join(f"records.{quoted(column.name)}" for column in feed.stored)
    is_valid = " not _rejected as is_valid," if feed.keeps_invalid else ""
    carried = "".join(f"parents.{quoted(column.name)}, " for column in feed.carried)
    parents = ""
    if feed.parent and carried:
        parents = f"""
left join ({staged_sql(feed.parent, with_sheet_id=True)}) as parents
    on parents._sheet = xor(records._sheet, {feed.id_mask}) and parents.source_line = records.{PARENT_LINE}"""
    return f"""select {carried}{columns},{is_valid}
    sheets.source_file, records.source_line, nullif(sheets.name, '') as source_sheet{", records._sheet" * with_sheet_id}
from {live_records(feed)} as records
left join {sheets_of(feed)} as sheets on sheets.sheet_id = records._sheet{parents}"""


def err_sql(feed: Feed, in_full: bool = False) -> str:
    """`in_full` tells more of each, such as `is_left_out`: a feed that stages bad records calls them kept."""
    more = """,
    sheet_id, merge_position, coalesce(errors.day, dispositions.day) as error_day,
    coalesce(not kept or is_rejected, false) as is_left_out"""
    return f"""select source_file, source_line, coalesce(errors.source_text, dispositions.source_text) as source_text,
    concat_ws('; ',
        case when disposition = 'conflict' then
            match_rule || ' again on line ' || by_line || ', with other values: expected one record for each key'
        end,
        reason
    ) as reason,
    {"true" if feed.keeps_invalid else "disposition is null and not is_rejected"} as kept,
    nullif(name, '') as source_sheet,
    version as source_version{more * in_full}
from {errors_table(feed)} as errors
full join ({dispositions_in_force(feed)}) as dispositions using (sheet_id, source_line)
join {sheets_of(feed)} as sheets using (sheet_id)
where coalesce(disposition, 'conflict') = 'conflict' and {IS_IN_FORCE}"""


def old_sql(feed: Feed) -> str:
    # Not a CTE: DuckDB holds one that is used twice in memory, and a stored view forgets `not materialized`.
    listed = f"""(
    select sheet_id, source_line, disposition, match_rule, by_sheet, by_line from {dispositions_table(feed)}
    where disposition <> 'conflict')"""
    return f"""with others as (
    select _sheet as sheet_id, source_line, if(_rejected, 'closed', 'replaced') as disposition
    from {ended_records(feed)} as records
    anti join (from {listed} semi join (from {sheets_of(feed)} where ended_by is not null) using (sheet_id)) as told
        on told.sheet_id = _sheet and told.source_line = records.source_line
),
later_files as (
    select sheet_id as later_sheet, {VERSION_LABEL} as later_file
    from {sheets_of(feed)}
)
select source_file, source_line,
    case disposition
        when 'repeated' then 'repeats line ' || by_line
        when 'unbooked' then 'never booked: the balance runs on without it'
        when 'with parent' then match_rule
        when 'dropped' then match_rule
        when 'withdrawn' then 'withdrawn: ' || later_file || ' leaves it out'
        else if(disposition = 'closed', 'error closed by ', 'replaced by ') || later_file
            || coalesce(' line ' || by_line, '') || ': ' || coalesce(match_rule, 'unchanged')
    end as reason,
    nullif(name, '') as source_sheet,
    version as source_version
from (from {listed} union all by name from others)
join {sheets_of(feed)} as sheets using (sheet_id)
left join later_files on later_sheet = coalesce(by_sheet, ended_by)
where merged_as <> ''
union all
select source_file, source_line, reason, nullif(name, ''), version
from {set_aside_table(feed)} join {counting_sheets(feed)} using (sheet_id)"""


def snapshot_changes_sql(feed: Feed, records: str) -> str:
    return f"""with changes as (
    select sheet_id, source_line, sheet_id as snapshot, true as is_listed from {news_table(feed)}
    union all
    select sheet_id, source_line, by_sheet, false from {dispositions_table(feed)} where scope = 'version' and differs
)
select records.*, own.source_file, snapshots.snapshot_at as _snapshot_at,
    snapshots.merge_position as _merge_position, changes.is_listed as _is_listed
from {records} as records
join changes on changes.sheet_id = records._sheet and changes.source_line = records.source_line
join {sheets_of(feed)} as own on own.sheet_id = changes.sheet_id and own.merged_as <> 'older'
join {sheets_of(feed)} as snapshots on snapshots.sheet_id = changes.snapshot
where not records._rejected"""


def dispositions_in_force(feed: Feed) -> str:
    """Those of the sheets that still have records, and one for each row that a counting file has set aside."""
    in_force = f"select sheet_id from {sheets_of(feed)} where {IS_IN_FORCE}"
    return f"""select * from {dispositions_table(feed)} where sheet_id in ({in_force})
union all by name
select sheet_id, source_line, 'set aside' as disposition
from {set_aside_table(feed)} semi join {counting_sheets(feed)} using (sheet_id)"""
