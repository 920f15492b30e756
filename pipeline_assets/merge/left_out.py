"""A row that `keep` leaves out ends an earlier file's record with its key, as when a paid order is cancelled."""

from collections.abc import Mapping, Sequence

from pipeline_assets.errors import PipelineError
from pipeline_assets.ingest.file_versions import later_of, logical_files
from pipeline_assets.sql import is_among
from pipeline_assets.staging.tables import day_of, dispositions_table, key_text, left_out_table, unchanged_table
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.storage.ledger import Version
from pipeline_assets.storage.staged_sheets import StagedSheet

_SCOPE = "'left out'"


def restore_left_out(store: TypedStore) -> None:
    """The merge goes first, and sees the same records whenever those rows came."""
    store.warehouse.execute(f"delete from {dispositions_table(store.feed)} where scope = {_SCOPE}")


def withdraw_left_out(store: TypedStore, counting: Sequence[Version], sheets: Mapping[int, StagedSheet]) -> None:
    """Each side is as old as the version that first had it, so saving an old file again changes nothing."""
    warehouse, feed, versions = store.warehouse, store.feed, {version.id: version for version in counting}
    table = left_out_table(feed)
    # A snapshot ends all that it lacks already.
    if feed.withdraws == "all" or not (leaving := warehouse.column(f"select distinct sheet_id from {table}")):
        return
    counted = [sheet for sheet in sheets.values() if sheet.file_id in versions]
    if not (in_force := [sheet.sheet_id for sheet in counted if sheet.is_in_force]):
        return
    paths = {path: number for number, path in enumerate({sheet.source_file for sheet in counted})}
    listing = ", ".join(str((s.sheet_id, s.file_id, paths[s.source_file], s.version)) for s in counted)
    warehouse.execute(f"""
        create or replace temp table contradicted as
        with sheets(sheet_id, file_id, path, version) as (values {listing}),
        left_out as (
            from {table} as aside join sheets using (sheet_id)
            -- A failed attempt beside its payment says nothing against the payment.
            anti join {store.records(leaving)} as records
                on records._sheet = aside.sheet_id and {key_text(feed)} = aside.key
            qualify row_number() over (partition by aside.key, path order by version, aside.source_line) = 1
        )
        select records._sheet as sheet_id, records.source_line, {day_of(feed, "records")} as day,
            coalesce(unchanged.since, own.file_id) as kept_in, left_out.file_id as left_out_in,
            left_out.sheet_id as by_sheet
        from {store.records(in_force)} as records
        join left_out on left_out.key = {key_text(feed)}
        join sheets as own on own.sheet_id = records._sheet and own.file_id <> left_out.file_id
        left join {unchanged_table(feed)} as unchanged
            on unchanged.sheet_id = records._sheet and unchanged.source_line = records.source_line
        anti join (from {dispositions_table(feed)} where {is_among("sheet_id", in_force)}) as ended
            on ended.sheet_id = records._sheet and ended.source_line = records.source_line
        where not records._rejected""")
    logical = logical_files(counting)
    for left_out_in, kept_in in warehouse.tuples("select distinct left_out_in, kept_in from contradicted order by all"):
        if _is_later(versions[left_out_in], versions[kept_in], logical):
            warehouse.execute(f"""
                insert into {dispositions_table(feed)} by name
                select sheet_id, source_line, day, by_sheet, 'withdrawn' as disposition, {_SCOPE} as scope
                from contradicted anti join {dispositions_table(feed)} using (sheet_id, source_line)
                where left_out_in = {left_out_in} and kept_in = {kept_in}""")


def _is_later(left_out: Version, kept: Version, logical: Mapping[str, str]) -> bool:
    if left_out.source_file == kept.source_file:
        return left_out.version > kept.version
    if logical[left_out.source_file] == logical[kept.source_file]:
        ours, theirs = left_out.corrections, kept.corrections
        lower, higher = (kept, left_out) if ours > theirs else (left_out, kept)
        is_changed_since = lower.version > 1 and lower.arrived_in > higher.arrived_in
        return (lower if is_changed_since else higher) is left_out
    if not (later := later_of(left_out, kept)):
        raise PipelineError(
            f"keep leaves out a row of {left_out.label} whose key counts in {kept.label}, and neither names nor "
            "times tell which file is the later. Put each file's date in its name, or `pipeline forget` the earlier."
        )
    return later is left_out
