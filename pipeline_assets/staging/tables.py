"""The tables behind a feed's `stg_`, `err_` and `old_`.

`records` has every record that counts, typed. `errors` and `dispositions` list only the exceptions, so a
correction writes a few rows and moves none. Each record is in exactly one of the three public tables
because they are three complementary filters over these.
"""

from pipeline_assets.declarations.columns import Column
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.sql import is_among, quoted
from pipeline_assets.staging.references import copied_columns, create_lookup, meanings_sql, surrogate_key_column
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.staged_sheets import sheets_of

_ERRORS = {
    "sheet_id": "BIGINT",
    "source_line": "INTEGER",
    "day": "DATE",
    "reason": "VARCHAR",
    "source_text": "VARCHAR",
    "is_rejected": "BOOLEAN",
    "has_identity": "BOOLEAN",
    "is_orphan": "BOOLEAN",
    "good_from": "DATE",
}
_DISPOSITIONS = {
    "sheet_id": "BIGINT",
    "source_line": "INTEGER",
    "day": "DATE",
    "disposition": "VARCHAR",
    "way": "VARCHAR",
    "by_sheet": "BIGINT",
    "by_line": "INTEGER",
    "differs": "BOOLEAN",
    "guesses": "VARCHAR[]",
    "key_text": "VARCHAR",
    "source_text": "VARCHAR",
}


def records_table(feed: Feed) -> str:
    """The typed records as they are stored. `records_of` reads them."""
    return f"work.{feed.suffix}_records"


def own_columns(feed: Feed) -> list[Column]:
    """The staged columns that are stored with each record. The others come from the lookups."""
    looked_up = [column for reference in feed.references for column in (reference, *copied_columns(feed, reference))]
    return [column for column in feed.stored if column not in looked_up]


def records_of(feed: Feed) -> str:
    joins = "".join(f" join ({meanings_sql(feed, c)}) using ({surrogate_key_column(c)})" for c in feed.references)
    return f"(select * from {records_table(feed)}{joins})" if joins else records_table(feed)


def errors_table(feed: Feed) -> str:
    return f"work.{feed.suffix}_errors"


def dispositions_table(feed: Feed) -> str:
    """A record's disposition is `repeated`, `conflict`, `replaced`, `withdrawn`, or for an error `closed`."""
    return f"work.{feed.suffix}_dispositions"


def day_of(feed: Feed) -> str:
    return quoted(feed.day) if feed.day else "null::date"


def prepare_work_tables(warehouse: Warehouse, context: BusinessContext, feed: Feed) -> None:
    """Creates them, or starts them afresh if the feed's columns have changed."""
    records = {
        "_sheet": "BIGINT",
        "source_line": "INTEGER",
        **dict.fromkeys(map(surrogate_key_column, feed.references), "INTEGER"),
        **{column.name: column.sql_type for column in own_columns(feed)},
        **dict.fromkeys(["_rejected", "_has_errors", "_in_repeated_hour"], "BOOLEAN"),
    }
    schemas = {records_table(feed): records, errors_table(feed): _ERRORS, dispositions_table(feed): _DISPOSITIONS}
    existing = {f"work.{name}" for name in warehouse.relations("work")}
    if all(
        name in existing and list(warehouse.schema(name).items()) == [*cols.items()] for name, cols in schemas.items()
    ):
        return
    for name, columns in schemas.items():
        declared = (f"{quoted(column)} {kind}{_compression(feed, column, kind)}" for column, kind in columns.items())
        warehouse.execute(f"create or replace table {name} ({', '.join(declared)})")
    for reference in feed.references:
        create_lookup(warehouse, context, feed, reference)
    warehouse.execute("delete from work.sheets where feed = ?", feed.suffix)


def _compression(feed: Feed, column: str, kind: str) -> str:
    """Where the best method is known, naming it spares DuckDB a trial of the others on every group of rows."""
    comes_in_runs = kind == "BOOLEAN" or column in ("_sheet", feed.day)
    method = "rle" if comes_in_runs else {"DOUBLE": "alp", "INTEGER": "bitpacking"}.get(kind)
    return f" using compression {method}" if method else ""


def appended_after(rows: int) -> str:
    """A condition that lets DuckDB skip rows that a table had when it had so many. Row ids rise as rows are added."""
    return f"rowid >= {rows}"


def delete_records(warehouse: Warehouse, feed: Feed, sheet_ids: list[int]) -> None:
    if sheet_ids:
        warehouse.execute(f"delete from {records_table(feed)} where {is_among('_sheet', sheet_ids)}")
        warehouse.execute(f"delete from {errors_table(feed)} where {is_among('sheet_id', sheet_ids)}")


def live_records(feed: Feed) -> str:
    """The records that are staged."""
    return f"""(
    select * from {records_of(feed)} as records
    anti join {dispositions_table(feed)} as dispositions
        on dispositions.sheet_id = records._sheet and dispositions.source_line = records.source_line
    {"" if feed.keeps_invalid else "where not _rejected"}
)"""


def staged_sql(feed: Feed, with_sheet_id: bool = False) -> str:
    """`with_sheet_id` adds `_sheet`, which with `source_line` tells any record from all others."""
    columns = ", ".join(f"records.{quoted(column.name)}" for column in feed.stored)
    is_valid = " not _rejected as is_valid," if feed.keeps_invalid else ""
    return f"""select {columns},{is_valid}
    sheets.source_file, records.source_line{", records._sheet" if with_sheet_id else ""}
from {live_records(feed)} as records
left join {sheets_of(feed)} as sheets on sheets.sheet_id = records._sheet"""


def err_sql(feed: Feed) -> str:
    return f"""select source_file, source_line, coalesce(errors.source_text, dispositions.source_text) as source_text,
    concat_ws('; ',
        case when disposition = 'conflict' then
            key_text || ' again on line ' || by_line || ', with other values: expected one record for each key'
        end,
        reason
    ) as reason,
    {"true" if feed.keeps_invalid else "disposition is null and not is_rejected"} as kept,
    nullif(name, '') as source_sheet,
    version as source_version
from {errors_table(feed)} as errors
full join {dispositions_table(feed)} as dispositions using (sheet_id, source_line)
join {sheets_of(feed)} as sheets using (sheet_id)
where disposition is null or disposition = 'conflict'"""


def old_sql(feed: Feed) -> str:
    return f"""select sheets.source_file, source_line,
    case disposition
        when 'repeated' then 'repeats line ' || by_line
        when 'withdrawn' then 'withdrawn: ' || later_file || ' is a re-export that leaves it out'
        when 'replaced' then 'replaced by ' || later_file || ' line ' || by_line || ': ' || way
        else 'error closed by ' || later_file || coalesce(' line ' || by_line, '') || ': ' || way
    end as reason,
    nullif(name, '') as source_sheet,
    sheets.version as source_version
from {dispositions_table(feed)}
join {sheets_of(feed)} as sheets using (sheet_id)
left join (
    select sheet_id as by_sheet, source_file || if(version > 1, ' (version ' || version || ')', '') as later_file
    from {sheets_of(feed)}
) using (by_sheet)
where disposition <> 'conflict'"""
