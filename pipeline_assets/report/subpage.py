"""What can be written on: figures, and sections of charts, tables and records. It only collects; HTML comes later."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from pipeline_assets.fingerprint import fingerprint
from pipeline_assets.report.charts import Chart, svg
from pipeline_assets.report.listings import columns_of, line_of, total_cells
from pipeline_assets.report.numbers import Numeric, PartlyKnown, amount, movement
from pipeline_assets.report.periods import Period
from pipeline_assets.report.records import Selection
from pipeline_assets.report.view import Drawing, Headline, Line, Listing, Place, Section, View
from pipeline_assets.storage.connection import Row

MOST_TABLE_ROWS = 3_000
_TABLE_BYTES = 1_200_000
_MARKUP_BYTES = 40
_LEAST_ROWS = 12


@dataclass(frozen=True)
class Figure:
    """One of the few that a page leads with."""

    value: Numeric | PartlyKnown | str | None
    unit: str = ""
    _: KW_ONLY
    before: Numeric | PartlyKnown | None = None
    """What it was in the period that the page compares with."""
    metric: str = ""
    opens: "Selection | Subpage | None" = None
    note: str = ""
    """What it rests on, if not the whole period."""
    places: int | None = None

    def headline(self, label: str, period: Period | None, link: str) -> Headline:
        if isinstance(value := self.value, str):
            return Headline(label, value, self.unit, "", self.note, self.metric, period, link)
        unit = self.unit if self.unit != "%" and isinstance(value, Numeric) else ""
        text = amount(value, self.unit, self.places).removesuffix(f" {unit}")
        change = movement(value, self.before, self.unit, self.places)
        return Headline(label, text, unit, change, self.note, self.metric, period, link)


@dataclass
class Shared:
    """What a page and its sheets have in common."""

    room: int = _TABLE_BYTES
    """The bytes that are left for tables."""
    selections: dict[str, Selection] = field(default_factory=dict)
    sheets: dict[str, "Subpage"] = field(default_factory=dict)

    def link(self, target: "Selection | Subpage | None") -> str:
        if target is None:
            return ""
        if isinstance(target, Selection):
            self.selections[link := target.link] = target
            return link
        link = fingerprint(target.title)
        while self.sheets.setdefault(link, target) is not target:  # Another sheet has the same title.
            link = fingerprint(link)
        return link


class Subpage:
    """A page of its own, which a figure or a row opens to. Text is always shown as text."""

    def __init__(self, title: str, shared: Shared) -> None:
        self.title, self.shared = title, shared
        self.answer = self.when = ""
        self.figures: list[Headline] = []
        self.sections: list[Section] = []

    @property
    def view(self) -> View:
        return View(self.title, self.answer, self.when, self.figures, self.sections)

    def lead(
        self,
        answer: str,
        figures: "Mapping[str, Figure | str | tuple[str, Selection | Subpage]] | None" = None,
        period: object = "",
        against: object = "",
    ) -> None:
        """The answer in a plain sentence, and a few figures of a period. `against` is what their `before` is of."""
        self.answer, self.figures = answer, []
        for label, given in (figures or {}).items():
            figure = Figure(given[0], opens=given[1]) if isinstance(given, tuple) else given
            figure = figure if isinstance(figure, Figure) else Figure(str(figure))
            days = period if isinstance(period, Period) else None
            self.figures.append(figure.headline(label, days, self.shared.link(figure.opens)))
        is_compared = against and any(figure.change for figure in self.figures)
        self.when = f"{period}, against {against}" if is_compared else str(period)

    def section(self, title: str, note: str = "", *, for_analyst: str = "", is_for_analyst: bool = False) -> None:
        """Starts a section, which takes the charts and tables that follow. The app leaves out an analyst's parts."""
        self.sections.append(Section(title, note, for_analyst=for_analyst, is_for_analyst=is_for_analyst))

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
        targets = (key for row in rows for key, value in row.items() if isinstance(value, Selection | Subpage | Place))
        opens = next(targets, None)
        columns = columns_of(rows, [heading for heading in rows[0] if heading != opens], main)
        markup = sum(_MARKUP_BYTES + len(column.heading.text) for column in columns)
        lines = []
        for row in rows[:MOST_TABLE_ROWS]:
            if isinstance(target := row.get(opens) if opens else None, Place):
                lines.append(line_of(row, columns, place=target))
            else:
                lines.append(line_of(row, columns, self.shared.link(target)))
            self.shared.room -= markup + len("".join(lines[-1].cells).encode())
            if self.shared.room < 0 and len(lines) >= _LEAST_ROWS:
                break
        total = Line(total_cells(rows, columns, totals)) if totals and len(rows) > 1 else None
        headings, left_out = [column.heading for column in columns], max(count, len(rows)) - len(lines)
        self._current.listings.append(Listing(headings, lines, total, folded_under, left_out, query))

    def list_records(self, selection: Selection) -> None:
        """Shows the records here, each with its file and line."""
        self._current.records.append(self.shared.link(selection))

    def lines(
        self,
        title: str,
        points: Sequence[tuple[str, Any, Any]],
        unit: str,
        target: float | None = None,
        x_label: str = "",
    ) -> None:
        """Each point is a series' name, x and y. One x alone makes no line, and no chart."""
        if len({x for _, x, _ in points}) > 1:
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
            self._current.drawings.append(Drawing(chart.title, svg(chart)))

    @property
    def _current(self) -> Section:
        if not self.sections:
            self.section("Overview")
        return self.sections[-1]
