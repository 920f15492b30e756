"""Servers that fsspec speaks to, and the first of them: a folder on this machine, such as a mounted share."""

from collections.abc import Generator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from pipeline_assets.fetch.faults import Fault
from pipeline_assets.fetch.intake import Intake
from pipeline_assets.fetch.protocols.folders import Entry, FolderFetch, Server

PASSING = ()


class FileSystem(Server):
    chunk_bytes = 1 << 20
    tagged_by = ""
    """The detail of a file that changes with its bytes, besides its size and time."""

    def __init__(self, files: AbstractFileSystem) -> None:
        self.files = files

    def located(self, path: str) -> str:
        """As the back end names it."""
        return path or "/"

    def entries(self, folder: str) -> list[Entry]:
        found = []
        for info in self.files.ls(self.located(folder), detail=True):
            path = f"{folder}/{info['name'].rpartition('/')[2]}"
            with suppress(FileNotFoundError):  # It is a link to nothing.
                info = self.files.info(self.located(path)) if info["type"] == "link" else info
                found += [self._entry(path, info)] if info["type"] in ("file", "directory") else []
        return found

    def entry(self, path: str) -> Entry:
        return self._entry(path, self.files.info(self.located(path)))

    def chunks(self, path: str) -> Generator[bytes, None, None]:
        with self.files.open(self.located(path), "rb") as file:
            while chunk := file.read(self.chunk_bytes):
                yield chunk

    def _entry(self, path: str, info: dict[str, Any]) -> Entry:
        modified = info.get("mtime") or info.get("LastModified")
        modified = modified.timestamp() if isinstance(modified, datetime) else modified
        return Entry(path, info["type"] == "directory", info["size"], modified, str(info.get(self.tagged_by, "")))


class _ThisMachine(FileSystem):
    tagged_by = "created"

    def __init__(self, host: str, materials: Path) -> None:
        super().__init__(LocalFileSystem())
        self.host, self.materials = "" if host in ("", "localhost") else f"//{host}", materials.resolve()

    def located(self, path: str) -> str:
        """On Windows, an address has a slash before its drive."""
        return self.host + (path[1:] if Path(path[1:]).drive else path or "/")

    def entries(self, folder: str) -> list[Entry]:
        """Our own copies would be copied again by each fetch."""
        return [] if self.is_ours(folder) else super().entries(folder)

    def is_ours(self, path: str) -> bool:
        return Path(self.located(path)).resolve().is_relative_to(self.materials)


def fetch(intake: Intake) -> None:
    machine = _ThisMachine(intake.address.host, intake.context.home.materials)
    if machine.is_ours(intake.address.base):
        raise Fault("It lies in materials/, whose files are read where they are.")
    FolderFetch(intake, machine).run()
