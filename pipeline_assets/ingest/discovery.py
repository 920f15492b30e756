"""What is in the materials folder, and which of it the warehouse has not seen."""

import hashlib
import os
import time
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.errors import PipelineError
from pipeline_assets.readers.limits import MAX_FILE_BYTES, TABLE_SUFFIXES
from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.wording import listed

_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx", "icon\r")
_UNFINISHED = (".part", ".partial", ".crdownload", ".filepart", ".tmp")


@dataclass(frozen=True)
class SourceFile:
    location: str
    source_file: str
    stat: os.stat_result

    @property
    def path(self) -> Path:
        return Path(self.location)

    @property
    def signature(self) -> str:
        """Changes whenever the bytes may have. Copying can keep the modification time, but not the change time."""
        return _signature(self.stat)

    @property
    def age_seconds(self) -> float:
        now = time.time()
        return now - max(
            (moment for moment in (self.stat.st_mtime, self.stat.st_ctime) if moment <= now + 1), default=0
        )

    def is_unchanged(self) -> bool:
        try:
            return _signature(self.path.stat()) == self.signature
        except FileNotFoundError:
            return False

    def has_bytes_of(self, seen: "Seen") -> bool:
        is_same_size = seen.signature.startswith(f"{self.stat.st_size}/")
        return is_same_size and bool(seen.sha256) and self.sha256() == seen.sha256

    def sha256(self) -> str:
        """Empty for a file that can't be read, or is too large to try."""
        try:
            with self.path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() if self.stat.st_size <= MAX_FILE_BYTES else ""
        except OSError:
            return ""


@dataclass(frozen=True)
class Seen:
    signature: str
    sha256: str


def discover_files(context: BusinessContext, feed: Feed) -> list[SourceFile]:
    return list(_walk(context.materials / feed.folder, f"{context.name}/{feed.folder}"))


def seen_files(warehouse: Warehouse, feed: Feed) -> dict[str, Seen]:
    rows = warehouse.tuples("select source_file, signature, sha256 from work.seen_files where feed = ?", feed.suffix)
    return {source_file: Seen(signature, sha256) for source_file, signature, sha256 in rows}


def unseen_files(warehouse: Warehouse, context: BusinessContext, feed: Feed) -> list[SourceFile]:
    """Files that are new, or have been touched, since the last run."""
    return _unseen(discover_files(context, feed), seen_files(warehouse, feed))


def folder_has_changed(warehouse: Warehouse, context: BusinessContext, feed: Feed) -> bool:
    """Whether a file has come or gone, or has other bytes, since the last run."""
    present, seen = discover_files(context, feed), seen_files(warehouse, feed)
    if {file.source_file for file in present} != seen.keys():
        return True
    return not all(file.has_bytes_of(seen[file.source_file]) for file in _unseen(present, seen))


def save_seen_files(warehouse: Warehouse, feed: Feed, seen: dict[str, Seen]) -> None:
    warehouse.execute("delete from work.seen_files where feed = ?", feed.suffix)
    rows = ({"feed": feed.suffix, "source_file": source_file, **vars(file)} for source_file, file in seen.items())
    warehouse.insert("work.seen_files", rows)


def note_touched_files(warehouse: Warehouse, context: BusinessContext, feed: Feed) -> None:
    """Notes files that were saved or copied again with the same bytes, so that they are hashed only once more."""
    seen = seen_files(warehouse, feed)
    touched = {
        file.source_file: Seen(file.signature, before.sha256)
        for file in _unseen(discover_files(context, feed), seen)
        if (before := seen.get(file.source_file)) and file.has_bytes_of(before)
    }
    if touched:
        with warehouse.transaction():
            save_seen_files(warehouse, feed, seen | touched)


def misplaced_files(context: BusinessContext) -> list[str]:
    """A warning for each table file in the business's folder that is in no feed's."""
    folders = [feed.folder for feed in context.business.feeds]
    homes = listed((f"materials/{context.name}/{folder}/" for folder in folders), last="or")
    return [f"{name} is not loaded: it belongs in {homes}." for name in stray_tables(context.materials, folders, 1)]


def stray_tables(folder: Path, claimed: list[str], depth: int = 0) -> list[str]:
    """The table files under a folder, outside its claimed subfolders."""
    found = _walk(folder, folder.name if depth else "", skip=tuple(claimed))
    return [
        file.source_file for file in found if file.path.suffix.lower() in TABLE_SUFFIXES and file.path.suffix != ".txt"
    ]


def _unseen(files: list[SourceFile], seen: dict[str, Seen]) -> list[SourceFile]:
    return [
        file for file in files if file.source_file not in seen or seen[file.source_file].signature != file.signature
    ]


def _walk(folder: Path, prefix: str, skip: tuple[str, ...] = (), above: tuple[Path, ...] = ()) -> Iterator[SourceFile]:
    if not folder.is_dir() or (real := folder.resolve()) in above:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise PipelineError(f"The folder {folder} can't be listed: {error.strerror}.") from None
    for entry in entries:
        lowered = entry.name.lower()
        if (
            lowered.startswith((".", "~$"))
            or lowered in _CLUTTER
            or lowered.endswith(_UNFINISHED)
            or entry.name in skip
        ):
            continue
        name = unicodedata.normalize("NFC", os.fsencode(entry.name).decode("utf-8", "backslashreplace"))
        name = f"{prefix}/{name}" if prefix else name
        try:
            if entry.is_dir():
                yield from _walk(Path(entry.path), name, above=(*above, real))
            elif entry.is_file():
                yield SourceFile(entry.path, name, entry.stat())
        except FileNotFoundError:
            continue  # It was removed just now.


def _signature(stat: os.stat_result) -> str:
    return f"{stat.st_size}/{stat.st_mtime_ns}/{stat.st_ctime_ns}"
