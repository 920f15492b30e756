"""Records that end with no comparison of files: unbooked lines, a repeated key, an open record that is closed."""

from collections.abc import Sequence

from pipeline_assets.merge.files import File
from pipeline_assets.merge.likeness import Likeness
from pipeline_assets.sql import is_among, literal, quoted
from pipeline_assets.staging.tables import day_of, dispositions_table, stretches_table, unbooked_table
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.storage.partition_state import BATCH_ROWS, in_batches, is_on_days


def end_unbooked(store: TypedStore, files: Sequence[File]) -> None:
    if store.feed.balance:
        store.warehouse.execute(f"""
            insert into {dispositions_table(store.feed)} by name
            select *, 'unbooked' as disposition, 'file' as scope from {unbooked_table(store.feed)}
            where {is_among("sheet_id", (sheet_id for file in files for sheet_id in file.sheet_ids))}""")


def end_repeated_keys(store: TypedStore, likeness: Likeness, files: Sequence[File]) -> None:
    """Of equal records the first stands. Otherwise the last line does, and the others are errors."""
    feed, warehouse = store.feed, store.warehouse
    shown = [literal(name) if feed.is_private else f"'{name} ' || records.{quoted(name)}" for name in feed.key]
    for batch, scope in _batches(store, files) if feed.key else ():
        sheets = [(sheet.sheet_id, file.position, at) for file in batch for at, sheet in enumerate(file.sheets)]
        records = f"{store.records(sheet[0] for sheet in sheets)} as records"
        if all(len(file.sheets) == 1 for file in batch):
            keys = (
                f"(select records._sheet as file, {likeness.key} as key from {records} where {scope} and not _rejected)"
            )
            if not warehouse.may_repeat(["file", "key"], keys):
                continue
        warehouse.execute(f"""
            insert into {dispositions_table(feed)} by name
            with keyed as not materialized (
                select sheets.*, records.source_line, {day_of(feed, "records")} as day, {likeness.key} as key,
                    {likeness.content()} as content, (sheet_order::bigint << 32) + records.source_line as place,
                    concat_ws(', ', {", ".join(shown)}) as match_rule
                from {records}
                join (values {", ".join(map(str, sheets))}) as sheets(sheet_id, file, sheet_order) on sheet_id = _sheet
                anti join {dispositions_table(feed)} as ended
                    on ended.sheet_id = records._sheet and ended.source_line = records.source_line
                where {scope} and not _rejected
            ),
            ranked as (
                select *, if(min(content) over same = max(content) over same, -place, place) as rank
                from keyed semi join (select file, key from keyed group by all having count(*) > 1) using (file, key)
                window same as (partition by file, key)
            )
            select sheet_id, source_line, day, 'file' as scope, match_rule,
                if(content = first(content) over best, 'repeated', 'conflict') as disposition,
                first(sheet_id) over best as by_sheet, first(source_line) over best as by_line
            from ranked
            window best as (partition by file, key order by rank desc)
            qualify row_number() over best > 1""")


def quote_conflicts(store: TypedStore, files: Sequence[File]) -> None:
    """A conflict is an error, so it shows its source text."""
    feed, warehouse, table = store.feed, store.warehouse, dispositions_table(store.feed)
    unquoted = f"""
        select sheet_id, list(source_line) from {table}
        where disposition = 'conflict' and source_text is null group by 1"""
    if feed.is_private or not (lines := dict(warehouse.tuples(unquoted))):
        return
    import polars as pl

    from pipeline_assets.ingest.raw_store import scan_sheet
    from pipeline_assets.readers.sheets import source_text

    texts = [
        scan_sheet(store.context, feed, sheet, lines[sheet.sheet_id])
        .select("sheet_id", "line", text=source_text(sheet.header, sheet.form))
        .collect()
        for file in files
        for sheet in file.version.sheets
        if sheet.sheet_id in lines
    ]
    with warehouse.viewing("texts", pl.concat(texts)):
        warehouse.execute(f"""
            update {table} as conflicts set source_text = texts.text
            from texts where texts.sheet_id = conflicts.sheet_id and texts.line = conflicts.source_line""")


def reopen_records(store: TypedStore) -> None:
    if store.feed.closed_by or store.feed.balance:
        store.warehouse.execute(f"delete from {dispositions_table(store.feed)} where scope = 'closure'")


def end_passed_over(store: TypedStore, files: Sequence[File]) -> None:
    """Lines after a download's last balance were never booked as they stand, if the next starts from that balance."""
    feed, table = store.feed, dispositions_table(store.feed)
    if not feed.balance:
        return
    in_force = is_among("sheet_id", (sheet.sheet_id for file in files for sheet in file.sheets if sheet.is_in_force))
    passed_over = f"""
        with stretches as (from {stretches_table(feed)} where {in_force})
        select own.sheet_id, unnest(any_value(own.pending_lines)) as source_line
        from stretches as own join stretches as next using (account)
        where own.pending <> 0 and next.first_day > own.first_day and next.last_day > own.last_day
        group by own.sheet_id, account
        having bool_or(next.opening = own.closing) and not bool_or(next.opening = own.closing + own.pending)"""
    if sheet_ids := store.warehouse.column(f"select distinct sheet_id from ({passed_over})"):
        store.warehouse.execute(f"""
            insert into {table} by name
            select sheet_id, source_line, day, 'unbooked' as disposition, 'closure' as scope
            from (select _sheet as sheet_id, source_line, {day_of(feed)} as day from {store.records(sheet_ids)}
                where not _rejected)
            semi join ({passed_over}) using (sheet_id, source_line) anti join {table} using (sheet_id, source_line)""")


def close_open_records(store: TypedStore, likeness: Likeness, files: Sequence[File]) -> None:
    """A record that has an end takes the place of the open one with its key, whichever came first."""
    feed, table = store.feed, dispositions_table(store.feed)
    if not feed.closed_by:
        return
    in_force = [sheet.sheet_id for file in files for sheet in file.sheets if sheet.is_in_force]
    store.warehouse.execute(f"""
        insert into {table} by name
        with live as (
            select records._sheet as sheet_id, records.source_line, {day_of(feed, "records")} as day,
                {likeness.signature(feed.key)} as key, records.{quoted(feed.closed_by)} as closed_at
            from {store.records(in_force)} as records
            anti join (from {table} where {is_among("sheet_id", in_force)}) as ended
                on ended.sheet_id = records._sheet and ended.source_line = records.source_line
            where not records._rejected
        )
        select still_open.sheet_id, still_open.source_line, still_open.day,
            'replaced' as disposition, 'closure' as scope,
            {literal(f"it has the {feed.closed_by}")} as match_rule, true as differs,
            closed.sheet_id as by_sheet, closed.source_line as by_line
        from live as still_open join live as closed using (key)
        where still_open.closed_at is null and closed.closed_at is not null
        qualify row_number() over (partition by key order by closed.closed_at) = 1""")


def _batches(store: TypedStore, files: Sequence[File]) -> list[tuple[list[File], str]]:
    """Groups of files with few enough rows to keep memory bounded. A large file goes by day, if its key allows."""
    feed, batches, rows = store.feed, list[tuple[list[File], str]](), BATCH_ROWS
    for file in files:
        if file.version.records > BATCH_ROWS and feed.is_key_local_to_day:
            day = f"records.{quoted(feed.day)}"
            batches += [([file], is_on_days(day, days)) for days in in_batches(file.day_rows)]
            rows = BATCH_ROWS
            continue
        if (rows := rows + file.version.records) > BATCH_ROWS:
            batches.append(([], "true"))
            rows = file.version.records
        batches[-1][0].append(file)
    return batches
