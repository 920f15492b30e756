"""CSV and its kin. Lines are counted apart from the parser, so that none can go missing in it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from pipeline_assets.readers.csv_quoting import Shape, odd_records, record_at
from pipeline_assets.readers.encoding import read_blocks
from pipeline_assets.readers.headers import HEADER_SEARCH_ROWS, Header, find_header
from pipeline_assets.readers.limits import MAX_LINE_BYTES, PERFECT_SCORE, RefusedFile, check_width
from pipeline_assets.readers.sheets import HeaderScore, ReadOptions, Sheet, cell_names

DELIMITERS = ",;\t|"


def read_delimited(path: Path, score: HeaderScore | None, options: ReadOptions) -> Sheet:
    blocks = read_blocks(path, options.encoding)
    first = next(blocks, b"")
    while len(top := _top_lines(first)) < HEADER_SEARCH_ROWS and len(first) < MAX_LINE_BYTES:
        if not (more := next(blocks, b"")):
            break
        first += more
    if not any(line.strip() for line in top):
        raise RefusedFile("It is empty, or starts with nothing but blank lines. Export it again, or remove it.")

    shape, header = _header(top, score, options)
    check_width(len(header.cells))
    rows = list(islice(_rows(top, shape), header.end + 1))
    lines_above = rows[header.end][0] if header.end < len(rows) else len(top)
    shape = _with_widths(shape, header.cells, top[lines_above:], options.short_lines)
    body = first[sum(len(line.encode()) + 1 for line in top[:lines_above]) :]
    return Sheet(
        tuple((header.cells + [""] * shape.width)[: shape.width]),
        _batches(chain([body], blocks), lines_above + 1, shape),
        shape.delimiter,
        has_header=header.start < header.end,
        rows_above=[(index + 1, cells) for index, cells in rows[: header.start] if any(cells)],
    )


def _top_lines(block: bytes) -> list[str]:
    *lines, _ = block[: MAX_LINE_BYTES + 1].split(b"\n", HEADER_SEARCH_ROWS)
    return list(map(bytes.decode, lines))


def _declared_delimiter(top: Sequence[str]) -> str:
    found = re.fullmatch(r'"?sep=([,;\t|])"?[,;\t\s]*', top[0], re.IGNORECASE)
    return found[1] if found else ""


def _likely_delimiters(top: Sequence[str]) -> list[str]:
    """The most evenly spread first, since a search for the header with a wrong one goes through every line."""
    if len(marks := list(filter("".join(top).__contains__, DELIMITERS))) < 2:
        return marks
    return sorted(marks, key=lambda mark: -max(Counter(line.count(mark) for line in top if mark in line).values()))


def _rows(top: Sequence[str], shape: Shape) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row, with the line that it starts at."""
    index = 1 if _declared_delimiter(top) else 0
    while index < len(top):
        cells, span, _ = record_at(top, index, shape)
        yield index, cells or top[index].split(shape.delimiter)
        index += span


def _header(top: list[str], score: HeaderScore | None, options: ReadOptions) -> tuple[Shape, Header]:
    """The delimiter is the one that gives the best header, or else the most even rows."""
    found: dict[Shape, Header] = {}
    for delimiter in _declared_delimiter(top) or _likely_delimiters(top) or ",":
        shape = Shape(delimiter, options.escape)
        found[shape] = find_header((cells for _, cells in _rows(top, shape)), score, options.header_rows)
        if found[shape].points >= PERFECT_SCORE:
            return shape, found[shape]

    def merit(shape: Shape) -> tuple[int, int, int, int]:
        header = found[shape]
        widths = Counter(len(cells) for _, cells in _rows(top, shape) if len(cells) > 1)
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        points = header.points if score or len(header.cells) > 1 else 0
        return points, count, width, DELIMITERS.index(shape.delimiter)  # Commas are in values far more often.

    best = max(found, key=merit)
    return best, found[best]


def _with_widths(shape: Shape, header: list[str], below: Sequence[str], short_lines: bool | None) -> Shape:
    """Blank columns on the right may be in the header alone, or in every line but the header."""
    is_even = all('"' not in line and line.count(shape.delimiter) == len(header) - 1 for line in below)
    rows = [] if is_even else [cells for _, cells in _rows(below, shape) if any(cells)]
    widths = Counter(map(len, rows))
    usual, count = widths.most_common(1)[0] if rows else (len(header), 0)
    lines_are_padded = count > 1 and all(len(row) > len(header) and not any(row[len(header) :]) for row in rows)
    width = usual if (not any(header[usual:]) if usual < len(header) else lines_are_padded) else len(header)
    check_width(width)
    if short_lines is None:
        # A few short lines are cut off. Most of them, with no line that ends in an empty field, are a habit.
        short = sum(count for length, count in widths.items() if 1 < length < width)
        short_lines = short > 1 and 2 * short >= len(rows) and all(row[-1] for row in rows if len(row) == width)
    return replace(shape, width=width, header_width=len(header), has_short_lines=short_lines)


def _batches(blocks: Iterator[bytes], next_line: int, shape: Shape) -> Iterator[pl.DataFrame]:
    block: bytes | None = next(blocks)
    while block is not None:
        following = next(blocks, None)
        if block:
            count = _count(block, "\n")
            lines = pl.Series(np.arange(next_line, next_line + count, dtype=np.int32))
            records, lines_used = _records(block, lines, shape, is_last=following is None)
            yield _tidied(records, shape)
            next_line += lines_used
            if following is not None and lines_used < len(lines):
                following = block.split(b"\n", lines_used)[-1] + following
        block = following


