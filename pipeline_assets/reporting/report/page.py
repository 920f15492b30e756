"""What a business's `report.py` writes on. It only collects; drawing and HTML come later."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pipeline_assets.declarations.context import BusinessContext
from pipeline_assets.reporting.metrics import MetricQuery, metrics_sql
from pipeline_assets.storage.connection import Row, Warehouse

MAX_TABLE_ROWS = 3_000


@dataclass(frozen=True)
class Chart:
    kind: Literal["lines", "bars", "intervals", "timeline"]
    title: str
    points: Sequence[Sequence[Any]]
    unit: str = ""
    mark: float | None = None
    mark_label: str = ""
    x_label: str = ""


@dataclass(frozen=True)
class Listing:
    rows: Sequence[Row]
    folded_under: str = ""
    left_out: int = 0


@dataclass
class Section:
    title: str
    note: str = ""
    charts: list[Chart] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)


class Page:
    """Text is always shown as text. The first chart also shows on the asset in Dagster."""

    def __init__(self, warehouse: Warehouse, context: BusinessContext) -> None:
        self.warehouse, self._pipeline = warehouse, context
        self.answer = "There is no data yet."
        self.figures: Mapping[str, str] = {}
        self.sections: list[Section] = []
        self._rows_left = 4 * MAX_TABLE_ROWS

    def metrics(self, *names: str, by: Sequence[str] = ()) -> list[Row]:
        """Metrics from `metrics.yml`, in the order of their dimensions."""
        return self.warehouse.rows(metrics_sql(self._pipeline, MetricQuery(names, by)))

    def lead(self, answer: str, figures: Mapping[str, str] | None = None) -> None:
        """The answer in a plain sentence, and a few figures by their labels."""
        self.answer, self.figures = answer, figures or {}

    def section(self, title: str, note: str = "") -> None:
        """Starts a section, which takes the charts and tables that follow."""
        self.sections.append(Section(title, note))

    def table(self, rows: Sequence[Row], folded_under: str = "") -> None:
        """The rows' keys are the headings. With `folded_under`, the table opens from a line with that text."""
        shown = rows[: min(MAX_TABLE_ROWS, self._rows_left)]
        self._rows_left -= len(shown)
        if rows:
            self._current.listings.append(Listing(shown, folded_under, len(rows) - len(shown)))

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
        if any(point[2] is not None for point in chart.points):
            self._current.charts.append(chart)

    @property
    def _current(self) -> Section:
        if not self.sections:
            self.section("Overview")
        return self.sections[-1]
