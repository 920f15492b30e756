"""Bringing the ledger and the raw store up to date with a feed's folder."""

import os
from collections import defaultdict
from dataclasses import replace

from pipeline_assets.decisions.answers import Answers
from pipeline_assets.decisions.forgotten import FORGOTTEN, Forgotten
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.declarations.settings import Layout
from pipeline_assets.errors import PipelineError
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.ingest.discovery import FeedFolder, SourceFile
from pipeline_assets.ingest.file_import import FileImporter
from pipeline_assets.ingest.file_versions import modified_at, set_statuses, version_with
from pipeline_assets.ingest.headers.matching import HeaderMatcher
from pipeline_assets.ingest.headers.unknown_columns import left_out_at_first, still_to_declare
from pipeline_assets.ingest.layouts import ANSWERED_SETTINGS, header_fingerprint, reading_settings
from pipeline_assets.ingest.moves import follow_moves
from pipeline_assets.ingest.pii.mask_key import adopt_key, verified_key
from pipeline_assets.ingest.pii.redaction import erased_values
from pipeline_assets.progress import Progress
from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.facts import is_from_earlier_release, run_number, save_arrivals_read
from pipeline_assets.storage.ledger import Version, delete_versions, known_people, raw_parts, read_ledger, save_versions
from pipeline_assets.storage.parquet_files import ParquetFolder
from pipeline_assets.storage.seen_files import Seen, save_seen
from pipeline_assets.threads import map_ahead

_BYTES_FOR_A_THREAD = 250_000


