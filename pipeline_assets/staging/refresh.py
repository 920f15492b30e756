"""Bringing a feed's work tables up to date with the ledger, the settings and the feeds that it refers to."""

import secrets
from collections import Counter
from collections.abc import Iterable
from datetime import date
from functools import cache, partial

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.ingest.file_versions import RankedVersion, ranked_versions
from pipeline_assets.ingest.pii.mask_key import verified_key
from pipeline_assets.progress import Progress
from pipeline_assets.sql import is_among, literal
from pipeline_assets.staging.format_inference import FormatInference, SourceFormat
from pipeline_assets.staging.references import refresh_lookup, surrogate_key_column
from pipeline_assets.staging.tables import (
    appended_after,
    day_of,
    delete_records,
    dispositions_table,
    errors_table,
    prepare_work_tables,
    records_table,
)
from pipeline_assets.staging.validation import staging_fingerprint
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import StoredSheet, read_ledger
from pipeline_assets.storage.partition_state import UNDATED, PartitionState, read_partitions, save_partitions
from pipeline_assets.storage.staged_sheets import StagedSheet, read_staged_sheets, save_staged_sheets


class StagingRefresh:
    """To be run inside the transaction that publishes the staging table."""

    def __init__(self, warehouse: Warehouse, context: BusinessContext, feed: Feed) -> None:
        self.warehouse, self.context, self.feed = warehouse, context, feed
        self._of_format = cache(partial(fingerprint, staging_fingerprint(context, feed)))
        prepare_work_tables(warehouse, context, feed)
        self.staged = read_staged_sheets(warehouse, feed)
        self.counting: dict[int, tuple[int, RankedVersion, StoredSheet]] = {
            sheet.sheet_id: (rank, ranked, sheet)
            for rank, ranked in enumerate(ranked_versions(read_ledger(warehouse, feed)))
            for sheet in ranked.version.sheets
        }
        self.changed: set[int] = set()
        self.changed_days: set[date] = set()
        self.unique_days: set[date] = set()

    def run(self, progress: Progress) -> None:
        warehouse, feed = self.warehouse, self.feed
        self._drop([sheet_id for sheet_id in self.staged if sheet_id not in self.counting])
        naming, today = self._refresh_lookups(), self.context.today
        for sheet in self.staged.values():
            if sheet.sheet_id in naming or (sheet.recheck_on and sheet.recheck_on <= today):
                sheet.staged_with = ""

        # A sheet is first read on a guess at its dialect. What its values show may send it, or others, round again.
        for _ in range(2):
            if stale := self._stale_sheets():
                self._conform(stale, progress)

        if self.changed:
            from pipeline_assets.staging.merge.settle import quote_conflicts, settle_dispositions

            moved = self._put_in_order()
            save_staged_sheets(warehouse, feed, self.staged, self.changed | moved)
            rows = self._rows_by_day()
            days = {day: rows[day] for day in self.changed_days}
            self.unique_days = settle_dispositions(warehouse, feed, self.staged, self.changed, days)
            quote_conflicts(warehouse, self.context, feed, {key: found[2] for key, found in self.counting.items()})
        self._save_days()

    def _refresh_lookups(self) -> set[int]:
        """The sheets that name a record of another feed that has changed."""
        warehouse, feed = self.warehouse, self.feed
        key = verified_key(warehouse, self.context) if feed.is_private else None
        naming: set[int] = set()
        for reference in feed.references:
            if changed := refresh_lookup(warehouse, self.context, feed, reference, key):
                scope = is_among(surrogate_key_column(reference), changed)
                naming.update(warehouse.column(f"select distinct _sheet from {records_table(feed)} where {scope}"))
        return naming

    def _stale_sheets(self) -> dict[int, SourceFormat]:
        formats = FormatInference(self.context, self.feed, self.staged.values())
        stale = {}
        for sheet_id, (_, ranked, sheet) in self.counting.items():
            source_format = formats.of(ranked.version.source_file, ranked.version.version, sheet)
            staged = self.staged.get(sheet_id)
            if staged is None or staged.staged_with != self._fingerprint(staged, source_format):
                stale[sheet_id] = source_format
        return stale

    def _fingerprint(self, sheet: StagedSheet, source_format: SourceFormat) -> str:
        ranked = self.counting[sheet.sheet_id][1]
        return (
            f"{self._of_format(source_format.as_it_matters_to(sheet))}/{ranked.is_saved_again:d}/{ranked.logical_file}"
        )

    def _drop(self, sheet_ids: Iterable[int]) -> None:
        dropped = [self.staged.pop(sheet_id) for sheet_id in sheet_ids if sheet_id in self.staged]
        delete_records(self.warehouse, self.feed, [sheet.sheet_id for sheet in dropped])
        self._note_change(dropped)

    def _note_change(self, sheets: list[StagedSheet]) -> None:
        self.changed.update(sheet.sheet_id for sheet in sheets)
        self.changed_days.update(day for sheet in sheets for day in sheet.days)

    def _conform(self, stale: dict[int, SourceFormat], progress: Progress) -> None:
        from pipeline_assets.staging.conform import Conformer  # Loads Polars.

        self._drop(stale)
        jobs = []
        for sheet_id, source_format in stale.items():
            _, ranked, stored = self.counting[sheet_id]
            self.staged[sheet_id] = StagedSheet(
                sheet_id,
                ranked.version.source_file,
                ranked.version.version,
                name=stored.name,
                logical_file=ranked.logical_file,
                is_corrected=ranked.is_corrected,
                is_saved_again=ranked.is_saved_again,
                modified_ns=ranked.version.modified_ns,
                records=stored.records,
                date_order=source_format.date_order,
                decimal=source_format.decimal,
                stamp=secrets.randbits(60),
            )
            jobs.append((stored, self.staged[sheet_id], source_format))
        rows_before = self.warehouse.value(f"select count(*) from {records_table(self.feed)}")
        Conformer(self.warehouse, self.context, self.feed, jobs, rows_before).run(progress)
        self._survey(list(stale), rows_before)
        for _, staged, source_format in jobs:
            staged.staged_with = self._fingerprint(staged, source_format)
        self._note_change([staged for _, staged, _ in jobs])

    def _survey(self, sheet_ids: list[int], rows_before: int) -> None:
        """Notes which days and which future dates the sheets have."""
        feed, tuples = self.feed, self.warehouse.tuples
        records = f"{records_table(feed)} where {appended_after(rows_before)} and {is_among('_sheet', sheet_ids)}"
        for sheet_id, day, rows in tuples(f"select _sheet, {day_of(feed)}, count(*) from {records} group by all"):
            self.staged[sheet_id].days.append(day or UNDATED)
            self.staged[sheet_id].day_rows.append(rows)
        ahead = f"select sheet_id, min(good_from) from {errors_table(feed)} where {is_among('sheet_id', sheet_ids)}"
        for sheet_id, day in tuples(f"{ahead} group by all"):
            self.staged[sheet_id].recheck_on = day

    def _put_in_order(self) -> set[int]:
        """Returns the sheets whose place has changed."""
        self.staged, moved = {sheet_id: self.staged[sheet_id] for sheet_id in self.counting}, set()
        for position, (sheet_id, sheet) in enumerate(self.staged.items()):
            if (sheet.rank, sheet.position) != (place := (self.counting[sheet_id][0], position)):
                sheet.rank, sheet.position = place
                moved.add(sheet_id)
        return moved

    def _rows_by_day(self) -> Counter[date]:
        rows: Counter[date] = Counter()
        for sheet in self.staged.values():
            rows.update(dict(zip(sheet.days, sheet.day_rows, strict=True)))
        return rows

    def _save_days(self) -> None:
        """A day of the work tables changes when one of its sheets is read anew, or one of its dispositions changes."""
        dispositions = f"""
            select coalesce(day, {literal(UNDATED)}), sum(hash(sheet_id, source_line) >> 8)
            from {dispositions_table(self.feed)} group by all"""
        digests = Counter(dict(self.warehouse.tuples(dispositions)))
        for sheet in self.staged.values():
            digests.update(dict.fromkeys(sheet.days, sheet.stamp))
        partitions = {PartitionState(day, day, digests[day] % 2**64, rows) for day, rows in self._rows_by_day().items()}
        saved = set(read_partitions(self.warehouse, table := records_table(self.feed)))
        save_partitions(self.warehouse, table, partitions - saved, (old.first_day for old in saved - partitions))
