"""CSV and its kin. Lines are numbered before they are split, so a fault in one can't hide another."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import polars as pl

from pipeline_assets.reading.decoding import check_line_length, read_blocks
from pipeline_assets.reading.limits import MAX_LINE_BYTES, RefusedFile, check_width
from pipeline_assets.reading.sheets import (
    HEADER_SEARCH_ROWS,
    HeaderScore,
    Sheet,
    cell_names,
    find_header,
    record_schema,
)
from pipeline_assets.wording import counted

DELIMITERS = ",;\t|"
MAX_LINES_IN_A_RECORD = 100

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


def read_delimited(path: Path, score: HeaderScore | None) -> Sheet:
    blocks = read_blocks(path)
    first = next(blocks, "")
    while first.count("\n", 0, MAX_LINE_BYTES) < HEADER_SEARCH_ROWS and len(first) < MAX_LINE_BYTES:
        if not (more := next(blocks, "")):
            break
        first += more
    top = first[: 4 * MAX_LINE_BYTES].split("\n", HEADER_SEARCH_ROWS)[:-1]
    check_line_length(max(map(len, top), default=len(first)))
    if not any(line.strip() for line in top):
        raise RefusedFile("It is empty, or starts with nothing but blank lines. Export it again, or remove it.")

    delimiter, header, lines_above = _header(top, score)
    check_width(len(header))
    shape = _shape(delimiter, header, top[lines_above:])
    body = first[sum(len(line) + 1 for line in top[:lines_above]) :]
    names = (header + [""] * shape.width)[: shape.width]
    return Sheet(tuple(names), _batches(chain([body], blocks), lines_above + 1, shape), delimiter)


@dataclass(frozen=True)
class _Shape:
    delimiter: str
    width: int
    header_width: int

    @property
    def blank_line(self) -> str:
        return rf'^(?:[\s{self.delimiter}]|"")*$'

    @property
    def well_quoted_line(self) -> str:
        cell = rf'(?:"(?:[^"]|"")*"|[^"{self.delimiter}]*)'
        return rf"^{cell}(?:[{self.delimiter}]{cell})*$"


def _header(top: list[str], score: HeaderScore | None) -> tuple[str, list[str], int]:
    """The delimiter, the header's cells, and how many lines come before the first record."""
    declared = re.fullmatch(r'"?sep=([,;\t|])"?[,;\t\s]*', top[0], re.IGNORECASE)
    best: tuple[int, str, list[str], int] = (-1, "", [], 0)
    for delimiter in declared[1] if declared else DELIMITERS:
        # A header's cell may be wrapped over a few lines.
        starts = [_record_at(top, index, delimiter, most=4) for index in range(len(top))]
        rows = [cells or _split_loosely(line, delimiter) for (cells, _), line in zip(starts, top, strict=True)]
        if declared:
            rows[0] = []
        points, index = find_header(rows, score)
        if points > best[0]:
            best = (points, delimiter, rows[index], index + starts[index][1])
        if score and points > 1:
            break
    return best[1:]


def _shape(delimiter: str, header: list[str], below: Sequence[str]) -> _Shape:
    """Blank columns on the right may be in the header alone, or in every line but the header."""
    rows = [row for line in below if any(row := _split_loosely(line, delimiter))]
    usual, count = Counter(map(len, rows)).most_common(1)[0] if rows else (len(header), 0)
    lines_are_padded = count == len(rows) > 1 and not any(any(row[len(header) :]) for row in rows)
    fits = not any(header[usual:]) if usual < len(header) else lines_are_padded
    check_width(usual if fits else 0)
    return _Shape(delimiter, usual if fits else len(header), len(header))


def _batches(blocks: Iterator[str], next_line: int, shape: _Shape) -> Iterator[pl.DataFrame]:
    block: str | None = next(blocks)
    while block is not None:
        following = next(blocks, None)
        if block:
            data = block.encode()
            lines = pl.read_lines(data, name="text", row_index_name="line", row_index_offset=next_line)
            if lines.height != data.count(b"\n"):
                raise RefusedFile("Its lines could not be counted. Save it again as CSV in UTF-8.")
            records, lines_used = _records(lines.cast({"line": pl.Int32}), shape, '"' in block, following is None)
            yield records
            next_line += lines_used
            if following is not None and lines_used < lines.height:
                following = "\n".join([*lines["text"][lines_used:], following])
        block = following


