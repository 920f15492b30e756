"""From a file's bytes to whole lines of UTF-8, a block at a time."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from pipeline_assets.readers.limits import MAX_LINE_BYTES, RefusedFile, check_size

BLOCK_BYTES = 8 << 20
_UTF8_LETTER = re.compile(rb"\xc3[\x80-\x9f\xa1-\xbf]|[\xe1\xef][\x80-\xbf]{2}")
_ADVICE = "Save it again as CSV in UTF-8."


def read_blocks(path: Path, longest_line: int = MAX_LINE_BYTES) -> Iterator[bytes]:
    """Each block ends with a line feed, whatever line ends the file has."""
    rest = b""
    for data in _as_utf8(path):
        text = rest + data
        # A last carriage return may be half of a Windows line end, so it waits for the next block.
        last_feed = text.rfind(b"\n")
        end = max(last_feed, text.rstrip(b"\r").rfind(b"\r", last_feed + 1)) + 1
        block, rest = _with_line_feeds(text[:end]), text[end:]
        _check_line_lengths(block, longest_line)
        _check_line_lengths(rest, longest_line)
        if block:
            yield block
    if rest := rest.rstrip(b"\x1a"):
        yield _with_line_feeds(rest + b"\n")


def _as_utf8(path: Path) -> Iterator[bytes]:
    """ASCII is the same in every encoding that it could be in, so the first other block decides."""
    decoder = None
    with path.open("rb") as file:
        try:
            while data := file.read(BLOCK_BYTES):
                if decoder is None and not data.isascii():
                    while not data[-2:].isascii() and len(data) < 2 * BLOCK_BYTES and (more := file.read(1024)):
                        data += more  # A character that is cut in two would mislead.
                    decoder = codecs.getincrementaldecoder(_encoding_of(data))()
                    data = decoder.decode(data).lstrip("\ufeff").encode()
                elif decoder:
                    data = decoder.decode(data).encode()
                if b"\0" in data:
                    raise RefusedFile(f"It holds NUL bytes, so it is damaged, or is UTF-16 with no BOM. {_ADVICE}")
                yield data
            yield decoder.decode(b"", final=True).encode() if decoder else b""
        except UnicodeError:
            raise RefusedFile(f"Its encoding changes partway, or its end is cut off. {_ADVICE}") from None


def _encoding_of(data: bytes) -> str:
    best = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if best is None:
        raise RefusedFile(f"It is not text in UTF-8, UTF-16 or Windows-1252. {_ADVICE}")
    if best.encoding == "cp1252" and _UTF8_LETTER.search(data):
        raise RefusedFile(f"It mixes UTF-8 with another encoding, which would garble its names. {_ADVICE}")
    return best.encoding


def _with_line_feeds(text: bytes) -> bytes:
    if b"\r" not in text:
        return text
    return text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _check_line_lengths(text: bytes, limit: int) -> None:
    start = 0
    while len(text) - start > limit:
        start = text.rfind(b"\n", start, start + limit + 1) + 1
        if not start:
            check_size(limit + 1, limit, "One of its lines", "Check that it is a table, with one record a line.")
