"""Files as the merge sees them, and the order in which it takes them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.file_names import date_in_name
from pipeline_assets.ingest.file_versions import logical_files, snapshot_time
from pipeline_assets.storage.ledger import NOT_YET, Version
from pipeline_assets.storage.partition_state import UNDATED
from pipeline_assets.storage.staged_sheets import StagedSheet


@dataclass(eq=False)
class File:
    """One version of a file that has records."""

    version: Version
    sheets: list[StagedSheet]
    logical_file: str
    position: int = 0
    is_being_merged: bool = False
    is_from_earlier_release: bool = False

    @property
    def sheet_ids(self) -> list[int]:
        return [sheet.sheet_id for sheet in self.sheets]

    @property
    def corrections(self) -> int:
        return self.version.corrections

    @property
    def constants(self) -> set[tuple[str, str]]:
        """The values that its name or its layout gives each record."""
        return {(s.column, s.constant) for sheet in self.version.sheets for s in sheet.sources if s.constant}

    @property
    def merged_as(self) -> str:
        return self.sheets[0].merged_as

    @property
    def is_in_force(self) -> bool:
        return any(sheet.is_in_force for sheet in self.sheets)

    @cached_property
    def days(self) -> set[date]:
        """A record with no day says nothing of its file, unless none has one."""
        days = {day for sheet in self.sheets for day in sheet.days}
        return days - {UNDATED} or days

    @property
    def day_rows(self) -> Counter[date]:
        return sum((Counter(dict(zip(s.days, s.day_rows, strict=True))) for s in self.sheets), Counter[date]())

    def shares_a_day_with(self, other: "File") -> bool:
        return not self.days.isdisjoint(other.days)


def files_in_order(
    feed: Feed, ledger: Iterable[Version], versions: Iterable[Version], staged: Mapping[int, StagedSheet]
) -> list[File]:
    """In the order in which they came to count, so that merging them all again gives what merging each gave."""
    logical = logical_files(version for version in ledger if not version.refusal)
    files = [
        File(version, [staged[s.sheet_id] for s in version.sheets if s.records], logical[version.source_file])
        for version in versions
        if version.records
    ]
    by_logical_file: dict[str, list[File]] = defaultdict(list)
    for file in files:
        by_logical_file[file.logical_file].append(file)
    keys: dict[File, tuple[object, ...]] = {}
    for related in by_logical_file.values():
        keys |= _by_snapshot(related) if feed.withdraws == "all" else _by_arrival(related)
    files.sort(key=keys.__getitem__)
    for position, file in enumerate(files, 1):
        file.position = position
    return files


def _by_arrival(related: Sequence[File]) -> dict[File, tuple[object, ...]]:
    """A correction follows what it corrects, whichever came first. A held version keeps its place among its own."""
    times = {file: (file.version.arrived_in, file.version.modified_ns) for file in related}
    for file in sorted((file for file in related if file.corrections), key=lambda file: file.corrections):
        firsts: dict[str, File] = {}
        for lower in sorted((f for f in related if f.corrections < file.corrections), key=lambda f: f.version.version):
            known = firsts.setdefault(lower.version.source_file, lower)
            if lower.shares_a_day_with(file) and not known.shares_a_day_with(file):
                firsts[lower.version.source_file] = lower
        times[file] = max([times[file], *(times[first] for first in firsts.values())])
    places = {
        f: (*times[f], f.corrections, len(f.version.source_file), f.version.source_file, f.version.version)
        for f in related
    }
    keys: dict[File, tuple[object, ...]] = {}
    run = NOT_YET
    for file in sorted(related, key=places.__getitem__, reverse=True):
        run = min(run, file.version.counting_order)
        keys[file] = (run, *places[file])
    return keys


def _by_snapshot(related: Sequence[File]) -> dict[File, tuple[object, ...]]:
    """A correction with no date in its name is of the snapshot before it."""
    keys: dict[File, tuple[object, ...]] = {}
    moment = None
    for file in sorted(related, key=_by_arrival(related).__getitem__):
        version = file.version
        is_undated_correction = file.corrections and not date_in_name(version.source_file)
        moment = (moment if is_undated_correction else None) or snapshot_time(version)
        for sheet in file.sheets:
            sheet.snapshot_at = moment
        keys[file] = (moment, file.corrections, version.arrived_in, version.modified_ns, version.source_file)
    return keys
