"""From bytes to whole lines of text, a block at a time."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from pipeline_assets.reading.limits import MAX_LINE_BYTES, RefusedFile, check_size

BLOCK_BYTES = 16 << 20
_SAMPLE_BYTES = 1 << 20
_ADVICE = "Save it again as CSV in UTF-8."


def read_blocks(path: Path, longest_line: int = MAX_LINE_BYTES) -> Iterator[str]:
    """The file's text in blocks that each end with a line feed, whatever line ends the file has."""
    decoder = codecs.getincrementaldecoder(_encoding(path))()
    rest, is_start = "", True
    with path.open("rb") as file:
        while data := file.read(BLOCK_BYTES):
            text = rest + _decode(decoder, data)
            if is_start:
                text, is_start = text.lstrip("\ufeff"), False
            # A last carriage return may be half of a Windows line end, so it waits for the next block.
            end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
            block, rest = text[:end], text[end:]
            check_line_length(len(rest), longest_line)
            if block:
                yield _with_line_feeds(block)
    if rest := (rest + _decode(decoder, b"")).rstrip("\x1a"):
        yield _with_line_feeds(rest + "\n")


def check_line_length(length: int, limit: int = MAX_LINE_BYTES) -> None:
    check_size(length, limit, "One of its lines", "Check that it is a table, with one record a line.")


def _encoding(path: Path) -> str:
    best = from_bytes(_telling_sample(path), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if best is None:
        raise RefusedFile(f"It is not text in UTF-8, UTF-16 or Windows-1252. {_ADVICE}")
    return best.encoding


def _telling_sample(path: Path) -> bytes:
    """The first stretch that is not plain ASCII, which alone says nothing of the encoding."""
    with path.open("rb") as file:
        while sample := file.read(_SAMPLE_BYTES):
            if not sample.isascii():
                # Never cut a character in two.
                while not sample[-2:].isascii() and len(sample) < 2 * _SAMPLE_BYTES and (more := file.read(1024)):
                    sample += more
                return sample
    return b""


def _decode(decoder: codecs.IncrementalDecoder, data: bytes) -> str:
    try:
        text = decoder.decode(data, final=not data)
    except UnicodeError:
        raise RefusedFile(f"Its encoding changes partway, or its end is cut off. {_ADVICE}") from None
    if "\0" in text:
        raise RefusedFile(f"It holds NUL bytes, so it is damaged or is not a text table. {_ADVICE}")
    return text


def _with_line_feeds(text: str) -> str:
    if "\r" not in text:
        return text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