class FolderSync:
    """Follows renames, reads new and changed files, applies changed layouts, and reads damaged records again."""

    def __init__(self, warehouse: Warehouse, context: BusinessContext, feed: Feed, progress: Progress) -> None:
        self.warehouse, self.context, self.feed = warehouse, context, feed
        self.folder, self.run_number = FeedFolder(warehouse, context, feed), run_number(warehouse)
        self.history: dict[str, list[Version]] = defaultdict(list)
        for version in read_ledger(warehouse, feed):
            self.history[version.source_file].append(version)
        self.key = verified_key(warehouse, context) if feed.is_private else None
        if feed.is_private and (self.folder.files or self.history) and not self.key:
            self.key = adopt_key(warehouse, context)
        self.has_masked = False
        """Whether it took personal data out of what was stored."""
        self.counted = {version.id for version in self.versions if version.counted_in is not None}
        self.just_read: list[Version] = []
        self.unfinished: list[str] = []
        """Files that are still being written, and wait for the next run."""
        self.given_up: list[Version] = []
        """Refused versions that were kept aside, and that a readable one has now followed."""
        self.stored_arrivals: set[str] = set()
        """The ids of those that nothing needs any more, once this run is published."""
        self.damaged: set[str] = set()
        """The stored parts that could not be read again from a source."""
        self._saved = {version.id: _entry(version) for version in self.versions}
        self._answers = Answers(context, feed)
        self._forgotten = set() if self.history else set(FORGOTTEN.read(context.home))
        """What a warehouse that was lost had marked."""
        self._fingerprints: dict[str, str] = {}
        self._done = self._waiting = 0
        self._importer = FileImporter(
            context,
            feed,
            self.key,
            known_people(warehouse) if self.key else set(),
            erased_values(self.folder.erasures),
            lambda: progress(f"Reading {feed.folder}", self._done, self._waiting),
            left_out_at_first(self.versions),
        )

    @property
    def versions(self) -> list[Version]:
        return [version for source_file in sorted(self.history) for version in self.history[source_file]]

    def run(self, quiet_seconds: float) -> None:
        for version in (v for v in self.versions if self.key and v.read_with != self._read_with(v)):
            matcher = self._matcher(version)
            if sum(self._importer.mask_stored(sheet, at, matcher) for at, sheet in enumerate(version.sheets, 1)):
                self.has_masked = True
                self.just_read.append(version)
        follow_moves(self.context, self.feed, self.folder, self.history)
        superseded = self._read_superseded(quiet_seconds)
        self._read_new_files(quiet_seconds)
        present = {file.source_file for file in self.folder.files}
        seen = {name: entry for name, entry in self.folder.seen.items() if name in present}
        in_folder = {name: version_with(self.history.get(name, []), entry.sha256) for name, entry in seen.items()}
        for version in (v for v in self.versions if v.sheets and in_folder.get(v.source_file) is not v):
            if version.refusal or version.read_with != self._read_with(version):
                self._match_again(version)
        self._save(in_folder)
        self._settle_arrivals(superseded, in_folder)
        self._heal(in_folder)
        save_seen(self.warehouse, self.feed.suffix, seen)

    def _save(self, in_folder: dict[str, Version | None]) -> None:
        versions, just_read = self.versions, {version.id for version in self.just_read}
        set_statuses(self.feed, versions, in_folder)
        delete_versions(self.warehouse, list(self._saved.keys() - {version.id for version in versions}))
        changed = [v for v in versions if v.id in just_read or _entry(v) != self._saved.get(v.id)]
        save_versions(self.warehouse, self.feed, changed)

    def _read_superseded(self, quiet_seconds: float) -> list[tuple[SourceFile, str]]:
        """Reads the versions that were kept aside, in their order, and gives each with its hash."""
        read = []
        for file in self.folder.superseded:
            if file.age_seconds < quiet_seconds:  # As in an erasure, which reads nothing.
                self.unfinished.append(file.source_file)
                continue
            if self.folder.was_read(file):  # Only a refusal is worth another try.
                known = version_with(self.history.get(file.source_file, []), file.sha256())
                if not (known and known.refusal):
                    continue
            if not (result := self._read(file)):
                raise PipelineError(f"An earlier version of {file.source_file} changed while it was read. Run again.")
            if result[1]:
                self._enter(result[1])
            read.append((file, result[0]))
        return read

    def _settle_arrivals(self, read: list[tuple[SourceFile, str]], in_folder: dict[str, Version | None]) -> None:
        """A refused version stays aside while the latest is refused too, as one setting may mend both."""
        folder, unfinished = self.folder, set(self.unfinished)
        needed = [file for file in (*folder.superseded, *folder.files) if file.source_file in unfinished]
        for file, sha256 in read:
            refused = [v for v in self.history.get(file.source_file, []) if v.sha256 == sha256 and not v.sheets]
            if (latest := in_folder.get(file.source_file)) and refused and refused[-1].refusal:
                if latest.refusal and not latest.is_forgotten:
                    needed.append(file)
                elif not latest.refusal:
                    self.given_up.append(refused[-1])
        ids = {arrival.id for arrival in folder.arrivals}
        done = {file.superseded_by.id for file, _ in read if file.superseded_by}
        folder.arrivals_read = ids & (folder.arrivals_read | done)
        save_arrivals_read(self.warehouse, self.feed, folder.arrivals_read)
        self.stored_arrivals = ids - {one.id for file in needed for one in (file.arrival, file.superseded_by) if one}

    def _read_new_files(self, quiet_seconds: float) -> None:
        unseen = {file.source_file for file in self.folder.unseen()}
        waiting = [file for file in self.folder.files if file.source_file in unseen or self._is_outdated(file)]
        self._waiting = len(waiting)

        def read(file: SourceFile) -> tuple[str, Version | None] | None:
            return None if file.age_seconds < quiet_seconds else self._read(file)

        # A small file's time goes to Python, so more threads would only wait for each other.
        usual_bytes = sum(file.size for file in waiting) // max(len(waiting), 1)
        ahead = min(1 + usual_bytes // _BYTES_FOR_A_THREAD, 6, (os.cpu_count() or 1) + 2)
        for file, result in zip(waiting, map_ahead(read, waiting, ahead), strict=True):
            self._done += 1
            if result is None:
                self.unfinished.append(file.source_file)
                continue
            self.folder.seen[file.source_file] = Seen(file.signature, result[0])
            if result[1]:
                self._enter(result[1])

    def _is_outdated(self, file: SourceFile) -> bool:
        """Whether it was read with other settings than today's."""
        version = version_with(self.history.get(file.source_file, []), self.folder.seen[file.source_file].sha256)
        return version is None or not (version.is_forgotten or version.read_with == self._read_with(version))

    def _read(self, file: SourceFile) -> tuple[str, Version | None] | None:
        """The file's hash, and its version if that is new or was read anew. None if the file changed meanwhile."""
        sha256, versions = file.sha256(), self.history.get(file.source_file, [])
        known = version_with(versions, sha256)
        is_settled = known and (known.is_forgotten or (known.read_with == self._read_with(known) and sha256))
        if is_settled or self.folder.erasures.has("bytes", sha256):
            return sha256, None
        if not known:
            # A file saved again is never older than its last version.
            modified_ns = max([file.stat.st_mtime_ns, *(v.modified_ns for v in versions if modified_at(v))])
            number = versions[-1].version + 1 if versions else 1
            identity = int(fingerprint(file.source_file, number, sha256, self.run_number), 16)
            known = Version(identity, file.source_file, number, sha256, file.size, modified_ns, "", self.run_number)
            for last in versions[-1:]:
                known.former_names, known.stays_a_correction = list(last.former_names), last.stays_a_correction
            known.is_forgotten = not self._forgotten.isdisjoint(Forgotten.of(known))
            if file.arrival:
                known.origin = self.folder.names.origin(file.arrival.origin)
                known.received_at = file.arrival.received_at
        version = self._import(file, known)
        return (sha256, version) if version else None

    def _import(self, file: SourceFile, known: Version) -> Version | None:
        version = replace(known, read_with=self._read_with(known), refusal=None, warnings=[], sheets=[])
        try:
            self._importer.store(file, version, self._matcher(known))
        except FileNotFoundError:
            if file.is_unchanged():
                raise
        version.warnings += still_to_declare(version, known.warnings)
        return version if file.is_unchanged() else None

    def _enter(self, version: Version) -> None:
        self.just_read.append(version)
        versions = self.history[version.source_file]
        if (at := next((at for at, known in enumerate(versions) if known.id == version.id), None)) is None:
            versions.append(version)
            return
        if version.refusal:
            self.just_read[-1] = replace(version)
            version.sheets = versions[at].sheets  # Kept, in case the file goes before the settings are mended.
        versions[at] = version

    def _match_again(self, version: Version) -> None:
        """Applies changed settings to a version whose file is gone. If they don't fit, it stays as it was read."""
        matcher, warnings = self._matcher(version), version.warnings
        version.refusal, version.read_with, version.warnings = None, self._read_with(version), []
        for sheet in version.sheets:
            try:
                self._importer.match_again(sheet, matcher)
            except RefusedFile:
                version.warnings = [
                    "It is gone, and today's settings don't fit what was stored, so it is read as it was."
                ]
        version.warnings += still_to_declare(version, warnings)

    def _heal(self, in_folder: dict[str, Version | None]) -> None:
        """Reads damaged records again, from any file that still has their bytes."""
        store, files = ParquetFolder.raw(self.context, self.feed), self.folder.files

        def damaged() -> set[str]:
            written = {part.name for version in self.just_read for sheet in version.sheets for part in sheet.parts}
            (survey := store.survey(self.warehouse, raw_parts(self.warehouse, self.feed), written)).save(self.warehouse)
            return survey.damaged

        self.damaged = damaged()
        if not self.damaged:
            return
        sources = {seen.sha256: file for file in files if (seen := self.folder.seen.get(file.source_file))}
        for version in self.lost():
            file = sources.get(version.sha256)
            healed = self._import(file, version) if file and file.sha256() == version.sha256 else None
            if healed and not healed.refusal:
                self._enter(healed)
        self._save({name: v and version_with(self.history[name], v.sha256) for name, v in in_folder.items()})
        self.damaged = damaged()

    def lost(self) -> list[Version]:
        """The versions that have a damaged part."""
        return [v for v in self.versions if any(p.name in self.damaged for sheet in v.sheets for p in sheet.parts)]

    def _matcher(self, version: Version) -> HeaderMatcher:
        """A file that was read before an optional column was declared need not have it."""
        earlier = [v for v in self.history.get(version.source_file, []) if v.version <= version.version and v.sheets]
        had = {source.column for sheet in earlier[-1].sheets for source in sheet.sources} if earlier else None
        may_lack = [] if had is None else [c.name for c in self.feed.read if not c.required and c.name not in had]
        return HeaderMatcher(self.feed, self._layout(version), self._unmasked(version), may_lack)

    def _unmasked(self, version: Version) -> str:
        return self.folder.unmasked.get(version.source_file, version.source_file)

    def _layout(self, version: Version) -> Layout:
        layout = self.context.layout_for(self.feed, version.source_file)
        unset = {name for name in ANSWERED_SETTINGS if not getattr(layout, name)}
        if is_from_earlier_release(self.warehouse, version) and not self._answers.given(version, ["struck"]):
            unset -= {"struck"}  # Its rows counted unasked, so an answer about other files is not about them.
        answers = {name: answer for name in unset if (answer := self._answers.choice(version, name))}
        return layout.model_copy(update=answers) if answers else layout

    def _read_with(self, version: Version) -> str:
        layout = self._layout(version)
        settings = repr((reading_settings(self.feed, layout), layout.in_name(self._unmasked(version))))
        if settings not in self._fingerprints:
            self._fingerprints[settings] = header_fingerprint(self.feed, settings, self.key.check if self.key else "")
        return self._fingerprints[settings]


def _entry(version: Version) -> tuple[object, ...]:
    return version.source_file, version.read_with, version.status, version.message
