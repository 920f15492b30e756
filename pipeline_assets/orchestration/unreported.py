"""What Dagster has yet to hear of: runs that it didn't start, and what its own failed runs left red or grey.

Each table's last materialization carries the time of the build that it reports, which is the cursor. It lies in
Dagster's own storage, so a new or an erased one catches up as well.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, datetime

import dagster as dg

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.orchestration.specs import asset_key
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.partition_state import UNDATED, read_partitions
from pipeline_assets.storage.table_state import read_states

CURSOR_TAG = "pipeline/built_at"
Partitions = Mapping[str, dg.PartitionsDefinition | None]
"""By the name of each table that the loaded definitions have."""


@dataclass(frozen=True)
class Backlog:
    built_at: datetime
    reported_at: datetime | None
    days: set[date]
    is_red: bool
    """The last run that was to materialize it didn't."""

    @property
    def is_news(self) -> bool:
        return self.built_at != self.reported_at or bool(self.days)

    def cursor_after(self, days: Collection[date]) -> dict[str, str]:
        """A run that reports only some of the days leaves the cursor where it was."""
        moment = self.built_at if self.days.issubset(days) else self.reported_at
        return {CURSOR_TAG: moment.strftime(_CURSOR_FORMAT)} if moment else {}


_CURSOR_FORMAT = "%Y%m%d-%H%M%S.%f"


def backlogs(
    instance: dg.DagsterInstance, warehouse: Warehouse, business: BusinessContext, partitions: Partitions
) -> dict[str, Backlog]:
    """For each table that has been built."""
    states = {name: state for name, state in read_states(warehouse).items() if name in partitions}
    records = instance.get_asset_records([asset_key(business, name) for name in states])
    entries = {record.asset_entry.asset_key.path[-1]: record.asset_entry for record in records}
    days_of = {name: read_partitions(warehouse, name) for name in states if partitions[name]}
    loaded = {day.first_day for days in days_of.values() for day in days if day.rows}
    found = {}
    for name, state in states.items():
        latest = entries[name].last_materialization if name in entries else None
        tag = ((latest and latest.asset_materialization and latest.asset_materialization.tags) or {}).get(CURSOR_TAG)
        built_at, reported_at = state.built_at or datetime.min, datetime.strptime(tag, _CURSOR_FORMAT) if tag else None
        days: set[date] = set()
        if definition := partitions[name]:
            since = reported_at if reported_at and reported_at <= built_at else datetime.min  # Or a backup is back.
            days = {day.first_day for day in days_of[name] if day.changed_at and day.changed_at > since}
            # A complete table is also built for a day on which only the others have rows.
            days |= _grey_or_red(instance, asset_key(business, name), definition, loaded if state.built_from else set())
        is_red = latest is not None and entries[name].last_run_id != latest.run_id
        found[name] = Backlog(built_at, reported_at, days - {UNDATED}, is_red)
    return found


def _grey_or_red(
    instance: dg.DagsterInstance, key: dg.AssetKey, definition: dg.PartitionsDefinition, built: set[date]
) -> set[date]:
    statuses = instance.get_status_by_partition(key, definition.get_partition_keys(), definition) or {}
    red = {date.fromisoformat(day) for day, status in statuses.items() if status and status.name == "FAILED"}
    return red | built.difference(map(date.fromisoformat, instance.get_materialized_partitions(key)))
