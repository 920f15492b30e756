"""From the lines under a header to rows: which lines are the table's, and which go on from another."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isfinite
from statistics import median

from pipeline_assets.readers.pdf.columns import Columns
from pipeline_assets.readers.pdf.dates import DAY_DOT_MONTH
from pipeline_assets.readers.pdf.headers import Section
from pipeline_assets.readers.pdf.printed import Kind, Line, Phrase

_WIDEST_GAP = 1.7
"""Times the table's usual step from line to line."""
_CLEARLY_WIDER = 1.15
_LONGEST_HEADING = 60
_LIKE_A_DATE = re.compile(r"\d\d?[-/. ]+(?:\d\d?|[^\W\d]{3,9})[-/. ]+(?:\d\d){1,2}\W?")
_PART_OF_A_DATE = re.compile(rf"(?:19|20)\d\d|{DAY_DOT_MONTH}|\d\d?:[\d:]+(?: ?[AP]M)?")
_MARKS_AS_MEANT = {r"(?<=\d) ?OD$": "-", r"(?<=\d) ?([CD])$": r" \1R", r" ?\*$|^\D*$": ""}


@dataclass(eq=False)
class Row:
    lines: list[Line]
    cells: list[str]
    has_amount: bool = False
    has_date: bool = False
    is_astray: bool = False
    """It has words where dates or amounts belong."""

    @property
    def place(self) -> tuple[int, int]:
        return self.lines[0].page, self.lines[0].number

    def step_from(self, above: "Row") -> float:
        return self.lines[0].step_from(above.lines[-1])


def rows_of(sections: Sequence[Section], columns: Columns) -> list[Row]:
    """Those that have an amount."""
    placed = [[_row(line, section, columns) for line in section.lines] for section in sections]
    every = [row for own in placed for row in own]
    steps = (row.step_from(above) for above, row in pairwise(every) if row.has_date or row.has_amount)
    widest = _WIDEST_GAP * median([*filter(isfinite, steps)] or [1.5])
    _undate_second_lines(every, columns)
    dated = [row for row in every if row.has_date and not row.is_astray]
    waiting = sum(not row.has_amount for row in dated)
    trailing = sum(
        row.has_date for one, row in pairwise(every) if not (one.has_date or one.has_amount or one.is_astray)
    )
    ends_with_amount = 2 * waiting > len(dated) or waiting > trailing
    rows = [
        row
        for section, own in zip(sections, placed, strict=True)
        for block in _blocks(own, section.header_lines[-1], widest, bool(columns.dates))
        for row in _joined(block, ends_with_amount)
        if row.has_amount
    ]
    for row, at in ((row, at) for row in rows for at in columns.amounts if row.cells[at]):
        for written, meant in _MARKS_AS_MEANT.items():
            row.cells[at] = re.sub(written, meant, row.cells[at])
    return rows


def _undate_second_lines(rows: Sequence[Row], columns: Columns) -> None:
    """Some print each row's value date under its date. Such a line only goes on from the one above."""
    shapes = "".join(" dab"[row.has_date + 2 * row.has_amount] for row in rows)  # A date, an amount, or both.
    # A date that has an amount further down starts a row, so only those that another date follows show the layout.
    is_so = 2 * len(re.findall(r"bd *(?=b)", shapes)) >= shapes.count("b")
    for row in (rows[found.end()] for found in re.finditer(r"b(?=d)", shapes)) if is_so else ():
        row.has_date, row.cells[columns.dates[0]] = False, ""


def _row(line: Line, section: Section, columns: Columns) -> Row:
    """Words that are astray join the description, since they may be a label that starts in the margin."""

    def belongs(phrase: Phrase, at: int) -> bool:
        if at in columns.dates:
            return _is_meant_as_a_date(phrase) or phrase.text in "-–" or bool(_PART_OF_A_DATE.fullmatch(phrase.text))
        if at == 0 and columns.kinds[at] is Kind.FIGURE:
            return phrase.kind is not Kind.WORDS or any(map(str.isdecimal, phrase.text))
        return at not in columns.amounts or phrase.is_mark or _is_a_figure(phrase)

    cells = columns.cells(section.header, line)
    strays = [phrase for at, phrases in enumerate(cells) for phrase in phrases if not belongs(phrase, at)]
    cells = [[phrase for phrase in phrases if phrase not in strays] for phrases in cells]
    cells[columns.wording] = sorted([*strays, *cells[columns.wording]], key=lambda phrase: phrase.left)
    return Row(
        [line],
        [" ".join([phrase.text for phrase in phrases]) for phrases in cells],
        has_amount=any(_is_a_figure(phrase) for at in columns.amounts for phrase in cells[at]),
        has_date=any(_is_meant_as_a_date(phrase) for at in columns.dates[:1] for phrase in cells[at]),
        is_astray=bool(strays),
    )


