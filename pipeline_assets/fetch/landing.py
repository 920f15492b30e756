"""The one way by which a file that is added, uploaded or fetched gets into a feed's folder."""

import filecmp
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.declarations.feeds import Feed
from pipeline_assets.errors import UsageError
from pipeline_assets.fetch.arrivals import Arrivals
from pipeline_assets.file_names import is_clutter
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.home import sync_to_disk
from pipeline_assets.readers.limits import (
    MAX_FILE_BYTES,
    MAX_JSON_BYTES,
    MAX_PDF_BYTES,
    MAX_STATEMENT_BYTES,
    MAX_XLS_BYTES,
    STATEMENT_SUFFIXES,
    check_size,
)

CHUNK_BYTES = 1 << 20
_MOST_BYTES_BY_SUFFIX = {
    **dict.fromkeys(STATEMENT_SUFFIXES, MAX_STATEMENT_BYTES),
    ".json": MAX_JSON_BYTES,
    ".xls": MAX_XLS_BYTES,
    ".pdf": MAX_PDF_BYTES,
}
_MOST_NAME_BYTES = 200
# What some file system forbids, and what could command a terminal or disguise an extension.
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)


class Landed(NamedTuple):
    source_file: str
    is_new: bool
    """False if the folder had these bytes under this name already, or they were not wanted."""


def land(
    context: BusinessContext,
    feed: Feed,
    name: str,
    chunks: Iterable[bytes],
    origin: str,
    *,
    folders: Iterable[str] = (),
    modified_ns: int | None = None,
    most_bytes: int | None = None,
    is_wanted: Callable[[Path], bool] = lambda _: True,
) -> Landed:
    """Saves a file whole or not at all. Once this returns, it outlasts a kill and any later file of its name.

    `name` and `folders` may be anyone's text. `origin` is what trace will say of it. `is_wanted` sees the complete
    bytes before they land. Raises `RefusedFile` as soon as there are too many, and whatever `chunks` raises.
    """
    path, arrivals = path_in_feed(name, folders), Arrivals(context, feed)
    limit, source_file = size_limit(name, most_bytes), f"{context.path_of(feed)}/{path}"
    draft, target = arrivals.new_draft(), arrivals.folder / path
    try:
        with draft.open("xb") as file:
            for chunk in chunks:
                check_download(file.tell() + len(chunk), limit)
                file.write(chunk)
        if not is_wanted(draft):
            return Landed(source_file, is_new=False)
        if modified_ns is not None:
            os.utime(draft, ns=(modified_ns, modified_ns))
        sync_to_disk(draft)
        with arrivals.locked():
            if is_new := not (target.is_file() and filecmp.cmp(target, draft, shallow=False)):
                arrivals.add(draft, path, origin.encode(errors="backslashreplace").decode())
        return Landed(source_file, is_new)
    finally:
        draft.unlink(missing_ok=True)


def chunks_of(file: BinaryIO) -> Iterator[bytes]:
    while chunk := file.read(CHUNK_BYTES):
        yield chunk


def size_limit(name: str, most_bytes: int | None = None) -> int:
    """Never more than a run would read of such a file."""
    readable = _MOST_BYTES_BY_SUFFIX.get(PurePosixPath(name).suffix.lower(), MAX_FILE_BYTES)
    return min(readable, most_bytes or readable)


def check_download(size: int, limit: int) -> None:
    check_size(size, limit, "It", "Split it into several files.")


def path_in_feed(name: str, folders: Iterable[str] = ()) -> str:
    """Any folders in `name` are dropped. Raises `UsageError` for a name that no run would read."""
    name = _safe(re.split(r"[/\\]", name)[-1])
    if not name or is_clutter(name):
        raise UsageError(f"{name or 'It'} is named like a hidden or unfinished file, which no run reads. Rename it.")
    return "/".join([*map(folder_name, folders), name])


def folder_name(text: str) -> str:
    """One folder that runs read. A text that had to be changed gets a mark, so that it shares it with no other."""
    name = _safe(text)
    if name == unicodedata.normalize("NFC", text) and name and not is_clutter(name):
        return name
    return f"{name.lstrip('.~')}-{fingerprint(text)[:6]}".lstrip("-")


def marked(name: str, mark: str) -> str:
    """Another name for a file of the same format."""
    path = PurePosixPath(name)
    suffix = "".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix
    return f"{name.removesuffix(suffix)} {mark}{suffix}"


def _safe(text: str) -> str:
    name = _UNSAFE.sub("_", unicodedata.normalize("NFC", text)).strip().rstrip(". ")
    if len(name.encode()) > _MOST_NAME_BYTES:  # The end stays, for its extension.
        start, end = name.encode()[:120].decode(errors="ignore"), name.encode()[-60:].decode(errors="ignore")
        name = f"{start}-{fingerprint(name)[:6]}-{end}"
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name
