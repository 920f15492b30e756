"""Finding the few files that may hold the same records as a new one, so that only those are compared with it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from pipeline_assets.file_names import are_named_as_copies
from pipeline_assets.merge.files import File
from pipeline_assets.merge.likeness import Likeness
from pipeline_assets.sql import quoted
from pipeline_assets.staging.tables import day_of
from pipeline_assets.staging.typed_store import TypedStore
from pipeline_assets.storage.partition_state import in_batches, is_on_days


class Neighbours:
    def __init__(self, store: TypedStore, likeness: Likeness, files: Sequence[File]) -> None:
        self.store, self.likeness, self.feed, self.files = store, likeness, store.feed, files
        feed = self.feed
        self._sames = [same for same in feed.restated_by if not same.versions_only]
        self._on_day: dict[date, list[File]] = defaultdict(list)
        for file in files:
            for day in file.days:
                self._on_day[day].append(file)
        self._sharing: dict[File, set[File]] | None = None

    def of(self, file: File, compared: Sequence[File]) -> list[File]:
        """Those in force, in order, apart from the ones that it has been compared with."""

        def is_open(other: File) -> bool:
            return other is not file and other.is_in_force and other not in compared

        same_days = {other for day in file.days for other in self._on_day[day] if is_open(other)}
        found, is_by_period = set(), self.feed.withdraws == "by period"
        # Downloads of a period are all compared with those that they overlap, whatever they share.
        if (same_days and not is_by_period) if self.likeness.is_by_day else any(map(is_open, self.files)):
            found = set(filter(is_open, self._sharing_records()[file]))
        if not self.feed.key:
            found |= {f for f in same_days if are_named_as_copies(f.version.source_file, file.version.source_file)}
        if self.feed.balance and not self.feed.key:  # Their balances may show lines to be one that look unlike.
            found |= same_days
        if is_by_period:
            first, last = min(file.days), max(file.days)
            found |= {f for f in self.files if is_open(f) and min(f.days) <= last and first <= max(f.days)}
        return sorted(found, key=lambda other: other.position)

    def invalidate(self) -> None:
        """For when records that had ended have returned."""
        self._sharing = None

    def _sharing_records(self) -> dict[File, set[File]]:
        if self._sharing is None:
            self._sharing = defaultdict(set)
            files = [file for file in self.files if file.is_in_force or not file.merged_as]
            of_sheet = {sheet_id: file for file in files for sheet_id in file.sheet_ids}
            for group in self._groups(files):
                sharing = {of_sheet[sheet_id] for sheet_id in group}
                for file in sharing:
                    self._sharing[file] |= sharing
        return self._sharing

    def _groups(self, files: list[File]) -> Iterator[list[int]]:
        """Each set of sheets that have a key, a `Same`, or with no key a nearly equal record, in common."""
        feed, likeness = self.feed, self.likeness
        everywhere = [likeness.signature(same.columns) for same in self._sames if feed.day not in same.columns]
        by_day = [likeness.signature(same.columns) for same in self._sames if feed.day in same.columns]
        if not feed.key:
            by_day.append(f"unnest([hash({day_of(feed)}, near) for near in {likeness.near_signatures('cells', True)}])")
        else:
            (by_day if feed.is_key_local_to_day else everywhere).append(likeness.bare_key)
        for signature in everywhere:
            yield from self._sharing_a(signature, files, "true")
        for days in in_batches(self._crowded_days(files)) if by_day else ():
            nearby = [file for file in files if not file.days.isdisjoint(days)]
            for signature in by_day:
                yield from self._sharing_a(
                    signature, nearby, is_on_days(quoted(feed.day), days) if feed.day else "true"
                )

    def _crowded_days(self, files: list[File]) -> Counter[date]:
        """The days that a new file shares with another, each with its count of rows."""
        rows, holders = Counter[date](), Counter(day for file in files for day in file.days)
        new_days = {day for file in files if not file.merged_as or file.is_being_merged for day in file.days}
        for sheet in (sheet for file in files for sheet in file.sheets):
            rows.update(
                {d: n for d, n in zip(sheet.days, sheet.day_rows, strict=True) if d in new_days and holders[d] > 1}
            )
        return rows

    def _sharing_a(self, signature: str, files: list[File], scope: str) -> list[list[int]]:
        records = self.store.records(sheet_id for file in files for sheet_id in file.sheet_ids)
        cells = "" if self.feed.key else f", {self.likeness.cells} as cells"
        signed = f"""(
            with records as (select *{cells} from {records} as records where {scope})
            from (select _sheet, {signature} as signature from records) where signature is not null
        )"""
        if not self.store.warehouse.may_repeat(["signature"], signed):
            return []
        return self.store.warehouse.column(f"""
            select distinct list_sort(list(_sheet)) from (select distinct * from {signed})
            group by signature having count(*) > 1""")
