"""A PDF's main table, with a sheet for each page."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from pipeline_assets.readers.forms import PDF
from pipeline_assets.readers.limits import MAX_PDF_BYTES, PERFECT_SCORE, RefusedFile, check_size, check_width
from pipeline_assets.readers.pdf.balances import stated_balances
from pipeline_assets.readers.pdf.columns import Columns
from pipeline_assets.readers.pdf.dates import with_years
from pipeline_assets.readers.pdf.headers import Section, sections_of
from pipeline_assets.readers.pdf.printed import Kind, Line, printed_pages
from pipeline_assets.readers.pdf.rows import Row, rows_of
from pipeline_assets.readers.pdf.sides import with_sides
from pipeline_assets.readers.sheets import HeaderScore, ReadOptions, Sheet, is_set_aside, record_schema
from pipeline_assets.readers.totals.marking import with_totals_set_aside
from pipeline_assets.wording import counted, listed

_INSTEAD = "Download it as OFX, CAMT, MT940 or CSV instead."
_PAGE_COUNT = re.compile(r"(?i)\b(?:page|seite|p[aá]gina) +\d+ *(?:of|von|sur|de|van|/) *(\d{1,4})\b")
_LONGEST_LABEL = 60
_END_BYTES = 4_096


class _Table(NamedTuple):
    sections: list[Section]
    columns: Columns
    rows: list[Row]

    @property
    def names(self) -> tuple[str, ...]:
        return self.columns.names


def read_pdf(path: Path, score: HeaderScore | None, options: ReadOptions) -> Iterator[Sheet]:
    check_size(path.stat().st_size, MAX_PDF_BYTES, "This PDF", "Download a shorter period.")
    if b"%%EOF" not in (content := path.read_bytes()).rstrip(b"\0")[-_END_BYTES:]:
        raise RefusedFile("It is not a readable PDF: it is cut off or damaged. Download it again.")
    pages = printed_pages(content)
    lines = [line for page in pages for line in page]
    if not lines:
        raise RefusedFile(f"It is a scan, or a PDF with no text in it. {_INSTEAD}")
    if 2 * sum("(cid:" in line.text for line in lines) > len(lines):
        raise RefusedFile(f"It is a PDF whose fonts don't say which letters they print. {_INSTEAD}")
    table = _main_table(lines, score)
    inside = {line for row in table.rows for line in row.lines}
    inside.update(line for section in table.sections for line in section.header_lines)
    outside = [line for line in lines if line not in inside]
    _add_years(table, outside)
    is_whole = all(int(found[1]) <= len(pages) for line in outside if (found := _PAGE_COUNT.search(line.text)))
    records = _records(
        table, stated_balances(table.rows, outside, table.columns, options.not_totals, is_whole), options
    )
    warnings = _passed_over(outside)
    for (page,), batch in records.partition_by("page", as_dict=True, include_key=False).items():
        yield Sheet(table.names, iter([batch]), PDF, str(page), warnings=warnings)
        warnings = []


def _main_table(lines: Sequence[Line], score: HeaderScore | None) -> _Table:
    """The one that is looked for, or else the one with most rows. Rows with dates count first."""
    groups: dict[int, list[list[Section]]] = {}
    for section in sections_of(lines):
        alike = groups.setdefault(len(section.header), [])
        if group := next((group for group in alike if section.goes_on_from(group[0])), None):
            group.append(section)
        else:
            alike.append([section])
    tables = []
    for group in (group for alike in groups.values() for group in alike):
        check_width(len(group[0].header))
        if rows := rows_of(group, columns := Columns(group)):
            tables.append(_Table(group, columns, rows))
    if not tables:
        raise RefusedFile(f"It is a PDF in which we find no table with a header and amounts. {_INSTEAD}")

    def merit(table: _Table) -> tuple[bool, int, int]:
        is_wanted = score is not None and score(table.names) == PERFECT_SCORE
        return is_wanted, sum(row.has_date for row in table.rows), len(table.rows)

    return max(tables, key=merit)


def _add_years(table: _Table, outside: Sequence[Line]) -> None:
    """What stands above the table dates it. Elsewhere only a label does, since small print has dates of its own."""
    places = [(row, at) for row in table.rows for at in table.columns.dates if row.cells[at]]
    above = [line.text for line in outside if (line.page, line.number) < table.rows[0].place]
    labels = [one.text for line in outside for one in line.phrases if len(one.text) < _LONGEST_LABEL]
    dates = with_years([row.cells[at] for row, at in places], [above, labels])
    for (row, at), date in zip(places, dates, strict=True):
        row.cells[at] = date


def _records(table: _Table, balances: dict[Row, str], options: ReadOptions) -> pl.DataFrame:
    """Totals are told across the pages, before a date that is printed once is given to the rest of its day."""
    rows = sorted(dict.fromkeys([*table.rows, *balances]), key=lambda row: row.place)
    cells = [
        (at, *row.cells, "\n".join(line.text for line in row.lines), balances.get(row))
        for at, row in enumerate(rows, 1)
    ]
    given = pl.DataFrame(cells, record_schema(len(table.names)), orient="row")
    marked = with_totals_set_aside(given, Sheet(table.names, iter(()), PDF), options.not_totals)
    pages, numbers = zip(*(row.place for row in rows), strict=True)
    records = marked.with_columns(
        problem=given["problem"].fill_null(marked["problem"]),
        page=pl.Series(pages),
        line=pl.Series(numbers, dtype=pl.Int32),
    )
    # A box may give both balances on one line.
    position = pl.int_range(pl.len(), dtype=pl.Int32)
    records = records.with_columns(line=((pl.col("line") - position).cum_max() + position).over("page"))
    if len(table.columns.amounts) == 1:
        titles = {line: section.title for section in table.sections for line in section.lines}
        records = with_sides(records, f"c{table.columns.amounts[0]}", [titles.get(row.lines[0]) for row in rows])
    for day in (pl.col(f"c{at}") for at in table.columns.dates[:1]):
        filled = pl.when(day != "").then(day).forward_fill().fill_null("")
        records = records.with_columns(pl.when(is_set_aside(pl.col("problem"))).then(day).otherwise(filled))
    return records


def _passed_over(outside: Sequence[Line]) -> list[str]:
    like_rows = [
        line for line in outside if line.is_dated and line.of_kind(Kind.WORDS) and any(p.is_money for p in line.phrases)
    ]
    pages = listed(dict.fromkeys(line.page for line in like_rows))
    return [
        f"{counted(len(like_rows), 'dated line')} with an amount not read, outside its table, on page {pages}."
    ] * bool(like_rows)
