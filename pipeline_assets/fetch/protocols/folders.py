"""Copying what is new in a folder, on whichever kind of server it lies."""

import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from pipeline_assets.fetch.content import is_table, names_extension
from pipeline_assets.fetch.faults import Fault, PassingFault, StillBeingWritten, fault_of
from pipeline_assets.fetch.intake import Intake
from pipeline_assets.fetch.landing import check_download, marked, path_in_feed
from pipeline_assets.fetch.memory import PassedOver
from pipeline_assets.file_names import is_clutter
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.wording import counted

_EVERY_FILE = ["**", "*"]
_DEEPEST = 20
_SHORTEST_WATCH_SECONDS = 1
"""A file's time can't show that it is old, since the server's clock may be behind."""


class Entry(NamedTuple):
    path: str
    """From the server's root."""
    is_folder: bool = False
    size: int | None = None
    modified: float | None = None
    tag: str | None = None
    """Anything else that changes with its bytes, such as an ETag."""

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def stamp(self) -> str | None:
        """None if the server gives nothing by which a change would show."""
        return fingerprint(self.size, self.modified, self.tag) if self.modified or self.tag else None


class Server(ABC):
    """It can only be read."""

    passing: tuple[type[Exception], ...] = ()
    shows_unfinished_files = True

    @abstractmethod
    def entries(self, folder: str) -> list[Entry]:
        """All of them, however many pages that takes."""

    @abstractmethod
    def entry(self, path: str) -> Entry: ...

    @abstractmethod
    def chunks(self, path: str) -> Generator[bytes, None, None]: ...

    def described(self, files: list[Entry]) -> list[Entry]:
        """For a server whose listings give names alone."""
        return files

    def check(self, download: Path, file: Entry) -> None:  # noqa: B027
        """Raises a fault if it is not the file."""


