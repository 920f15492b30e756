"""The tables of a PDF, and the rows of one as another would print them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline_assets.readers.limits import check_width
from pipeline_assets.readers.pdf.balances import running_column
from pipeline_assets.readers.pdf.columns import Columns
from pipeline_assets.readers.pdf.headers import Section
from pipeline_assets.readers.pdf.printed import Kind
from pipeline_assets.readers.pdf.rows import Row, rows_of, without_details
from pipeline_assets.readers.totals.labels import SUMMARY


class Table(NamedTuple):
    sections: list[Section]
    columns: Columns
    rows: list[Row]

    @property
    def names(self) -> tuple[str, ...]:
        return self.columns.names

    @property
    def has_words(self) -> bool:
        return self.columns.kinds[self.columns.wording] is Kind.WORDS

    @property
    def width(self) -> int:
        """A narrow list, as of cheques, may be printed several times across the page."""
        names = self.names
        return next(size for size in range(1, len(names) + 1) if names[:size] * (len(names) // size) == names)

    @property
    def is_a_list(self) -> bool:
        """Of payments, each with a date and one amount. Daily balances are none."""
        is_of_balances = not self.has_words and re.search(SUMMARY, " ".join([self.sections[0].title, *self.names]))
        dates, amounts = ([at for at in own if at < self.width] for own in (self.columns.dates, self.columns.amounts))
        return bool(dates) and len(amounts) == 1 and not is_of_balances

    def rows_under(self, other: Columns) -> Iterator[Row]:
        """Of a list. All but its date and its amount becomes the description."""
        date, amount, width = self.columns.dates[0], self.columns.amounts[0], self.width
        for row in self.rows:
            for own in (row.cells[start : start + width] for start in range(0, len(row.cells), width)):
                cells = [""] * len(other.names)
                cells[other.wording] = " ".join(
                    text for at, text in enumerate(own) if text and at not in (date, amount)
                )
                cells[other.dates[0]], cells[other.amounts[0]] = own[date], own[amount]
                yield from [Row(row.lines, cells, True, row.has_date and bool(own[date]))] if own[amount] else []


def tables_of(sections: Sequence[Section]) -> list[Table]:
    groups: dict[int, list[list[Section]]] = {}
    for section in sections:
        alike = groups.setdefault(len(section.header), [])
        if group := next((group for group in alike if section.goes_on_from(group[0])), None):
            group.append(section)
        else:
            alike.append([section])
    tables = []
    for group in (group for alike in groups.values() for group in alike):
        check_width(len(group[0].header))
        if rows := rows_of(group, columns := Columns(group)):
            running = running_column(rows, columns)
            tables.append(Table(group, columns, without_details(rows, columns, running) if running else rows))
    return tables