def _is_meant_as_a_date(phrase: Phrase) -> bool:
    """One that can't be read must be a bad value, or its row would get the date above it."""
    return phrase.kind is Kind.DATE or bool(_LIKE_A_DATE.fullmatch(phrase.text))


def _is_a_figure(phrase: Phrase) -> bool:
    """At the start of a line, 12.05 was taken for a date."""
    return phrase.kind is Kind.FIGURE or (phrase.kind is Kind.DATE and bool(re.fullmatch(r"\d\d\.\d\d", phrase.text)))


def _blocks(rows: Sequence[Row], above: Line, widest: float, has_dates: bool) -> Iterator[list[Row]]:
    """Runs of lines that fit the columns, and follow the header or have a full row. Others are boxes or small print."""
    block, header_page = list[Row](), above.page
    is_the_tables, is_first = True, True
    for row in rows:
        line = row.lines[0]
        # A total is often set apart, and so is the first row.
        is_close = line.step_from(above) <= widest * (2 if row.has_amount or is_first else 1)
        fits = not row.is_astray or (row.has_amount and (row.has_date or len(line.of_kind(Kind.WORDS)) <= 2))
        if not (is_close and fits):
            yield block if is_the_tables else []
            is_heading = is_close and len(line.text) < _LONGEST_HEADING and not row.has_amount
            block, is_the_tables = [], is_the_tables and is_heading
        if fits:
            block.append(row)
            if not is_the_tables and (row.has_date if has_dates else row.has_amount and all(row.cells)):
                # A page with no header of its own may start within a day.
                block, is_the_tables = block if line.page > header_page else [row], True
        above, is_first = line, is_first and not row.has_amount
    yield block if is_the_tables else []


def _joined(block: list[Row], ends_with_amount: bool) -> Iterator[Row]:
    """A line with no date and no amount goes with the row above or below it, whichever it stands closer to."""
    own, loose = list[Row](), list[Row]()
    for row in block:
        if not (row.has_date or row.has_amount):
            loose.append(row)
            continue
        goes_below = ends_with_amount and not row.has_date
        if not own:
            is_centred = loose and row.step_from(loose[-1]) < 1
            own = [*(loose if goes_below else loose[-1:] if is_centred else []), row]
        elif not row.has_date and not any(one.has_amount for one in own):
            own += [*loose, row]
        else:
            cut = _cut([own[-1], *loose, row], goes_below)
            yield _together([*own, *loose[:cut]])
            own = [*loose[cut:], row]
        loose = []
    if own:
        yield _together([*own, *loose])


def _cut(rows: list[Row], goes_below: bool) -> int:
    """How many of the loose lines between two rows are the upper one's."""
    steps = [below.step_from(above) for above, below in pairwise(rows)]
    if max(steps) > _CLEARLY_WIDER * min(steps):
        return max(range(len(steps)), key=lambda at: (round(steps[at], 1), -at if goes_below else at))
    return 0 if goes_below else len(rows) - 2


def without_details(rows: list[Row], columns: Columns, running: int) -> list[Row]:
    """Where each dated row has its balance, an amount close under one is a part of it, or its foreign price."""
    dated = [row for row in rows if row.has_date]
    if len(dated) < 2 or not all(row.cells[running] for row in dated):
        return rows
    kept = rows[:1]
    for above, row in pairwise(rows):
        figures = sum(bool(row.cells[at]) for at in columns.amounts)
        is_detail = kept[-1].has_date and figures == 1 and not (row.has_date or row.cells[running])
        if is_detail and row.step_from(above) < _WIDEST_GAP and row is not rows[-1]:
            cells = [""] * len(row.cells)
            cells[columns.wording] = " ".join(filter(None, row.cells))
            kept[-1] = _together([kept[-1], Row(row.lines, cells)])
        else:
            kept.append(row)
    return kept


def _together(rows: list[Row]) -> Row:
    return Row(
        [line for row in rows for line in row.lines],
        [" ".join(filter(None, parts)) for parts in zip(*(row.cells for row in rows), strict=True)],
        any(row.has_amount for row in rows),
        any(row.has_date for row in rows),
    )
