"""Splitting the few lines that can't be split in bulk: ragged ones, stray quotes, and line breaks among those."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from pipeline_assets.readers.limits import MAX_LINE_BYTES
from pipeline_assets.readers.sheets import record_schema
from pipeline_assets.wording import counted

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Shape:
    delimiter: str
    escape: str | None = None
    width: int = 100
    """How many fields the file's lines have. It differs from the header's by blank columns alone."""
    header_width: int = 0
    has_short_lines: bool = False
    """Its lines leave out the empty fields at their end."""

    @property
    def ditto_marks(self) -> str:
        """A pattern for two lone quotes on different lines, which would pair up around all between them."""
        edge = f"[{self.delimiter}]"
        return rf'(?:^|{edge})"(?:{edge}[^"]*)?\n[^"]*{edge}"(?:{edge}|$)|^"{edge}[^"]*\n"{edge}'


class Split(NamedTuple):
    cells: list[str] | None
    """None if the quoting is broken."""
    span: int = 1
    is_open: bool = False
    """The lines ran out inside a quote."""


@dataclass(frozen=True)
class OddRecords:
    records: pl.DataFrame
    inner_lines: list[int]
    """The lines that continue a record."""
    lines_used: int
    """A quote that is still open at the end of a block waits for the next block."""


def odd_records(lines: pl.DataFrame, odd_lines: pl.Series, shape: Shape, is_last: bool) -> OddRecords:
    texts = lines["text"].to_list() if len(odd_lines) else []
    first_line, lines_used = lines["line"][0], lines.height
    starts = [line - first_line for line in odd_lines]
    splits = dict(_splits(texts, starts, shape, is_last, suspects_strays=False))
    spanning = ("\n".join(texts[at : at + split.span]) for at, split in splits.items() if split.span > 1)
    has_dittos = any(re.search(shape.ditto_marks, text) for text in spanning)
    if has_dittos or not all(_is_well_quoted(split, shape, is_last) for split in splits.values()):
        splits = dict(_splits(texts, starts, shape, is_last, suspects_strays=True))
    records: list[tuple[int | str | None, ...]] = []
    inner_lines: list[int] = []
    for index, (cells, span, is_open) in splits.items():
        if is_open and not is_last:
            lines_used = index
            break
        line, text = first_line + index, "\n".join(texts[index : index + span])
        problem = _problem(cells, text, shape)
        cells = cells or text.replace('"', "").split(shape.delimiter)
        records.append((line, *[*cells, *[None] * shape.width][: shape.width], text, problem))
        inner_lines += range(line + 1, line + span)
    return OddRecords(pl.DataFrame(records, record_schema(shape.width), orient="row"), inner_lines, lines_used)


def record_at(lines: Sequence[str], index: int, shape: Shape) -> Split:
    """The record that starts at a line."""
    delimiter, escape = shape.delimiter, shape.escape
    if '"' not in lines[index] and not (escape and escape in lines[index]):
        return Split(lines[index].split(delimiter))
    padding = " " if delimiter == "\t" else "[ \t]"
    padded_value = re.compile(rf'(?<![^{delimiter}]){padding}*+("(?:[^"]|"")*+"){padding}*+(?![^{delimiter}])')
    padded_end = re.compile(rf'^((?:[^"]|"")*+"){padding}++(?![^{delimiter}])')
    is_open = False

    def following() -> Iterator[str]:
        nonlocal is_open
        size = edges = 0
        for at in range(index, len(lines)):
            line = _with_own_backslashes(lines[at], delimiter) if escape else lines[at]
            yield padded_value.sub(r"\1", padded_end.sub(r"\1", line) if at > index else line) + "\n"
            # Each line that opens or closes a value adds a field, so no record has more of them than this.
            size, edges = size + len(line), edges + ('"' in line.replace('\\"', "").replace('""', ""))
            if size > MAX_LINE_BYTES or edges > shape.width:
                return
        is_open = True

    reader = csv.reader(following(), delimiter=delimiter, escapechar=escape, strict=True, skipinitialspace=True)
    try:
        return Split(next(reader), reader.line_num)
    except csv.Error:
        return Split(None, 1, is_open)


def _with_own_backslashes(line: str, delimiter: str) -> str:
    """A backslash before an ordinary letter, as in a path, escapes nothing and stays."""
    return re.sub(rf'(\\["\\{delimiter}])|\\', lambda found: found[1] or "\\\\", line)


def _splits(
    texts: Sequence[str], starts: Sequence[int], shape: Shape, is_last: bool, suspects_strays: bool
) -> Iterator[tuple[int, Split]]:
    free_from = 0
    for index in starts:
        if index >= free_from:
            split = record_at(texts, index, shape)
            if suspects_strays and split.span > 1 and not _is_one_record(texts, index, split, shape):
                split = Split(None)
            yield index, split
            free_from = len(texts) if split.is_open and not is_last else index + split.span


def _is_well_quoted(split: Split, shape: Shape, is_last: bool) -> bool:
    if split.cells is None:
        return split.is_open and not is_last
    return split.span == 1 or _fits(split.cells, shape)


def _fits(cells: Sequence[str], shape: Shape) -> bool:
    is_short = shape.has_short_lines and len(cells) < shape.width
    return (is_short or len(cells) in (shape.width, shape.header_width)) and not any(
        cells[min(shape.width, shape.header_width) :]
    )


def _problem(cells: list[str] | None, text: str, shape: Shape) -> str | None:
    if cells is not None and _fits(cells, shape):
        return None
    if '\\"' in text and not shape.escape:
        return "the line has a backslash before a quote: if that escapes it, set escape = '\\' under [[layouts]]"
    if cells is None:
        return "the line has a stray quote: expected each quoted value to end with a quote"
    return f"the line has {counted(len(cells), 'field')}: expected {min(shape.width, shape.header_width)}"


def _is_one_record(texts: Sequence[str], index: int, split: Split, shape: Shape) -> bool:
    """Two stray quotes can pair up across lines. The lines between them then look like records of their own."""
    quoted_cell = re.compile(rf'(?<![^{shape.delimiter}])"(?:[^"]|"")*"(?![^{shape.delimiter}])')
    bare = [quoted_cell.sub("", line) for line in texts[index : index + split.span]]
    full = [at for at, line in enumerate(bare) if line.count(shape.delimiter) == shape.width - 1]
    swallows_a_record = any('"' not in bare[at] for at in full)
    return _fits(split.cells or [], shape) and not swallows_a_record and not {0, split.span - 1} <= set(full)
