"""A table's rows as cells of text, with one number of decimal places to a column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.report.numbers import UNKNOWN, Noted, PartlyKnown, is_number, known_part, places_for, shown
from pipeline_assets.report.view import Heading, Line, Place
from pipeline_assets.storage.connection import Row

_LONG_TEXT = 40
_SHORT_TABLE = 12


@dataclass(frozen=True)
class ListingColumn:
    heading: Heading
    places: int | None
    """None for text."""

    def cell(self, value: Any) -> str:
        value = value.value if isinstance(value, Noted) else value
        return UNKNOWN if value is None and self.places is not None else shown(value, self.heading.text, self.places)


def columns_of(rows: Sequence[Row], headings: Sequence[str], main: str) -> list[ListingColumn]:
    """Unless it is named, the main column is the first with numbers, after the one that names the row."""
    if main and main not in headings:
        raise UsageError(f"The table has no heading {main}. {suggest(main, headings)}")
    values = {heading: [known_part(row.get(heading)) for row in rows] for heading in headings}
    # A column that is wholly unknown is told from an empty one by the unit in its heading.
    numeric = [h for h in headings if any(map(is_number, values[h])) or _is_unknown(h, values[h])]
    main = main or next((heading for heading in headings[1:] if heading in numeric), "")
    return [
        ListingColumn(
            Heading(h, h in numeric, h == main, any(isinstance(v, str) and len(v) > _LONG_TEXT for v in values[h])),
            places_for(values[h], h) if h in numeric else None,
        )
        for h in headings
    ]


def line_of(row: Row, columns: Sequence[ListingColumn], link: str = "", place: Place | None = None) -> Line:
    values = [row.get(column.heading.text) for column in columns]
    notes = {at: value.note for at, value in enumerate(values) if isinstance(value, Noted) and value.note}
    return Line([column.cell(value) for column, value in zip(columns, values, strict=True)], link, notes, place)


def total_cells(rows: Sequence[Row], columns: Sequence[ListingColumn], totals: Sequence[str]) -> list[str]:
    """The last line of a table. It adds up what is known, and says if that is not all."""
    cells = [f"Total of all {len(rows):,}" if len(rows) > _SHORT_TABLE else "Total"]
    for column in columns[1:]:
        values = [row.get(column.heading.text) for row in rows]
        known = [number for number in map(known_part, values) if is_number(number)]
        lacks_some = any(known_part(value) is None or isinstance(value, PartlyKnown) for value in values)
        total = None if not known else PartlyKnown(sum(known)) if lacks_some else sum(known)
        cells.append(column.cell(total) if column.heading.text in totals else "")
    return cells


def _is_unknown(heading: str, values: Sequence[Any]) -> bool:
    return ", " in heading and all(value is None for value in values)
