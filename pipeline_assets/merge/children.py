"""A child feed has no merge of its own: each of its records counts while its parent record does."""

from collections.abc import Iterable, Mapping

from pipeline_assets.declarations.feeds import PARENT_LINE, Feed
from pipeline_assets.merge.actions import Action
from pipeline_assets.sql import literal
from pipeline_assets.staging.tables import day_of, dispositions_table, live_records
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.storage.ledger import Version
from pipeline_assets.storage.staged_sheets import StagedSheet
from pipeline_assets.storage.table_state import read_states


def follow_parent(
    store: TypedStore, parent: Feed, readable: Iterable[Version], sheets: Mapping[int, StagedSheet]
) -> None:
    warehouse, feed = store.warehouse, store.feed
    counting = {sheet.sheet_id: version for version in readable for sheet in version.sheets if sheet.records}
    # The parent's key is looked up, so the child's rows change whenever the parent's do.
    parent_state = read_states(warehouse)[f"stg_{parent.suffix}"].state
    for sheet_id, sheet in sheets.items():
        version = counting.get(sheet_id)
        sheet.merged_as, sheet.merged_with = Action.FIRST.value if version else "", [parent_state]
        sheet.merge_position = version.arrived_in if version else 0
    reason = f"its parent record is in old_{parent.suffix} or err_{parent.suffix}"
    warehouse.execute(f"""
        delete from {dispositions_table(feed)};
        insert into {dispositions_table(feed)} by name
        select records._sheet as sheet_id, records.source_line, {day_of(feed, "records")} as day,
            'with parent' as disposition, 'parent' as scope, {literal(reason)} as match_rule
        from {store.records(counting)} as records
        anti join {live_records(parent)} as parents
            on parents._sheet = xor(records._sheet, {feed.id_mask}) and parents.source_line = records.{PARENT_LINE}""")
