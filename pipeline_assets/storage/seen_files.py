"""Which files are as they were at the last run, told without reading them: sources, and our own Parquet files."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pipeline_assets.storage.connection import Warehouse
from pipeline_assets.storage.kept import KeptTable


class Seen(NamedTuple):
    signature: str
    sha256: str


def signature_of(stat: os.stat_result) -> str:
    """Changes whenever the bytes may have. Copying can keep the modification time, but not the change time."""
    return f"{stat.st_size}/{stat.st_mtime_ns}/{stat.st_ctime_ns}"


def is_as_seen(seen: Seen | None, stat: os.stat_result) -> bool:
    return seen is not None and seen.signature == signature_of(stat)


def sha256_of(path: Path) -> str:
    """Empty for a file that can't be read."""
    try:
        with path.open("rb", buffering=0) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


_SEEN = KeptTable[tuple[Any, ...]]("state.seen_files", "folder", ("name", *Seen._fields), tuple)


def read_seen(warehouse: Warehouse, folder: str) -> dict[str, Seen]:
    return {name: Seen(signature, sha256) for name, signature, sha256 in _SEEN.read(warehouse, folder)}


def save_seen(warehouse: Warehouse, folder: str, seen: Mapping[str, Seen]) -> None:
    _SEEN.write(warehouse, folder, ((name, *file) for name, file in seen.items()))


def forget_stored_files_seen(warehouse: Warehouse) -> None:
    """Each is then checked against its checksum again. Unlike a feed's, their folders have a point in their names."""
    for folder in (folder for folder in _SEEN.read_all(warehouse) if "." in folder):
        save_seen(warehouse, folder, {})
