"""Splitting the few lines that can't be split in bulk: ragged ones, stray quotes and quoted line breaks."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from pipeline_assets.readers.limits import MAX_LINE_BYTES
from pipeline_assets.readers.sheets import record_schema
from pipeline_assets.wording import counted

MAX_LINES_IN_A_RECORD = 100

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Shape:
    delimiter: str
    width: int
    """How many fields the file's lines have. It differs from the header's by blank columns alone."""
    header_width: int


@dataclass(frozen=True)
class OddRecords:
    records: pl.DataFrame
    inner_lines: list[int]
    """The lines that continue a record."""
    lines_used: int
    """A quote that is still open near the end of a block waits for the next block."""


def odd_records(lines: pl.DataFrame, odd_lines: pl.Series, shape: Shape, is_last: bool) -> OddRecords:
    texts = lines["text"].to_list() if len(odd_lines) else []
    first_line, lines_used, free_from = lines["line"][0], lines.height, 0
    records: list[tuple[int | str | None, ...]] = []
    inner_lines: list[int] = []
    for line in odd_lines:
        index = line - first_line
        if index < free_from:
            continue
        cells, span = record_at(texts, index, shape.delimiter, MAX_LINES_IN_A_RECORD)
        if cells is None and not is_last and index + MAX_LINES_IN_A_RECORD > len(texts):
            lines_used = index
            break
        if span > 1 and not _is_one_record(texts[index : index + span], cells or [], shape):
            cells, span = None, 1
        problem = _problem(cells, shape)
        cells = cells or texts[index].replace('"', "").split(shape.delimiter)
        padded = [*cells, *[None] * shape.width][: shape.width]
        records.append((line, *padded, "\n".join(texts[index : index + span]), problem))
        inner_lines += range(line + 1, line + span)
        free_from = index + span
    return OddRecords(pl.DataFrame(records, record_schema(shape.width), orient="row"), inner_lines, lines_used)


def record_at(lines: Sequence[str], index: int, delimiter: str, most: int) -> tuple[list[str] | None, int]:
    """The cells of the record that starts at a line, and how many lines it spans. No cells if its quoting is broken."""
    if '"' not in lines[index]:
        return lines[index].split(delimiter), 1
    spaced_quote = re.compile(rf'(?<=[^"{delimiter}])" +(?=[{delimiter}]|$)')
    following = (spaced_quote.sub('"', lines[at]) + "\n" for at in range(index, min(index + most, len(lines))))
    reader = csv.reader(following, delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, 1


def split_loosely(line: str, delimiter: str) -> list[str]:
    return record_at([line], 0, delimiter, 1)[0] or line.split(delimiter)


def _problem(cells: list[str] | None, shape: Shape) -> str | None:
    if cells is None:
        return "the line has a stray quote: expected each quoted value to end with a quote"
    named = min(shape.width, shape.header_width)
    if len(cells) not in (shape.width, shape.header_width) or any(cells[named:]):
        return f"the line has {counted(len(cells), 'field')}: expected {named}"
    return None


def _is_one_record(lines: Sequence[str], cells: Sequence[str], shape: Shape) -> bool:
    """Two stray quotes can pair up across lines. The lines between them then look like records of their own."""
    quoted_cell = re.compile(rf'(?<![^{shape.delimiter}])"(?:[^"]|"")*"(?![^{shape.delimiter}])')
    bare = [quoted_cell.sub("", line) for line in lines]
    full = [at for at, line in enumerate(bare) if line.count(shape.delimiter) == shape.width - 1]
    swallows_a_record = any('"' not in bare[at] for at in full)
    return len(cells) == shape.width and not swallows_a_record and not {0, len(lines) - 1} <= set(full)