def _records(block: bytes, numbers: pl.Series, shape: Shape, is_last: bool) -> tuple[pl.DataFrame, int]:
    """The block's records, and how many of its lines they use."""
    has_escapes = shape.escape is not None and shape.escape.encode() in block
    if b'"' not in block and not has_escapes:
        with suppress(pl.exceptions.ComputeError):  # Some line has too many fields.
            records = _split(block, numbers, shape)
            # A line with too few is filled up with empty ones, so then the delimiters are counted.
            may_be_short = (records[f"c{shape.width - 1}"] == "").any()
            if not may_be_short or _count(block, shape.delimiter) == len(numbers) * (shape.width - 1):
                return records, len(numbers)

    lines = pl.read_lines(b"\n" + block, name="text")[1:]  # Polars would unpack a block that starts like an archive.
    _check_count(lines.height, numbers)
    text, lines = pl.col("text"), lines.with_columns(line=numbers)
    if not has_escapes and (whole := _with_line_breaks(lines, shape, is_last)):
        return _split_regular(whole[0], shape), whole[1]
    lines = _classified(lines, shape)
    if has_escapes:
        lines = lines.with_columns(pl.col("is_regular") & ~text.str.contains(shape.escape or "", literal=True))
    odd = odd_records(lines, lines.filter(~pl.col("is_regular"), ~pl.col("is_blank"))["line"], shape, is_last)
    regular = lines[: odd.lines_used].filter("is_regular", ~pl.col("line").is_in(odd.inner_lines))
    records = pl.concat([_split_regular(regular, shape), odd.records]) if regular.height else odd.records
    return records.sort("line"), odd.lines_used


def _classified(lines: pl.DataFrame, shape: Shape) -> pl.DataFrame:
    """Whether each `text` is a record with all its fields and sound quoting, and whether it is blank."""
    text, cell = pl.col("text"), rf'(?:"(?:[^"]|"")*"|[^"{shape.delimiter}]*)'
    delimiters = text.str.replace_all('"[^"]*"', "").str.count_matches(shape.delimiter, literal=True)
    return lines.with_columns(
        is_regular=text.str.contains(rf"^{cell}(?:[{shape.delimiter}]{cell})*$") & (delimiters == shape.width - 1),
        is_blank=text.str.contains(rf'^(?:[\s{shape.delimiter}]|"")*$'),
    )


def _with_line_breaks(lines: pl.DataFrame, shape: Shape, is_last: bool) -> tuple[pl.DataFrame, int] | None:
    """If quoted line breaks are all that is odd: each record's whole text, and how many lines they use."""
    is_open = lines["text"].str.count_matches('"', literal=True).cum_sum() % 2 == 1
    if not is_open.any() or is_open.all() or (is_last and is_open[-1]):
        return None
    used = (~is_open).arg_true()[-1] + 1
    records = lines[:used].group_by((~is_open[:used]).shift(fill_value=False).cum_sum().alias("record"))
    whole = _classified(records.agg(pl.first("line"), "text").with_columns(pl.col("text").list.join("\n")), shape)
    is_sound = (whole["is_regular"] | whole["is_blank"]) & (whole["text"].str.len_bytes() <= MAX_LINE_BYTES)
    is_sound &= ~whole["text"].str.contains(shape.ditto_marks)
    return (whole.filter("is_regular").sort("line"), used) if is_sound.all() and whole["is_regular"].any() else None


def _split_regular(records: pl.DataFrame, shape: Shape) -> pl.DataFrame:
    text = pl.col("text")
    joined = records.select((text + "\n").str.join("")).item().encode()
    quoted_text = records.select(pl.when(text.str.contains('"', literal=True)).then(text)).to_series()
    return _split(joined, records["line"], shape).with_columns(text=quoted_text)


def _split(lines: bytes, numbers: pl.Series, shape: Shape) -> pl.DataFrame:
    """Splits lines that are each one whole record."""
    names = cell_names(shape.width)
    # Under a header of our own, since Polars would unpack lines that start like an archive.
    cells = pl.read_csv(
        f"{shape.delimiter.join(names)}\n".encode() + lines,
        separator=shape.delimiter,
        quote_char='"' if b'"' in lines else None,
        schema=dict.fromkeys(names, pl.String),
        empty_string_is_null=False,
    ).rechunk()
    _check_count(len(cells), numbers)
    nothing = pl.Series([None], dtype=pl.String).new_from_index(0, len(cells))
    return pl.DataFrame([numbers.alias("line"), *cells, nothing.alias("text"), nothing.alias("problem")])


def _count(block: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _check_count(rows: int, numbers: pl.Series) -> None:
    if rows != len(numbers):
        raise RefusedFile("Its lines could not all be told apart. Save it again as CSV in UTF-8.")


def _tidied(records: pl.DataFrame, shape: Shape) -> pl.DataFrame:
    """Drops blank rows, and marks lines with something in a column that is blank in all the others."""
    cells = cell_names(shape.width)
    padding = cells[shape.header_width :]
    if not padding and str(records["c0"].min() or "") >= "!":
        return records
    is_filled = pl.any_horizontal(pl.col(cells).str.strip_chars() != "").fill_null(False)
    is_too_wide = pl.any_horizontal(False, *(pl.col(cell) != "" for cell in padding))
    too_wide = pl.when(is_too_wide).then(pl.lit(f"the line has too many fields: expected {shape.header_width}"))
    checked = records.with_columns(pl.coalesce("problem", too_wide))
    return checked.filter(is_filled | pl.col("problem").is_not_null())
