"""A look at a download before it lands: whether it is the file at all, and whether it is news."""

import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from pipeline_assets.fetch.faults import Fault, PassingFault
from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.readers.limits import TABLE_SUFFIXES, RefusedFile

_PAGE = re.compile(
    rb"\s*(?:(?:<\?xml[^>]*>|<!--.*?-->)\s*)*+<(?:!doctype\s+html|html|head|body|meta|title|script|form|div|h1)\b",
    re.IGNORECASE | re.DOTALL,
)
_SAMPLE_BYTES = 1 << 16
_ZIPPED = (".xlsx", ".xlsm", ".ods", ".zip")
_JSON = (".json", ".jsonl", ".ndjson")
_WHEN_IT_WAS_SAVED = ("docProps/", "meta.xml")


def is_table(name: str, start: Callable[[], bytes]) -> bool:
    """By its name or, for a bank's statement, by its first bytes. A PDF may as well be a letter."""
    if name.lower().endswith(TABLE_SUFFIXES):
        return True
    from pipeline_assets.readers.files import is_readable  # Loads Polars.

    with TemporaryDirectory() as folder, suppress(RefusedFile):
        (sample := Path(folder) / "start").write_bytes(start()[:_SAMPLE_BYTES])
        return is_readable(sample)
    return False


def names_extension(pattern: str) -> bool:
    """Files of an extension that is asked for are wanted, whatever it is."""
    return PurePosixPath(pattern).suffix[1:].isalnum()


def check_answer(download: Path, name: str, media_type: str) -> None:
    """Web servers answer "200 OK" with a login page, an error or nothing at all."""
    with download.open("rb") as file:
        start = file.read(8192).removeprefix(b"\xef\xbb\xbf")
    name, is_markup = name.lower(), start.lstrip().startswith(b"<")
    if not start:
        raise PassingFault("It answered with an empty file.")
    if _PAGE.match(start) or (is_markup and media_type == "text/html" and not is_table("", lambda: start)):
        raise Fault(
            "It answered with a web page, such as a login page. Use a link that is shared and downloads the file."
        )
    if media_type.endswith("json") and start.lstrip().startswith((b"{", b"[")) and not name.endswith(_JSON):
        raise Fault("It answered with JSON, which may be an error message. If it is the data, save it as .json.")
    if name.endswith(_ZIPPED) and not zipfile.is_zipfile(download):
        if start.startswith(b"PK"):
            raise PassingFault("The download broke off.")
        raise Fault(f"What it answered with is no {name.rpartition('.')[2]} file. Check the link, and its format.")


def content_digest(download: Path, sha256: str) -> str:
    """A workbook that is exported on demand has new bytes each time, as it notes when it was made."""
    try:
        with zipfile.ZipFile(download) as archive:
            parts = [part for part in archive.infolist() if not part.filename.startswith(_WHEN_IT_WAS_SAVED)]
            return fingerprint(sorted((part.filename, part.file_size, part.CRC) for part in parts))
    except zipfile.BadZipFile:
        return fingerprint(sha256)
