"""Unpacking `.gz` and `.zip` files, within limits that refuse a bomb before it has cost much."""

import gzip
import hashlib
import lzma
import shutil
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import cast
from zipfile import BadZipFile, ZipFile, ZipInfo

from pipeline_assets.readers.limits import (
    MAX_FILE_BYTES,
    MAX_MEMBERS,
    MAX_PACKING_RATIO,
    MEGABYTE,
    RATIO_APPLIES_FROM_BYTES,
    RefusedFile,
    check_size,
)

ARCHIVE_SUFFIXES = (".gz", ".zip")
# zipfile raises RuntimeError for a password, and for a method of packing that it lacks.
_DAMAGE = (BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, UnicodeDecodeError)
_UNREADABLE = "It can't be unpacked: it is cut off, damaged or protected by a password. Unpack it yourself."


def members(path: Path) -> list[ZipInfo]:
    """The files in a zip archive, from its directory alone."""
    try:
        with ZipFile(path) as archive:
            files = [member for member in archive.infolist() if not member.is_dir()]
    except _DAMAGE:
        raise RefusedFile(_UNREADABLE) from None
    if len(files) > MAX_MEMBERS:
        raise RefusedFile(f"It holds {len(files):,} files, over the limit of {MAX_MEMBERS:,}. Unpack it yourself.")
    if any(count > 1 for count in Counter(tuple(folders_of(member)) for member in files).values()):
        raise RefusedFile("Two of its files have the same name. Unpack it yourself.")
    _check_unpacked(sum(member.file_size for member in files), path.stat().st_size)
    return files


def folders_of(member: ZipInfo) -> list[str]:
    """The parts of its path, down to its own name. `./march.csv` is `march.csv`, and no hidden file."""
    return [part for part in member.filename.split("/") if part not in ("", ".", "..")]


@contextmanager
def unpacked(path: Path, member: str = "") -> Iterator[Path]:
    """A temporary copy of a zip archive's member, or of what a `.gz` file holds, with the extension of its own."""
    suffix = PurePosixPath(member or path.stem).suffix.lower()
    if suffix in ARCHIVE_SUFFIXES:
        raise RefusedFile("It is an archive inside an archive. Unpack it yourself.")
    with TemporaryDirectory() as folder:
        copy = Path(folder) / f"unpacked{suffix if suffix[1:].isalpha() else '.csv' * (not member)}"
        try:
            _unzip(path, member, copy) if member else _gunzip(path, copy)
        except _DAMAGE:
            raise RefusedFile(_UNREADABLE) from None
        yield copy


def sha256_of_member(path: Path, member: str) -> str:
    """Empty if it can't be unpacked."""
    try:
        with ZipFile(path) as archive, archive.open(member) as source:
            return hashlib.file_digest(cast(BufferedIOBase, source), "sha256").hexdigest()
    except (*_DAMAGE, OSError, KeyError):
        return ""


def _unzip(path: Path, member: str, copy: Path) -> None:
    """zipfile stops at the size that the directory gives, which `members` has checked."""
    with ZipFile(path) as archive, archive.open(member) as source, copy.open("wb") as target:
        shutil.copyfileobj(source, target, MEGABYTE)


def _gunzip(path: Path, copy: Path) -> None:
    """A `.gz` file gives no size that can be trusted, so it is measured as it is unpacked."""
    with path.open("rb") as packed, gzip.open(packed) as source, copy.open("wb") as target:
        while data := source.read(MEGABYTE):
            target.write(data)
            _check_unpacked(target.tell(), packed.tell())


def _check_unpacked(size: int, packed_size: int) -> None:
    check_size(size, MAX_FILE_BYTES, "Unpacked, it", "Split it into several files.")
    if size > max(RATIO_APPLIES_FROM_BYTES, MAX_PACKING_RATIO * packed_size):
        raise RefusedFile(
            f"It unpacks to more than {MAX_PACKING_RATIO} times its size, which is the limit. Unpack it yourself."
        )
