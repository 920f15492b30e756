"""A table's rows as cells of text, with one number of decimal places to a column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pipeline_assets.errors import UsageError, suggest
from pipeline_assets.report.numbers import UNKNOWN, PartlyKnown, is_number, known_part, places_for, shown
from pipeline_assets.storage.connection import Row

_LONG_TEXT = 40
_SHORT_TABLE = 12


@dataclass(frozen=True)
class ListingColumn:
    heading: str
    places: int | None
    """None for text."""
    is_main: bool
    """On a phone it stands beside the row's name, and the other columns go below."""
    is_long: bool

    def cell(self, value: Any) -> str:
        return UNKNOWN if value is None and self.places is not None else shown(value, self.heading, self.places)

    @property
    def classes(self) -> str:
        marks = {"n": self.places is not None, "main": self.is_main, "long": self.is_long}
        return " ".join(name for name, applies in marks.items() if applies)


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
            heading,
            places_for(values[heading], heading) if heading in numeric else None,
            heading == main,
            any(isinstance(value, str) and len(value) > _LONG_TEXT for value in values[heading]),
        )
        for heading in headings
    ]


def total_cells(rows: Sequence[Row], columns: Sequence[ListingColumn], totals: Sequence[str]) -> list[str]:
    """The last line of a table. It adds up what is known, and says if that is not all."""
    cells = [f"Total of all {len(rows):,}" if len(rows) > _SHORT_TABLE else "Total"]
    for column in columns[1:]:
        values = [row.get(column.heading) for row in rows]
        known = [number for number in map(known_part, values) if is_number(number)]
        lacks_some = any(value is None or isinstance(value, PartlyKnown) for value in values)
        total = None if not known else PartlyKnown(sum(known)) if lacks_some else sum(known)
        cells.append(column.cell(total) if column.heading in totals else "")
    return cells


def _is_unknown(heading: str, values: Sequence[Any]) -> bool:
    return ", " in heading and all(value is None for value in values)
