"""What is in the materials folder, and which of it the warehouse has not seen."""

import errno
import os
import time
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.errors import PipelineError
from pipeline_assets.fetch.arrivals import Arrival, Arrivals
from pipeline_assets.file_names import is_clutter
from pipeline_assets.ingest.stored_names import StoredNames
from pipeline_assets.readers.archives import folders_of, members, sha256_of_member
from pipeline_assets.readers.limits import MAX_FILE_BYTES, TABLE_SUFFIXES, RefusedFile
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.facts import arrivals_read
from pipeline_assets.storage.seen_files import Seen, is_as_seen, read_seen, sha256_of, signature_of
from pipeline_assets.wording import listed


@dataclass(frozen=True)
class SourceFile:
    location: str
    source_file: str
    stat: os.stat_result
    member: str = ""
    """Its name in the zip archive at `location`, if it is in one."""
    member_size: int = 0
    arrival: Arrival | None = None
    """How it came, if it has landed since the last run."""
    superseded_by: Arrival | None = None
    """The file that has taken its name, if it is a version that was kept aside."""

    @property
    def size(self) -> int:
        return self.member_size if self.member else self.stat.st_size

    @property
    def path(self) -> Path:
        return Path(self.location)

    @property
    def signature(self) -> str:
        return signature_of(self.stat)

    @property
    def age_seconds(self) -> float:
        now = time.time()
        if self.arrival or self.superseded_by:  # Nothing writes to these, so they are as old as can be.
            return now
        moments = (moment for moment in (self.stat.st_mtime, self.stat.st_ctime) if moment <= now + 1)
        return now - max(moments, default=0)

    def is_unchanged(self) -> bool:
        try:
            return signature_of(self.path.stat()) == self.signature
        except FileNotFoundError:
            return False

    def has_bytes_of(self, seen: Seen) -> bool:
        is_same_size = bool(self.member) or seen.signature.startswith(f"{self.stat.st_size}/")
        return is_same_size and bool(seen.sha256) and self.sha256() == seen.sha256

    def sha256(self) -> str:
        """Empty for a file that can't be read, or is too large to try."""
        if self.member:
            return sha256_of_member(self.path, self.member)
        return sha256_of(self.path) if self.stat.st_size <= MAX_FILE_BYTES else ""


class FeedFolder:
    """A feed's files as they are now, beside what the last run saw. What was erased is left out."""

    def __init__(self, warehouse: Warehouse, context: BusinessContext, feed: Feed) -> None:
        self.names = names = StoredNames(warehouse, context, feed)
        self.erasures = erasures = names.erasures
        self.arrivals, files = _with_arrivals(context, feed)
        self.unmasked: dict[str, str] = {}
        """For `from_name`, each file's name as it was before a person in it was masked."""
        if names:
            stored = names.of({file.source_file for file in files})
            self.unmasked = {name: names.erased(source_file) for source_file, name in stored.items()}
            files = [replace(file, source_file=stored[file.source_file]) for file in files]
            files = [
                f for f in files if not (erasures.has("name", f.source_file) and erasures.has("bytes", f.sha256()))
            ]
        self.files = [file for file in files if not file.superseded_by]
        self.superseded = [file for file in files if file.superseded_by]
        """Earlier versions of those files, in the order in which they came."""
        self.arrivals_read = arrivals_read(warehouse, feed)
        self.seen = read_seen(warehouse, feed.suffix)

    def unseen(self) -> list[SourceFile]:
        """The files that are new, or have been touched."""
        return [file for file in self.files if not is_as_seen(self.seen.get(file.source_file), file.stat)]

    def was_read(self, superseded: SourceFile) -> bool:
        return superseded.superseded_by is not None and superseded.superseded_by.id in self.arrivals_read

    def has_changed(self) -> bool:
        """Whether a file has come or gone, or has other bytes."""
        if {file.source_file for file in self.files} != self.seen.keys():
            return True
        if not all(map(self.was_read, self.superseded)):
            return True
        return not all(file.has_bytes_of(self.seen[file.source_file]) for file in self.unseen())


