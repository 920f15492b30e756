"""Charts as SVG, narrow enough to read on a phone.

They are written directly: a fleet's page has hundreds, and a plotting library takes longer over one than this over all.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Any, Literal

from markupsafe import Markup, escape

from pipeline_assets.report.axes import Axis, axis_for, number_axis
from pipeline_assets.report.numbers import UNKNOWN, is_number, places_for, shown

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555", "#b8a900"]
_DASHES = ["none", "5 3", "1 3"]
_INK, _GREY, _GRID = "#1c2430", "#8a93a0", "#e3e7ec"
_WIDTH, _PLOT_HEIGHT, _ROW, _LETTER = 380, 150, 24, 6.6
_LONGEST_LABEL = 24


@dataclass(frozen=True)
class Chart:
    kind: Literal["lines", "bars", "intervals", "timeline"]
    title: str
    points: Sequence[Sequence[Any]]
    unit: str = ""
    mark: float | None = None
    mark_label: str = ""
    x_label: str = ""

    @property
    def known(self) -> list[Sequence[Any]]:
        """The points that can be drawn."""
        return [point for point in self.points if all(map(_is_known, point[1 + (self.kind == "bars") :]))]

    @property
    def marks(self) -> list[float]:
        return [] if self.mark is None else [self.mark]


def svg(chart: Chart, as_file: bool = False) -> Markup:
    """A file of its own needs a namespace, a size and a background, which a page supplies."""
    drawing = _Drawing(chart)
    getattr(drawing, chart.kind)()
    own = f' xmlns="http://www.w3.org/2000/svg" width="{_WIDTH * 1.3:.0f}" style="background:#fff"' if as_file else ""
    return Markup(
        f'<svg{own} viewBox="0 0 {_WIDTH} {drawing.bottom:.0f}" role="img" aria-label="{escape(shown(chart.title))}" '
        f'font-family="system-ui,sans-serif" font-size="12" fill="#566070">{"".join(drawing.shapes)}</svg>'
    )


class _Drawing:
    """Draws from the top down: the legend, the plot, and the labels of its x axis."""

    def __init__(self, chart: Chart) -> None:
        self.chart, self.shapes = chart, list[str]()
        self.left, self.right, self.top, self.bottom = 0.0, _WIDTH - 26.0, 6.0, 0.0
        self.series = [] if chart.kind == "intervals" else list(dict.fromkeys(point[0] for point in chart.points))
        self._legend()

    def lines(self) -> None:
        chart, known = self.chart, self.chart.known
        values = [float(point[2]) for point in known]
        # A share near 100% or a temperature would be a flat line on an axis from zero.
        is_level = not chart.marks and chart.unit in ("%", "°C") and min(values) > 0.5 * max(values)
        up = number_axis([*values, *chart.marks, *([] if is_level else [0])])
        across = axis_for([point[1] for point in chart.points if point[1] is not None])
        self.top += 6
        self.left, self.bottom = 15 + _LETTER * max(len(label) for _, label in up.ticks), self.top + _PLOT_HEIGHT

        def y(value: float) -> float:
            return self.bottom - up.share(value) * _PLOT_HEIGHT

        for value, label in up.ticks:
            self._line(self.left, y(value), self.right, y(value), _GRID if value else _GREY)
            self._text(self.left - 7, y(value) + 4, label, "end")
        for mark in chart.marks:
            self._line(self.left, y(mark), self.right, y(mark), _INK, is_dashed=True)
        for number, name in reversed(list(enumerate(self.series))):  # The first series lies on top.
            own = {across.number(x): v for series, x, v in chart.points if series == name and x is not None}
            for run in _unbroken(own):
                places = [(self._x(across, x), y(float(own[x]))) for x in run]
                self.shapes.append(
                    f'<polyline points="{" ".join(f"{px:.1f},{py:.1f}" for px, py in places)}" fill="none" '
                    f'stroke="{_colour(number)}" stroke-width="1.8" stroke-dasharray="{_dash(number)}"/>'
                )
                for place in places if len(run) == 1 or len(own) <= 12 else ():
                    self._dot(*place, _colour(number), 2.6)
        self._x_labels(across)

    def bars(self) -> None:
        stacks: dict[Any, list[tuple[int, Any]]] = {point[1]: [] for point in self.chart.points}
        for name, label, value in self.chart.known:
            stacks[label].append((self.series.index(name), value))
        sums = {label: sum(value for _, value in stack) for label, stack in stacks.items() if stack}
        places = places_for(sums.values(), f"Bar, {self.chart.unit}".removesuffix(", "))
        texts = [shown(sums[label], places=places) if label in sums else UNKNOWN for label in stacks]
        ends = [
            sum(side(float(value), 0) for _, value in stack) for stack in stacks.values() for side in (min, max)
        ] + self.chart.marks
        axis = Axis(min(ends), max(ends) or float(not min(ends)), [])
        for middle, stack in zip(self._rows(list(stacks), texts), stacks.values(), strict=True):
            reached = {True: 0.0, False: 0.0}  # Negative values stack to the left of zero.
            for number, value in sorted(stack):
                start = reached[value < 0]
                reached[value < 0] += float(value)
                x, end = sorted([self._x(axis, start), self._x(axis, reached[value < 0])])
                self._box(x, middle - 8, end - x, 16, _colour(number))
        self._upright_marks(axis)

    def intervals(self) -> None:
        known, zero = self.chart.known, self.chart.mark or 0
        axis = number_axis([zero, *(float(end) for point in known for end in point[1:])])
        places = places_for([point[1] for point in known], f"Estimate, {self.chart.unit}")
        rows = self._rows([point[0] for point in known], [shown(point[1], places=places) for point in known])
        self._upright_grid(axis)
        for middle, (_, estimate, low, high) in zip(rows, known, strict=True):
            # Judged as it is shown, so that an interval from 0.0 is not drawn as clear of zero.
            colour = _COLOURS[0] if round(low, places) > zero or round(high, places) < zero else _GREY
            x, end = self._x(axis, float(low)), self._x(axis, float(high))
            self._box(x, middle - 1.5, end - x, 3, colour)
            self._dot(self._x(axis, float(estimate)), middle, colour, 4)
        self._upright_marks(axis)
        self._x_labels(axis)

    def timeline(self) -> None:
        known = self.chart.known
        labels, axis = list(dict.fromkeys(point[1] for point in known)), axis_for([point[2] for point in known])
        rows = dict(zip(labels, self._rows(labels, []), strict=True))
        self.left += 14
        self._upright_grid(axis)
        for name, label, moment in known:
            self._dot(self._x(axis, axis.number(moment)), rows[label], _colour(self.series.index(name)), 4.5)
        self._x_labels(axis)

    def _legend(self) -> None:
        names = self.series if len(self.series) > 1 or self.chart.kind == "timeline" else []
        entries = [(_label(name), _colour(n), _dash(n) != "none") for n, name in enumerate(names)]
        entries += [(f"{self.chart.mark_label} ({mark:g})", _INK, True) for mark in self.chart.marks]
        x = 0.0
        for label, colour, is_dashed in entries:
            width = 28 + _LETTER * len(label)
            if x + width > _WIDTH:
                x, self.top = 0, self.top + 18
            if is_dashed:
                self._line(x, self.top + 5, x + 12, self.top + 5, colour, is_dashed=True)
            else:
                self._box(x, self.top, 11, 11, colour)
            self._text(x + 16, self.top + 10, label)
            x += width
        self.top += 20 if entries else 0

    def _rows(self, labels: Sequence[Any], values: Sequence[str]) -> list[float]:
        """Writes each row's label on the left and its value on the right, and gives the middle of each."""
        names = list(map(_label, labels))
        middles = [self.top + _ROW * (row + 0.5) for row in range(len(names))]
        self.left, self.bottom = 12 + _LETTER * max(map(len, names)), self.top + _ROW * len(names)
        self.right = min(self.right, _WIDTH - 12 - _LETTER * max(map(len, values), default=0))
        for middle, name in zip(middles, names, strict=True):
            self._text(0, middle + 4, name, colour=_INK)
        for middle, value in zip(middles, values, strict=False):
            self._text(_WIDTH, middle + 4, value, "end", _INK)
        return middles

    def _upright_grid(self, axis: Axis) -> None:
        for value, _ in axis.ticks:
            self._line(self._x(axis, value), self.top, self._x(axis, value), self.bottom, _GRID)

    def _upright_marks(self, axis: Axis) -> None:
        for mark in self.chart.marks:
            self._line(self._x(axis, mark), self.top, self._x(axis, mark), self.bottom, _INK, is_dashed=True)

    def _x_labels(self, axis: Axis) -> None:
        free_from = 0.0
        for value, label in sorted(axis.ticks):
            half = _LETTER * len(label) / 2
            x = min(max(self._x(axis, value), half), _WIDTH - half)
            if x - half >= free_from:
                self._text(x, self.bottom + 17, label, "middle")
                free_from = x + half + 2
        self.bottom += 22
        if self.chart.x_label:
            self._text((self.left + self.right) / 2, self.bottom + 11, self.chart.x_label, "middle")
            self.bottom += 16

    def _x(self, axis: Axis, number: float) -> float:
        return self.left + axis.share(number) * (self.right - self.left)

    def _text(self, x: float, y: float, text: str, anchor: str = "start", colour: str = "") -> None:
        fill = f' fill="{colour}"' if colour else ""
        self.shapes.append(f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{fill}>{escape(text)}</text>')

    def _line(self, x: float, y: float, to_x: float, to_y: float, colour: str, is_dashed: bool = False) -> None:
        dashes = ' stroke-dasharray="4 3"' if is_dashed else ""
        self.shapes.append(f'<path d="M{x:.1f} {y:.1f}L{to_x:.1f} {to_y:.1f}" stroke="{colour}"{dashes}/>')

    def _box(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self.shapes.append(f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{colour}"/>')

    def _dot(self, x: float, y: float, colour: str, radius: float) -> None:
        self.shapes.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{colour}"/>')


def _unbroken(points: dict[float, Any]) -> Iterator[list[float]]:
    """A line stops at an unknown value, and at a gap that is longer than a weekend is for days."""
    ordered = sorted(points)
    longest = 3.5 * median([b - a for a, b in pairwise(ordered)] or [0])
    runs: dict[int, list[float]] = defaultdict(list)
    breaks = 0
    for before, x in pairwise([-math.inf, *ordered]):
        breaks += x - before > longest or not _is_known(points[x])
        if _is_known(points[x]):
            runs[breaks].append(x)
    yield from runs.values()


def _is_known(value: Any) -> bool:
    return math.isfinite(value) if is_number(value) else value is not None


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _dash(number: int) -> str:
    return _DASHES[number // len(_COLOURS) % len(_DASHES)]


def _label(value: Any) -> str:
    text = str(value) if is_number(value) else shown(value)
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"
