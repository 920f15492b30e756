"""A PDF's main table, with a sheet for each page."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from pipeline_assets.names import header_key
from pipeline_assets.readers.forms import PDF
from pipeline_assets.readers.limits import MAX_PDF_BYTES, PERFECT_SCORE, RefusedFile, check_size
from pipeline_assets.readers.pdf.balances import stated_balances, unmarked_totals
from pipeline_assets.readers.pdf.dates import with_years
from pipeline_assets.readers.pdf.headers import sections_of
from pipeline_assets.readers.pdf.printed import Kind, Line, printed_pages
from pipeline_assets.readers.pdf.rows import Row
from pipeline_assets.readers.pdf.sides import ENDS, Part, signs_of, with_marks_as_signs, with_sides
from pipeline_assets.readers.pdf.tables import Table, tables_of
from pipeline_assets.readers.sheets import (
    SET_ASIDE,
    ClaimKind,
    HeaderScore,
    ReadOptions,
    Sheet,
    is_set_aside,
    record_schema,
)
from pipeline_assets.readers.totals.labels import SUMMARY
from pipeline_assets.readers.totals.marking import with_totals_set_aside
from pipeline_assets.wording import counted, listed

_INSTEAD = "Download it as OFX, CAMT, MT940 or CSV instead."
_PAGE_COUNT = re.compile(r"(?i)\b(?:page|seite|p[aá]gina) +\d+ *(?:of|von|sur|de|van|/) *(\d{1,4})\b")
_MONEY_OUT = re.compile(r"(?i)\b(?:withdrawals|debits|checks|cheques)\b")
_LONGEST_LABEL = 60
_END_BYTES = 4_096
_TOTALS = [ClaimKind.TOTAL.value, ClaimKind.NAMED.value]
_PART_TOTAL = f"{SET_ASIDE}it is the total of one list among several"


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
    tables = tables_of(sections_of(lines)) or tables_of(sections_of(lines, lacks_a_name=True))
    if not tables:
        raise RefusedFile(f"It is a PDF in which we find no table with a header and amounts. {_INSTEAD}")
    table = max(tables, key=lambda one: _merit(one, score))
    counts = (int(found[1]) for line in _outside(table, lines) if (found := _PAGE_COUNT.search(line.text)))
    is_whole = all(count <= len(pages) for count in counts)
    lists = [one for one in tables if one is not table and one.is_a_list]
    if lists and table.is_a_list and table.has_words:
        table = _with_lists(table, lists, lines, options, is_whole)
    _add_years(table, outside := _outside(table, lines))
    records, parts = _records(table, outside, options, is_whole)
    amounts = [f"c{at}" for at in table.columns.amounts]
    if len(amounts) == 1:
        records = with_sides(records, amounts[0], parts, signs_of(records, amounts[0], parts))
        titles = {part.title for part in parts}
        has_sides = len(titles) > 1 and any(map(_MONEY_OUT.search, titles))
        if (lists or has_sides) and not set(ENDS) <= set(records["problem"]):
            # Each list may add up to its own total, which shows neither its sign nor that the others were read.
            records = records.with_columns(pl.col("problem").replace(_TOTALS, [_PART_TOTAL] * len(_TOTALS)))
    records = with_marks_as_signs(records, amounts)
    warnings = _passed_over(outside)
    for (page,), batch in records.partition_by("page", as_dict=True, include_key=False).items():
        yield Sheet(table.names, iter([batch]), PDF, str(page), warnings=warnings)
        warnings = []


def _merit(table: Table, score: HeaderScore | None) -> tuple[bool, bool, int, int]:
    """The one that is looked for, or else the one with most rows. Rows with dates and words count first."""
    is_wanted = score is not None and score(table.names) == PERFECT_SCORE
    dated = sum(row.has_date for row in table.rows)
    return is_wanted, table.has_words and dated > 0, dated, len(table.rows)


def _outside(table: Table, lines: Sequence[Line]) -> list[Line]:
    inside = {line for row in table.rows for line in row.lines}
    inside.update(line for section in table.sections for line in section.header_lines)
    return [line for line in lines if line not in inside]


def _with_lists(table: Table, lists: list[Table], lines: Sequence[Line], options: ReadOptions, is_whole: bool) -> Table:
    """With those that its balances call for, such as cheques under a header of their own."""
    sections = [section for one in lists for section in one.sections]
    rows = sorted([*table.rows, *(row for one in lists for row in one.rows_under(table.columns))], key=_place)
    whole = Table([*table.sections, *sections], table.columns, rows)
    records, parts = _records(whole, _outside(whole, lines), options, is_whole)
    signs = signs_of(records, f"c{table.columns.amounts[0]}", parts, {one.names for one in sections})
    needed = {(part.title, part.names) for part, sign in signs.items() if sign}
    kept = [*table.sections, *(section for section in sections if (section.title, section.names) in needed)]
    inside = {line for section in kept for line in section.lines}
    return Table(kept, table.columns, [row for row in rows if row.lines[0] in inside])


def _place(row: Row) -> tuple[int, int]:
    return row.place


def _add_years(table: Table, outside: Sequence[Line]) -> None:
    """What stands above the table dates it. Elsewhere only a label does, since small print has dates of its own."""
    places = [(row, at) for row in table.rows for at in table.columns.dates if row.cells[at]]
    above = [line.text for line in outside if (line.page, line.number) < table.rows[0].place]
    labels = [one.text for line in outside for one in line.phrases if len(one.text) < _LONGEST_LABEL]
    dates = with_years([re.sub(r"(?<=\d\.) (?=\d{4}$)", "", row.cells[at]) for row, at in places], [above, labels])
    for (row, at), date in zip(places, dates, strict=True):
        row.cells[at] = date


def _records(
    table: Table, outside: Sequence[Line], options: ReadOptions, is_whole: bool
) -> tuple[pl.DataFrame, list[Part]]:
    """Totals are told across the pages, before a date that is printed once is given to the rest of its day."""
    balances = stated_balances(table.rows, outside, table.columns, options.not_totals, is_whole)
    rows = sorted(dict.fromkeys([*table.rows, *balances]), key=_place)
    cells = [
        (at, *row.cells, "\n".join(line.text for line in row.lines), balances.get(row))
        for at, row in enumerate(rows, 1)
    ]
    given = pl.DataFrame(cells, record_schema(len(table.names)), orient="row")
    marked = with_totals_set_aside(given, Sheet(table.names, iter(()), PDF), options.not_totals)
    problems, exempt = given["problem"].fill_null(marked["problem"]), set(map(header_key, options.not_totals))
    for at in unmarked_totals(rows, problems.to_list(), table.columns):
        if header_key(rows[at].cells[table.columns.wording]) not in exempt:
            problems[at] = ClaimKind.NAMED.value
    pages, numbers = zip(*(row.place for row in rows), strict=True)
    records = marked.with_columns(
        problem=problems,
        page=pl.Series(pages),
        line=pl.Series(numbers, dtype=pl.Int32),
    )
    # A box may give both balances on one line.
    position = pl.int_range(pl.len(), dtype=pl.Int32)
    records = records.with_columns(line=((pl.col("line") - position).cum_max() + position).over("page"))
    for day in (pl.col(f"c{at}") for at in table.columns.dates[:1]):
        filled = pl.when(day != "").then(day).forward_fill().fill_null("")
        records = records.with_columns(pl.when(is_set_aside(pl.col("problem"))).then(day).otherwise(filled))
    sections = {line: section for section in table.sections for line in section.lines}
    owners = (sections.get(row.lines[0], table.sections[0]) for row in rows)
    totals = problems.is_in(_TOTALS).shift().fill_null(False).cum_sum()
    return records, [Part(one.title, one.names, count) for one, count in zip(owners, totals, strict=True)]


def _passed_over(outside: Sequence[Line]) -> list[str]:
    like_rows = [
        line for line in outside if line.is_dated and line.of_kind(Kind.WORDS) and any(p.is_money for p in line.phrases)
    ]
    like_rows = [line for line in like_rows if not re.search(SUMMARY, line.text)]
    pages = listed(dict.fromkeys(line.page for line in like_rows))
    return [
        f"{counted(len(like_rows), 'dated line')} with an amount not read, outside its table, on page {pages}."
    ] * bool(like_rows)
