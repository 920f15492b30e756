"""What can be written on: sections of charts, tables and records. It only collects; HTML comes later."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pipeline_assets.report.charts import Chart
from pipeline_assets.report.listings import ListingColumn, columns_of, total_cells
from pipeline_assets.report.records import Selection
from pipeline_assets.storage.connection import Row

MOST_TABLE_ROWS = 3_000
_TABLE_BYTES = 1_200_000
_MARKUP_BYTES = 40
_LEAST_ROWS = 12


@dataclass(frozen=True)
class Notice:
    text: str
    advice: str = ""
    commands: Sequence[tuple[str, str]] = ()
    """Each with when to use it."""
    link: tuple[str, str] | None = None
    """Its words, and the title of the section that it leads to."""
    opens: Selection | None = None
    is_grave: bool = False


@dataclass
class Room:
    """The bytes that a page and its sheets have left for tables."""

    left: int = _TABLE_BYTES


@dataclass(frozen=True)
class Listing:
    columns: Sequence[ListingColumn]
    rows: Sequence[tuple[list[str], "Selection | Subpage | None"]]
    """Each row's cells, and what it opens to."""
    total: Sequence[str]
    folded_under: str
    left_out: int
    query: str


@dataclass
class Section:
    title: str
    note: str = ""
    charts: list[Chart] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)
    selections: list[Selection] = field(default_factory=list)


Figure = str | tuple[str, "Selection | Subpage"]


class Subpage:
    """A page of its own, which a figure or a row opens to. Text is always shown as text."""

    def __init__(self, title: str, room: Room) -> None:
        self.title, self._room = title, room
        self.answer = self.period = ""
        self.figures: Mapping[str, Figure] = {}
        self.sections: list[Section] = []

    def lead(self, answer: str, figures: Mapping[str, Figure] | None = None, period: object = "") -> None:
        """The answer in a plain sentence, and a few figures of a period, each alone or with what it opens to."""
        self.answer, self.figures, self.period = answer, figures or {}, str(period)

    def section(self, title: str, note: str = "") -> None:
        """Starts a section, which takes the charts and tables that follow."""
        self.sections.append(Section(title, note))

    def table(
        self,
        rows: Sequence[Row],
        folded_under: str = "",
        *,
        main: str = "",
        totals: Sequence[str] = (),
        query: str = "",
        count: int = 0,
    ) -> None:
        """The rows' keys are the headings. A value that is a selection or a sheet is what its row opens to.

        `query` is SQL for all the rows, which the page gives if it leaves some out. `count` is how many there are,
        where `rows` are only the first.
        """
        if not rows:
            return
        opens = next((key for row in rows for key, value in row.items() if isinstance(value, Selection | Subpage)), "")
        columns = columns_of(rows, [heading for heading in rows[0] if not opens or heading != opens], main)
        markup = sum(_MARKUP_BYTES + len(column.heading) for column in columns)
        kept = []
        for row in rows[:MOST_TABLE_ROWS]:
            cells = [column.cell(row.get(column.heading)) for column in columns]
            kept.append((cells, row.get(opens) if opens else None))
            self._room.left -= markup + len("".join(cells).encode())
            if self._room.left < 0 and len(kept) >= _LEAST_ROWS:
                break
        total = total_cells(rows, columns, totals) if totals and len(rows) > 1 else []
        left_out = max(count, len(rows)) - len(kept)
        self._current.listings.append(Listing(columns, kept, total, folded_under, left_out, query))

    def list_records(self, selection: Selection) -> None:
        """Shows the records here, each with its file and line."""
        self._current.selections.append(selection)

    def lines(
        self,
        title: str,
        points: Sequence[tuple[str, Any, Any]],
        unit: str,
        target: float | None = None,
        x_label: str = "",
    ) -> None:
        """Each point is a series' name, x and y."""
        self._add(Chart("lines", title, points, unit, target, "target", x_label))

    def bars(self, title: str, points: Sequence[tuple[str, str, Any]], unit: str, target: float | None = None) -> None:
        """Each point is a series' name, a bar's label and a value. Series are stacked."""
        self._add(Chart("bars", title, points, unit, target, "target"))

    def intervals(
        self, title: str, points: Sequence[tuple[str, float, float, float]], unit: str, no_effect: float
    ) -> None:
        """Each point is a label, an estimate, and the low and high end of its interval."""
        self._add(Chart("intervals", title, points, unit, no_effect, "no effect"))

    def timeline(self, title: str, points: Sequence[tuple[str, str, Any]]) -> None:
        """Each point is a kind of event, a row's label and a date."""
        self._add(Chart("timeline", title, points))

    def _add(self, chart: Chart) -> None:
        if chart.known:
            self._current.charts.append(chart)

    @property
    def _current(self) -> Section:
        if not self.sections:
            self.section("Overview")
        return self.sections[-1]
