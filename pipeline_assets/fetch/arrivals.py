"""What has landed in a feed's folder since its last run: where each file came from, and the version that it replaced.

All of it lies in the folder's `.arrivals/`, so it travels with the files. A run stores it, and then clears it.
"""

import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.fetch.journal import Journal
from pipeline_assets.home import sync_to_disk

_ABANDONED_AFTER_SECONDS = 3600


class Arrival(NamedTuple):
    id: str
    path: str
    """In the feed's folder."""
    size: int
    modified_ns: int
    origin: str
    timestamp: float
    supersedes: bool
    """Another file had its name, and is kept until a run has stored it."""

    @property
    def received_at(self) -> datetime:
        return datetime.fromtimestamp(self.timestamp, UTC).replace(tzinfo=None)

    def describes(self, stat: os.stat_result) -> bool:
        """Not so once somebody has saved over the file."""
        return (stat.st_size, stat.st_mtime_ns) == (self.size, self.modified_ns)


class Arrivals:
    def __init__(self, context: BusinessContext, feed: Feed) -> None:
        self.folder = context.materials / feed.folder
        self._own = self.folder / ".arrivals"
        self._journal = Journal(self._own / "journal.jsonl")
        self._lock = context.database.with_suffix(".landing")

    def __bool__(self) -> bool:
        return self._journal.path.exists()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Nothing lands meanwhile. It is held for moments, so an upload never waits for a run."""
        from filelock import FileLock

        self._lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._lock):
            yield

    def read(self) -> list[Arrival]:
        """In the order in which they came."""
        return [Arrival(*entry) for entry in self._journal.read()]

    def superseded_by(self, arrival: Arrival) -> Path:
        return self._own / arrival.id / arrival.path.rpartition("/")[2]

    def new_draft(self) -> Path:
        _make_folder(self.folder)
        return self.folder / f".{uuid4().hex}.landing"

    def add(self, draft: Path, path: str, origin: str) -> None:
        """Under the lock. The rename comes last: a kill before it leaves only a spare copy of what is there."""
        target, stat = self.folder / path, draft.stat()
        arrival = Arrival(uuid4().hex[:16], path, stat.st_size, stat.st_mtime_ns, origin, time.time(), target.is_file())
        _make_folder(self._own)
        _make_folder(target.parent)
        if arrival.supersedes:
            _keep(target, self.superseded_by(arrival))
        self._journal.append([arrival])
        draft.replace(target)
        sync_to_disk(target.parent)

    def clear(self, stored: Collection[str]) -> None:
        """Drops these arrivals, by their ids, and whatever a kill has left behind."""
        for draft in self.folder.glob(".*.landing"):
            with suppress(FileNotFoundError):
                if time.time() - draft.stat().st_ctime > _ABANDONED_AFTER_SECONDS:
                    draft.unlink()
        if not self._own.exists():
            return
        with self.locked():
            waiting = [arrival for arrival in self.read() if arrival.id not in stored]
            self._journal.rewrite(waiting)
            needed = {arrival.id for arrival in waiting}
            for folder in [path for path in self._own.iterdir() if path.is_dir()] if waiting else [self._own]:
                if folder.name not in needed:
                    shutil.rmtree(folder)


def _keep(file: Path, aside: Path) -> None:
    _make_folder(aside.parent)
    try:
        os.link(file.resolve(), aside)
    except OSError:  # Some file systems have no links.
        sync_to_disk(Path(shutil.copy2(file, aside)))
    sync_to_disk(aside.parent)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_to_disk(folder.parent)