def _records(lines: pl.DataFrame, shape: _Shape, has_quotes: bool, is_last: bool) -> tuple[pl.DataFrame, int]:
    """The records in a block of lines, and how many lines they used: an open quote waits for the next block."""
    text, cells = pl.col("text"), cell_names(shape.width)
    check_line_length(lines.select(text.str.len_bytes().max()).item())
    split = lines.with_columns(
        text.str.split_exact(shape.delimiter, shape.width).struct.rename_fields([*cells, "surplus"]).struct.unnest(),
        is_blank=text.str.contains(shape.blank_line),
    )
    is_plain = pl.col(cells[-1]).is_not_null() & pl.col("surplus").is_null() & ~pl.col("is_blank")
    for padding in cells[shape.header_width :]:
        is_plain &= pl.col(padding) == ""
    if has_quotes:
        is_plain &= ~text.str.contains('"', literal=True)
    nothing = pl.lit(None, pl.String)
    plain = split.filter(is_plain).select("line", *cells, text=nothing, problem=nothing)
    if plain.height == lines.height:
        return plain, lines.height

    others = split.filter(~is_plain.fill_null(False), ~pl.col("is_blank")).select("line", "text")
    quoted = _quoted_records(others, shape)
    odd_lines = others.join(quoted, on="line", how="anti", maintain_order="left")["line"]
    odd, inner_lines, lines_used = _odd_records(lines, odd_lines, shape, is_last)
    is_own_line = ~pl.col("line").is_in(inner_lines) & (pl.col("line") < lines["line"][0] + lines_used)
    return pl.concat([plain, quoted, odd]).filter(is_own_line).sort("line"), lines_used


def _quoted_records(lines: pl.DataFrame, shape: _Shape) -> pl.DataFrame:
    """Lines that follow the quoting rules to the letter and have the right width, split in bulk."""
    text = pl.col("text")
    delimiters = text.str.replace_all('"[^"]*"', "").str.count_matches(shape.delimiter, literal=True)
    regular = lines.filter(text.str.contains(shape.well_quoted_line), delimiters == shape.header_width - 1)
    if regular.is_empty() or shape.width != shape.header_width:
        return pl.DataFrame(schema=record_schema(shape.width))
    cells = pl.read_csv(
        regular.select(text.str.join("\n")).item().encode(),
        has_header=False,
        separator=shape.delimiter,
        schema=dict.fromkeys(cell_names(shape.width), pl.String),
    )
    return regular.select("line", *cells.fill_null(""), "text", problem=pl.lit(None, pl.String))


def _odd_records(
    lines: pl.DataFrame, odd_lines: pl.Series, shape: _Shape, is_last: bool
) -> tuple[pl.DataFrame, list[int], int]:
    """Ragged lines, stray quotes and quoted line breaks, one at a time; and the lines inside the last kind."""
    texts = lines["text"].to_list() if len(odd_lines) else []
    first_line, lines_used, free_from = lines["line"][0], lines.height, 0
    records: list[tuple[int | str | None, ...]] = []
    inner_lines: list[int] = []
    for line in odd_lines:
        index = line - first_line
        if index < free_from:
            continue
        cells, span = _record_at(texts, index, shape.delimiter, MAX_LINES_IN_A_RECORD)
        if cells is None and not is_last and index + MAX_LINES_IN_A_RECORD > len(texts):
            lines_used = index
            break
        if span > 1 and not _is_one_record(texts[index : index + span], cells or [], shape):
            cells, span = None, 1
        problem = _problem(cells, shape)
        cells = cells or _split_loosely(texts[index].replace('"', ""), shape.delimiter)
        padded = [*cells, *[None] * shape.width][: shape.width]
        records.append((line, *padded, "\n".join(texts[index : index + span]), problem))
        inner_lines += range(line + 1, line + span)
        free_from = index + span
    return pl.DataFrame(records, record_schema(shape.width), orient="row"), inner_lines, lines_used


def _problem(cells: list[str] | None, shape: _Shape) -> str | None:
    if cells is None:
        return "the line has a stray quote: expected each quoted value to end with a quote"
    if len(cells) not in (shape.width, shape.header_width) or any(cells[min(shape.width, shape.header_width) :]):
        return f"the line has {counted(len(cells), 'field')}: expected {min(shape.width, shape.header_width)}"
    return None


def _is_one_record(lines: Sequence[str], cells: Sequence[str], shape: _Shape) -> bool:
    """Two stray quotes can pair up across lines. The lines between them then look like records of their own."""
    is_full = [line.count(shape.delimiter) == shape.width - 1 for line in lines]
    return len(cells) == shape.width and sum(is_full) < 2 and not any(is_full[1:-1])


def _record_at(lines: Sequence[str], index: int, delimiter: str, most: int) -> tuple[list[str] | None, int]:
    """The cells of the record that starts at a line, and how many lines it spans. No cells if its quoting is broken."""
    if '"' not in lines[index]:
        return lines[index].split(delimiter), 1
    spaced_quote = re.compile(rf'" +(?=[{delimiter}]|$)')
    following = (spaced_quote.sub('"', lines[at]) + "\n" for at in range(index, min(index + most, len(lines))))
    reader = csv.reader(following, delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, 1


def _split_loosely(line: str, delimiter: str) -> list[str]:
    return _record_at([line], 0, delimiter, 1)[0] or line.split(delimiter)
