"""The tables on a sheet: usually one, but blocks that stand side by side, or one below another, are a table each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, permutations

import polars as pl

from pipeline_assets.months import month_start
from pipeline_assets.names import header_key
from pipeline_assets.readers.headers import HEADER_SEARCH_ROWS, Header, find_header, joined, kind_of
from pipeline_assets.readers.limits import PERFECT_SCORE
from pipeline_assets.readers.sheets import GRID, SET_ASIDE, TOTALS_ROW, HeaderScore, ReadOptions, Sheet
from pipeline_assets.readers.workbooks.grid import NUMBERS, Grid, as_text, as_texts, with_lost_digits_shown
from pipeline_assets.readers.workbooks.sections import sections

_HEADING = f"{SET_ASIDE}it is a heading across the table"


def tables_of(grid: Grid, tab: str, score: HeaderScore | None, options: ReadOptions) -> Iterator[Sheet]:
    if not any(value not in (None, "") for row in grid.rows for value in row):
        return
    found = sections(grid.rows) if options.header_rows != 0 else [range(len(grid.rows))]
    tables = [list(_side_by_side(grid, rows, tab, score, options)) for rows in found]
    # Whatever stands above the table that is looked for is its preamble.
    wanted = (
        at for at, section in enumerate(tables) if score and any(score(t.header) == PERFECT_SCORE for t in section)
    )
    first = next(wanted, 0)
    for rows, section in list(zip(found, tables, strict=True))[first:]:
        for table in section:
            is_below = table.name == tab and rows != found[first]
            title = next(str(value) for value in grid.rows[rows.start] if value not in (None, "")) if is_below else ""
            yield replace(table, name=f"{tab} ({title})") if is_below else table


def _side_by_side(
    grid: Grid, rows: range, tab: str, score: HeaderScore | None, options: ReadOptions
) -> Iterator[Sheet]:
    top = as_texts(grid.rows[rows.start : min(rows.stop, rows.start + HEADER_SEARCH_ROWS)])
    header = find_header(top, score, options.header_rows)
    blocks = _blocks(top, header)
    tops = [[row[block.start : block.stop] for row in top] for block in blocks]
    headers = [find_header(own, score, options.header_rows) for own in tops]
    if not blocks or (score and max(found.points for found in headers) < header.points):
        yield _table(grid, rows, range(len(top[0])), header, tab, tab)
        return
    names = [set(map(header_key, found.cells)) for found in headers]
    above = [_title_row(own, found) for own, found in zip(tops, headers, strict=True)]
    titles = ["" if at is None else next(filter(None, own[at])) for own, at in zip(tops, above, strict=True)]
    # Income and Expenses under the same names must not be added up, where January and February may be.
    are_alike = any(one <= other for one, other in permutations(names, 2))
    needs_titles = are_alike and not score and not all(month_start(title, year=2000) for title in titles)
    for number, (block, found, at) in enumerate(zip(blocks, headers, above, strict=True)):
        if needs_titles and at is not None:
            found = found._replace(cells=joined(tops[number][at : found.end]), start=at)
        yield _table(grid, rows, block, found, f"{tab} ({titles[number] or f'block {number + 1}'})", tab)


def _title_row(rows: Sequence[Sequence[str]], header: Header) -> int | None:
    return max((at for at in range(max(header.start - 2, 0), header.start) if any(rows[at])), default=None)


def _blocks(top: Sequence[Sequence[str]], header: Header) -> list[range]:
    """The columns of each block, if there are several. An empty column alone may be a spacer within one table."""
    body = top[header.end :]
    used = [at for at in range(len(top[0])) if any(row[at] for row in top[max(header.end - 1, 0) :])]
    runs = [[at for _, at in run] for _, run in groupby(enumerate(used), lambda pair: pair[1] - pair[0])]
    blocks: list[range] = []
    for run in runs:
        kinds = {kind_of(row[at]) for row in body for at in run}
        is_a_table = (
            len(run) > 1 and "number" in kinds and any(kind_of(row[run[0]]) in ("word", "date") for row in body)
        )
        start = run[0] if is_a_table or not blocks else blocks.pop().start
        blocks.append(range(start, run[-1] + 1))
    if len(blocks) < 2 or header.start == header.end:
        return []
    names = [{header_key(top[header.end - 1][at]) for at in block} - {""} for block in blocks]
    filled = {tuple(any(row[block.start : block.stop]) for row in body) for block in blocks}
    return blocks if len(filled) > 1 or len(names[0] & names[1]) > 1 else []


def _table(grid: Grid, rows: range, columns: range, header: Header, name: str, tab: str) -> Sheet:
    body = rows[header.end :]
    above = as_texts([row[columns.start : columns.stop] for row in grid.rows[rows.start : rows.start + header.start]])
    merged_numbers: dict[int, list[int]] = {}
    for (row, left), (bottom, right) in grid.merges:
        if row in body and left in columns and type(grid.rows[row][left]) in NUMBERS:
            if row < bottom:
                merged_numbers.setdefault(left - columns.start, []).extend(range(row + 2, bottom + 2))
            for cells in grid.rows[row : bottom + 1]:  # Across two columns, it is an amount of the first.
                cells[left + 1 : right + 1] = [None] * len(cells[left + 1 : right + 1])
    struck: dict[int, list[int]] = {}
    for row, column in grid.struck:
        if row in body and column in columns and grid.rows[row][column] not in (None, ""):
            struck.setdefault(column - columns.start, []).append(row + 1)
    return Sheet(
        tuple(header.cells),
        iter([_records(grid, columns, body)]),
        GRID,
        name,
        tab,
        has_header=header.start < header.end,
        rows_above=[(at + 1, cells) for at, cells in enumerate(above, rows.start) if any(cells)],
        merged_numbers=merged_numbers,
        struck=struck,
    )


def _records(grid: Grid, columns: range, body: range) -> pl.DataFrame:
    rows, start = grid.rows[body.start : body.stop], body.start
    series = [pl.Series("line", range(start + 1, start + len(rows) + 1), pl.Int32)]
    for position, at in enumerate(columns):
        values = [row[at] for row in rows]
        series.append(with_lost_digits_shown(pl.Series(f"c{position}", list(map(as_text, values)), pl.String), values))
        series.append(pl.Series(f"n{position}", [v is not None and type(v) is not str for v in values], pl.Boolean))
    problem = pl.col("line").replace_strict(_set_aside(grid, columns), default=None, return_dtype=pl.String)
    return (
        pl.DataFrame(series)
        .filter(pl.any_horizontal(pl.col(r"^c\d+$").str.strip_chars() != ""))
        .with_columns(text=pl.lit(None, pl.String), problem=problem)
    )


def _set_aside(grid: Grid, columns: range) -> dict[int, str]:
    """By line, the rows that their formulas show to be totals, and headings that are merged across the table."""
    found = {}
    for row in {row for row, column in grid.sums if column in columns and row < len(grid.rows)}:
        typed_in = [at for at in columns if type(grid.rows[row][at]) in NUMBERS and (row, at) not in grid.formulas]
        summed = [at for at in columns if (row, at) in grid.sums]
        if len(summed) > len(typed_in):
            found[row + 1] = TOTALS_ROW
    for (row, left), (bottom, right) in grid.merges:
        others = [grid.rows[row][at] for at in columns if not left <= at <= right]
        is_across = row == bottom and left == columns.start < right and 2 * len(others) < len(columns)
        if is_across and type(grid.rows[row][left]) is str and all(value is None for value in others):
            found[row + 1] = _HEADING
    return found