class FolderFetch:
    def __init__(self, intake: Intake, server: Server) -> None:
        self.intake, self.server, self.memory = intake, server, intake.memory
        self.base, self.pattern = intake.address.base, intake.address.pattern
        self.only_file: str | None = None

    def run(self) -> None:
        intake = self.intake
        if not self.pattern:
            if not self.base or self.server.entry(self.base).is_folder:
                self.pattern = _EVERY_FILE
            else:
                self.only_file, self.base = self.base, self.base.rpartition("/")[0]
        files = self._files()
        changed = list(filter(self._is_news, files))
        waiting = sorted(self._settled(changed), key=lambda file: file.path in intake.interrupted)
        for done, file in enumerate(waiting):
            intake.progress(f"Fetching {intake.source.feed}", done, len(waiting))
            self._attempt(file)
        intake.passed_over = [noted for file in files if (noted := self.memory.passed_over(self._key(file)))]

    def _is_news(self, file: Entry) -> bool:
        if not file.stamp or file.stamp != self.memory.recall(self._key(file), "stamp"):
            return True
        return bool(self._wants_any and file.size != 0 and self.memory.passed_over(self._key(file)))

    @property
    def _wants_any(self) -> bool:
        """Whether the address asks for its files whatever they are."""
        return bool(self.only_file) or names_extension(self.pattern[-1])

    def _files(self) -> list[Entry]:
        """The oldest first."""
        if self.only_file:
            return [self.server.entry(self.only_file)]
        found = {file.path: file for file in self._matching(self.base, self.pattern)}
        return sorted(self.server.described(list(found.values())), key=lambda file: (file.modified or 0, file.path))

    def _matching(self, folder: str, pattern: Sequence[str], listed: list[Entry] | None = None) -> Iterator[Entry]:
        if folder.removeprefix(self.base).count("/") > _DEEPEST:
            raise Fault(f"It has folders more than {_DEEPEST} deep. One may be a link to itself.")
        entries = self.server.entries(folder) if listed is None else listed
        entries = [entry for entry in entries if entry.name and not is_clutter(entry.name)]
        step, *rest = pattern
        if step == "**":
            yield from self._matching(folder, rest or ["*"], entries)
        for entry in (entry for entry in entries if fnmatchcase(entry.name.casefold(), step.casefold())):
            if entry.is_folder and (below := pattern if step == "**" else rest):
                yield from self._matching(entry.path, below)
            elif not entry.is_folder and not rest:
                yield entry

    def _settled(self, changed: list[Entry]) -> list[Entry]:
        """Those that are still the same once they have been left alone for `quiet_seconds`."""
        quiet = self.intake.context.running.quiet_seconds
        watched = [file for file in changed if file.stamp]
        if not (watched and quiet and self.server.shows_unfinished_files):
            return changed
        youngest = max(file.modified or 0 for file in watched)
        seconds = min(quiet, max(_SHORTEST_WATCH_SECONDS, quiet - (time.time() - youngest)))
        if seconds > _SHORTEST_WATCH_SECONDS:
            self.intake.log(f"Waiting {seconds:.0f} s, in case {self.intake.source.label} is still being written to.")
        time.sleep(seconds)
        now = {file.path: file for file in self._files()}
        self.intake.unfinished |= {self._name(file) for file in watched if now.get(file.path, file) != file}
        return [file for file in changed if now.get(file.path) == file]

    def _attempt(self, file: Entry) -> None:
        intake, name = self.intake, self._name(file)
        try:
            self._copy(file)
            intake.unfinished.discard(name)
            intake.failures.pop(name, None)
        except StillBeingWritten:
            intake.unfinished.add(name)
        except Exception as error:
            if isinstance(fault := fault_of(error, self.server.passing), PassingFault):
                intake.interrupted.add(file.path)
                raise PassingFault(f"{name}: {fault}", fault.seconds_to_wait) from None
            intake.failures[name] = str(fault)

    def _copy(self, file: Entry) -> None:
        intake, key, name = self.intake, self._key(file), self._name(file)
        content = self.memory.recall(key, "content")
        if reason := "is empty" if file.size == 0 else "" if self._is_table(file) else "is no table":
            passed_over = PassedOver(f"{name}, which {reason}")
            intake.newly_passed_over += [passed_over] * (passed_over != self.memory.passed_over(key))
            self.memory.note({key: {"stamp": file.stamp, "content": content, "passed_over": passed_over}})
            return
        check_download(file.size or 0, intake.size_limit(file.name))
        path, claim = self._place_for(file)
        with closing(self.server.chunks(file.path)) as chunks:
            digest = intake.take(
                path,
                chunks,
                intake.origin(file.path, name),
                file.modified,
                is_known=lambda digest: digest == content,
                check=lambda download: self._check(download, file),
            )
        self.memory.note({claim: {"by": key}, key: {"stamp": file.stamp, "content": digest}})

    def _check(self, download: Path, file: Entry) -> None:
        size = download.stat().st_size
        self.server.check(download, file)
        is_whole = file.size in (None, size)
        if (self.server.shows_unfinished_files or not is_whole) and self.server.entry(file.path) != file:
            raise StillBeingWritten
        if not is_whole:
            raise PassingFault(f"It gave {counted(size, 'byte')} of {file.size:,}.")

    def _place_for(self, file: Entry) -> tuple[list[str], str]:
        """Two names may be one on this disk, as `a.csv` and `A.csv` are. The file that came second gets a mark."""
        *folders, last = self._name(file).split("/")
        name, key = last.replace("\\", "_"), self._key(file)
        claim = fingerprint("place", path_in_feed(name, folders).casefold())
        if self.memory.recall(claim, "by") in (None, key):
            return [*folders, name], claim
        return [*folders, marked(name, f"[{key[:6]}]")], fingerprint("place", key)

    def _is_table(self, file: Entry) -> bool:
        def start() -> bytes:
            with closing(self.server.chunks(file.path)) as chunks:
                return next(chunks, b"")

        return self._wants_any or is_table(file.name, start)

    def _name(self, file: Entry) -> str:
        return file.path.removeprefix(f"{self.base}/")

    def _key(self, file: Entry) -> str:
        return fingerprint("file", self._name(file))