def discover_files(context: BusinessContext, feed: Feed) -> list[SourceFile]:
    """A name that is there in two Unicode forms is one file, and the one saved last is what it holds."""
    found: dict[str, SourceFile] = {}
    files = () if feed.parent else _walk(context.materials / feed.folder, context.path_of(feed))
    for file in chain.from_iterable(map(_members, files)):
        if file.source_file not in found or file.stat.st_mtime_ns > found[file.source_file].stat.st_mtime_ns:
            found[file.source_file] = file
    return list(found.values())


def _with_arrivals(context: BusinessContext, feed: Feed) -> tuple[list[Arrival], list[SourceFile]]:
    """The versions that were kept aside, and then the files, each with how it came. All are of one moment."""
    files, arrivals = discover_files(context, feed), Arrivals(context, feed)
    if feed.parent or not arrivals:
        return [], files
    with arrivals.locked():
        files, landed = discover_files(context, feed), arrivals.read()
    by_location: dict[Path, list[Arrival]] = {}

    def arrival_of(location: Path, stat: os.stat_result) -> Arrival | None:
        return next((one for one in reversed(by_location.get(location, [])) if one.describes(stat)), None)

    superseded = []
    for arrival in landed:
        location, aside = arrivals.folder / arrival.path, arrivals.superseded_by(arrival)
        with suppress(FileNotFoundError):  # A run has stored it just now.
            if arrival.supersedes:
                file = SourceFile(str(aside), f"{context.path_of(feed)}/{arrival.path}", aside.stat())
                superseded += _members(replace(file, arrival=arrival_of(location, file.stat), superseded_by=arrival))
        by_location.setdefault(location, []).append(arrival)
    return landed, [*superseded, *(replace(file, arrival=arrival_of(file.path, file.stat)) for file in files)]


def misplaced_files(context: BusinessContext) -> list[str]:
    """A warning for each table file in the business's folder that is in no feed's."""
    folders = [feed.folder for feed in context.business.feeds if not feed.parent]
    homes = listed((f"materials/{context.name}/{folder}/" for folder in folders), last="or")
    return [f"{name} is not loaded: it belongs in {homes}." for name in stray_tables(context.materials, folders, 1)]


def stray_tables(folder: Path, claimed: list[str], depth: int = 0) -> list[str]:
    """The table files under a folder, outside its claimed subfolders."""
    found = _walk(folder, folder.name if depth else "", skip=tuple(claimed))
    return [f.source_file for f in found if f.path.suffix.lower() in TABLE_SUFFIXES and f.path.suffix != ".txt"]


def files_under(folder: Path) -> list[SourceFile]:
    return list(_walk(folder, ""))


def _members(file: SourceFile) -> list[SourceFile]:
    """A zip archive stands for the files in it. One that has none to give stands for itself, and is refused."""
    if not file.source_file.lower().endswith(".zip"):
        return [file]
    try:
        inside = [member for member in members(file.path) if not any(map(is_clutter, folders_of(member)))]
    except (RefusedFile, OSError):
        return [file]
    names = (unicodedata.normalize("NFC", "/".join([file.source_file, *folders_of(member)])) for member in inside)
    return [
        replace(file, source_file=name, member=member.filename, member_size=member.file_size)
        for name, member in zip(names, inside, strict=True)
    ] or [file]


def _walk(folder: Path, prefix: str, skip: tuple[str, ...] = (), above: tuple[Path, ...] = ()) -> Iterator[SourceFile]:
    if not folder.is_dir() or (real := folder.resolve()) in above:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise PipelineError(f"The folder {folder} can't be listed: {error.strerror}.") from None
    for entry in entries:
        if is_clutter(entry.name) or entry.name in skip:
            continue
        name = unicodedata.normalize("NFC", os.fsencode(entry.name).decode("utf-8", "backslashreplace"))
        name = f"{prefix}/{name}" if prefix else name
        try:
            if entry.is_dir():
                yield from _walk(Path(entry.path), name, above=(*above, real))
            elif entry.is_file():
                yield SourceFile(entry.path, name, entry.stat())
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ELOOP):  # It was removed just now, or is a link to itself.
                raise
