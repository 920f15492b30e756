"""Bringing the ledger and the raw store up to date with a feed's folder."""

import os
from dataclasses import dataclass, field, replace

from pipeline_assets.declarations.columns import Person
from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.ingest.discovery import Seen, SourceFile, discover_files, seen_files
from pipeline_assets.ingest.file_import import FileImporter
from pipeline_assets.ingest.file_versions import set_statuses
from pipeline_assets.ingest.header_matching import HeaderMatcher, header_fingerprint
from pipeline_assets.ingest.pii.mask_key import MaskKey, adopt_key, verified_key
from pipeline_assets.ingest.raw_store import delete_drafts, delete_sheets
from pipeline_assets.progress import Progress
from pipeline_assets.readers.limits import RefusedFile
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.ledger import Version, read_ledger
from pipeline_assets.threads import map_ahead


@dataclass
class Load:
    """The ledger as it should now be saved."""

    versions: list[Version]
    seen: dict[str, Seen]
    unfinished: list[str] = field(default_factory=list)
    """Files that are still being written, and wait for the next run."""
    changed: set[str] = field(default_factory=set)
    """The files whose entries differ from the saved ones."""
    just_read: list[Version] = field(default_factory=list)
    obsolete_sheets: list[int] = field(default_factory=list)
    """To be deleted from the raw store once the ledger is saved."""


def load_files(
    warehouse: Warehouse, context: BusinessContext, feed: Feed, quiet_seconds: float, progress: Progress
) -> Load:
    """Stores the records of new files. Until the ledger is saved, nothing refers to them."""
    present = discover_files(context, feed)
    load = Load(read_ledger(warehouse, feed), seen_files(warehouse, feed))
    key = verified_key(warehouse, context) if feed.is_private else None
    if feed.is_private and present and not key:
        key = adopt_key(warehouse, context)
    delete_drafts(context, feed)
    before = set(map(_entry, load.versions))
    history: dict[str, list[Version]] = {}
    for version in load.versions:
        history.setdefault(version.source_file, []).append(version)

    fingerprints: dict[str, str] = {}

    def read_with(source_file: str) -> str:
        layout = context.layout_for(feed, source_file)
        if (naming := repr((layout.columns, layout.constants))) not in fingerprints:
            fingerprints[naming] = header_fingerprint(feed, layout, key.check if key else "")
        return fingerprints[naming]

    def is_known(arrival: SourceFile) -> bool:
        seen, versions = load.seen.get(arrival.source_file), history.get(arrival.source_file, [])
        current = _version_with(versions, seen.sha256) if seen and seen.signature == arrival.signature else None
        return current is not None and (current.is_forgotten or current.read_with == read_with(arrival.source_file))

    def read(arrival: SourceFile) -> tuple[str, Version | None] | None:
        if arrival.age_seconds < quiet_seconds:
            return None
        return _read(arrival, history.get(arrival.source_file, []), read_with(arrival.source_file), importer)

    waiting, done = [arrival for arrival in present if not is_known(arrival)], 0
    people = _known_people(warehouse, context) if key else set()
    importer = FileImporter(context, feed, key, people, lambda: progress(f"Reading {feed.folder}", done, len(waiting)))
    for arrival, result in zip(waiting, map_ahead(read, waiting, min(6, (os.cpu_count() or 1) + 2)), strict=True):
        done += 1
        if result is None:
            load.unfinished.append(arrival.source_file)
            continue
        load.seen[arrival.source_file] = Seen(arrival.signature, result[0])
        if result[1]:
            _enter(load, history.setdefault(arrival.source_file, []), result[1])

    names = {arrival.source_file for arrival in present}
    load.seen = {source_file: seen for source_file, seen in load.seen.items() if source_file in names}
    load.versions = [version for source_file in sorted(history) for version in history[source_file]]
    in_folder = {name: _version_with(history.get(name, []), seen.sha256) for name, seen in load.seen.items()}
    for version in load.versions:
        is_there = in_folder.get(version.source_file) is version
        if version.sheets and not is_there and (version.refusal or version.read_with != read_with(version.source_file)):
            _match_again(context, feed, version, key, read_with(version.source_file))
    set_statuses(load.versions, in_folder)
    load.changed = {entry[0] for entry in set(map(_entry, load.versions)) - before}
    load.changed |= {version.source_file for version in load.just_read}
    return load


def _entry(version: Version) -> tuple[str, int, str, str, str]:
    return version.source_file, version.version, version.read_with, version.status, version.message


def _version_with(versions: list[Version], sha256: str) -> Version | None:
    """The version that a file with these bytes already is: the last, or the last that was read."""
    for version in reversed(versions):
        if version.sha256 == sha256:
            return version
        if version.sheets or not version.refusal:
            break
    return None


def _read(
    arrival: SourceFile, versions: list[Version], read_with: str, importer: FileImporter
) -> tuple[str, Version | None] | None:
    """The file's hash, and its version if that is new or was read anew. None if the file changed meanwhile."""
    sha256 = arrival.sha256()
    known = _version_with(versions, sha256)
    if known and (known.is_forgotten or (known.read_with == read_with and sha256)):
        return sha256, None
    if known:
        version = replace(known, read_with=read_with, refusal=None, warnings=[], sheets=[])
    else:
        # A file saved again is never older than its last version.
        modified_ns = max([arrival.stat.st_mtime_ns, *(v.modified_ns for v in versions if not v.is_forgotten)])
        number = versions[-1].version + 1 if versions else 1
        version = Version(arrival.source_file, number, sha256, arrival.stat.st_size, modified_ns, read_with)
    try:
        importer.store(arrival, version, [sheet.sheet_id for sheet in known.sheets] if known else [])
    except FileNotFoundError:
        if arrival.is_unchanged():
            raise
    if arrival.is_unchanged():
        return sha256, version
    delete_sheets(importer.context, importer.feed, [sheet.sheet_id for sheet in version.sheets])
    return None


def _enter(load: Load, versions: list[Version], version: Version) -> None:
    load.just_read.append(version)
    earlier = next((known for known in versions if known.version == version.version), None)
    if earlier is None:
        versions.append(version)
        return
    if version.refusal:
        version.sheets = earlier.sheets  # Kept, in case the file goes before the settings are mended.
    kept = {sheet.sheet_id for sheet in version.sheets}
    load.obsolete_sheets += [sheet.sheet_id for sheet in earlier.sheets if sheet.sheet_id not in kept]
    versions[versions.index(earlier)] = version


def _match_again(context: BusinessContext, feed: Feed, version: Version, key: MaskKey | None, read_with: str) -> None:
    """Applies changed settings to a version whose file is gone. If they don't fit, it stays as it was read."""
    matcher = HeaderMatcher(feed, context.layout_for(feed, version.source_file))
    version.refusal, version.read_with, version.warnings = None, read_with, []
    for sheet in [] if key else version.sheets:
        try:
            match = matcher.match(sheet.header, sheet.form == "json")
            sheet.sources, sheet.unknown_columns = match.sources, match.unknown
        except RefusedFile:
            version.warnings = ["Its header doesn't fit today's settings, so it is read as it was when it was loaded."]


def _known_people(warehouse: Warehouse, context: BusinessContext) -> set[str]:
    """The masked names that are staged already, by which a name in the wrong column is recognised."""
    staged = warehouse.relations()
    return {
        person
        for feed in context.business.feeds
        for column in feed.columns
        if isinstance(column, Person)
        and f"stg_{feed.suffix}" in staged
        and column.name in warehouse.schema(f"stg_{feed.suffix}")
        for person in warehouse.column(f'select distinct "{column.name}" from stg_{feed.suffix}')
    }
