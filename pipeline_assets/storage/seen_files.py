"""Which files are as they were at the last run, told without reading them: sources, and our own Parquet files."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pipeline_assets.storage.connection import Warehouse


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
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def read_seen(warehouse: Warehouse, folder: str) -> dict[str, Seen]:
    rows = warehouse.tuples("select name, signature, sha256 from state.seen_files where folder = ?", folder)
    return {name: Seen(signature, sha256) for name, signature, sha256 in rows}


def save_seen(warehouse: Warehouse, folder: str, seen: Mapping[str, Seen]) -> None:
    warehouse.execute("delete from state.seen_files where folder = ?", folder)
    warehouse.insert("state.seen_files", ({"folder": folder, "name": n, **file._asdict()} for n, file in seen.items()))
