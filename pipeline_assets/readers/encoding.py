"""From a file's bytes to whole lines of UTF-8, a block at a time."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from pipeline_assets.readers.limits import MAX_LINE_BYTES, RefusedFile, UnknownEncoding, check_size

BLOCK_BYTES = 4 << 20
_DETECTED = ("cp1252", "cp1250", "cp1251", "cp1254", "cp850", "mac-roman", "cp932", "gb18030")
"""With more to choose from, the detector takes Western names for other scripts. Those still raise the question."""
CODE_PAGES = (*_DETECTED, "cp1253", "cp1255", "cp1256", "cp874", "cp949", "big5")
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
_WITHOUT_BOM = ("utf-16-le", "utf-16-be")
_SAMPLE_BYTES = 150_000
_OPENING_BYTES = 16_000
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_IN_A_WORD = re.compile(rb"[A-Za-z\x80-\xff][\x80-\xff]|[\x80-\xff][A-Za-z]")
_ADVICE = "Save it again as CSV in UTF-8."


def opening_text(path: Path) -> str:
    """The ASCII of a file's first lines, which tells its format in any encoding."""
    with path.open("rb") as file:
        return _with_line_feeds(file.read(_OPENING_BYTES).replace(b"\0", b"")).decode("ascii", "ignore")


def read_blocks(path: Path, encoding: str | None = None, longest_line: int = MAX_LINE_BYTES) -> Iterator[bytes]:
    """Each block ends with a line feed, whatever line ends the file has."""
    block = rest = b""
    for data in filter(None, _as_utf8(path, encoding)):
        if block:
            yield block
        if b"\0" in data:
            raise RefusedFile(f"It holds NUL bytes, so it is damaged or is not text. {_ADVICE}")
        text = rest + data
        # A last carriage return may be half of a Windows line end, so it waits for the next block.
        last_feed = text.rfind(b"\n")
        end = max(last_feed, text.rstrip(b"\r").rfind(b"\r", last_feed + 1)) + 1
        block, rest = _with_line_feeds(text[:end]), text[end:]
        _check_line_lengths(block, longest_line)
        _check_line_lengths(rest, longest_line)
    # A last line with no line feed stays with the lines above it, whose total it may be.
    if rest := rest.rstrip(b"\x1a"):
        block += _with_line_feeds(rest + b"\n")
    if block:
        yield block


def _as_utf8(path: Path, declared: str | None) -> Iterator[bytes]:
    """ASCII is the same in every encoding that it could be in, so the first other block decides."""
    decoder, encoding, data = None, "", b""
    with path.open("rb") as file:
        try:
            while data := file.read(BLOCK_BYTES):
                if decoder is None and data.isascii() and b"\0" not in data:
                    yield data
                    continue
                if decoder is None:
                    data += file.read(_SAMPLE_BYTES)
                    encoding = _encoding_of(_sample(data), declared)
                    decoder = codecs.getincrementaldecoder(encoding)()
                    yield decoder.decode(data).lstrip("\ufeff").encode()
                else:
                    yield decoder.decode(data).encode()
            yield decoder.decode(b"", final=True).encode() if decoder else b""
        except UnicodeError as error:
            if not data or encoding.startswith("utf") or not isinstance(error, UnicodeDecodeError):
                raise RefusedFile(f"Its encoding changes partway, or its end is cut off. {_ADVICE}") from None
            if declared:
                raise RefusedFile(f"It is not in {declared}, the encoding that is set for it. {_ADVICE}") from None
            raise UnknownEncoding(_readings(error.object[max(0, error.start - 20) :][:200], CODE_PAGES)) from None


def _sample(data: bytes) -> bytes:
    """The first cells with words that are not ASCII. Figures, and signs such as £, would only mislead the detector."""
    if b"\0" in data:  # UTF-16 can't be split before it is decoded.
        return data[:_SAMPLE_BYTES]
    first = found.start() if (found := _NOT_ASCII.search(data)) else 0
    cells = re.split(rb"[,;\t\r\n]", data[max(0, first - 100) : first + _SAMPLE_BYTES])
    return b"\n".join(cell for cell in dict.fromkeys(cells) if _IN_A_WORD.search(cell))


def _encoding_of(sample: bytes, declared: str | None) -> str:
    """Unicode shows itself, so a declared code page never garbles a file that was saved again as UTF-8."""
    import chardet  # Most files are ASCII, and never need it.

    candidates = (*_UNICODE, *_WITHOUT_BOM, *_DETECTED)
    verdict = chardet.detect(sample, include_encodings=candidates, empty_input_encoding="cp1252", compat_names=False)
    found = verdict["encoding"] or "utf-8"
    if found in _UNICODE:
        return found
    if declared:
        return declared
    if sample.decode(found, "replace") != sample.decode("cp1252", "replace"):
        raise UnknownEncoding(_readings(sample, (found, *CODE_PAGES)))
    if any(not line.isascii() and "\ufffd" not in line.decode(errors="replace") for line in sample.splitlines()):
        raise RefusedFile(f"It mixes UTF-8 with another encoding, which would garble its names. {_ADVICE}")
    return "cp1252"


def _readings(sample: bytes, encodings: tuple[str, ...]) -> dict[str, str]:
    """A few words as each encoding would read them. Of those that read alike, the first stands for all."""
    words: dict[str, str] = {}
    for encoding in dict.fromkeys(encodings):
        text = sample.decode(encoding, "replace")
        odd = dict.fromkeys(word for word in re.split(r'[\s,;|"]+', text, flags=re.ASCII) if not word.isascii())
        if "\ufffd" not in text[:-1] and "\0" not in text:
            words.setdefault(" ".join(list(odd or text.split())[:3])[:60], encoding)
    if not words:
        raise RefusedFile(f"It is not text in any common encoding. {_ADVICE}")
    return {encoding: shown for shown, encoding in words.items()}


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
