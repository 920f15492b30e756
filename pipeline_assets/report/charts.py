"""Charts as SVG, narrow enough to read on a phone. Their colours are classes of the stylesheet.

They are written directly: a fleet's page has hundreds, and a plotting library takes longer over one than this over all.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from itertools import pairwise
from statistics import median
from typing import Any, Literal

from pipeline_assets.report.axes import Axis, axis_for, number_axis
from pipeline_assets.report.numbers import UNKNOWN, Numeric, amount, is_number, places_for, shown

_COLOURS = 8
_WIDTH, _PLOT_HEIGHT, _LETTER = 330, 150, 6.9
_ROW = 36
"""A row has its label and value on one line, and its bar under them."""
_MOST_DOTS = 12


@dataclass(frozen=True)
class Chart:
    kind: Literal["lines", "bars", "intervals", "timeline"]
    title: str
    points: Sequence[Sequence[Any]]
    unit: str = ""
    mark: float | None = None
    mark_label: str = ""
    x_label: str = ""

    @cached_property
    def known(self) -> list[Sequence[Any]]:
        """The points that can be drawn."""
        first = 1 + (self.kind == "bars")
        return [point for point in self.points if all(map(_is_known, point[first:]))]

    @property
    def marks(self) -> list[float]:
        return [] if self.mark is None else [self.mark]


def svg(chart: Chart) -> str:
    drawing = _Drawing(chart)
    getattr(drawing, chart.kind)()
    return (
        f'<svg class="chart" viewBox="0 0 {_WIDTH} {drawing.bottom:.0f}" role="img" '
        f'aria-label="{escape(shown(chart.title))}">{"".join(drawing.shapes)}</svg>'
    )


class _Drawing:
    """Draws from the top down: the legend, the plot, and the labels of its x axis."""

    def __init__(self, chart: Chart) -> None:
        self.chart, self.shapes = chart, list[str]()
        self.left, self.right, self.top, self.bottom = 0.0, float(_WIDTH), 2.0, 0.0
        self.series = [] if chart.kind == "intervals" else list(dict.fromkeys(point[0] for point in chart.points))
        self._legend()

    def lines(self) -> None:
        chart, values = self.chart, [float(point[2]) for point in self.chart.known]
        # A share near 100% or a temperature would be a flat line on an axis from zero.
        is_level = not chart.marks and chart.unit in ("%", "°C") and min(values) > 0.5 * max(values)
        up = number_axis([*values, *chart.marks, *([] if is_level else [0])])
        across = axis_for([point[1] for point in chart.points if point[1] is not None])
        self._text(0, self.top + 10, _label(chart.unit or self.series[0]))
        self.top, self.right = self.top + 26, _WIDTH - 8
        self.left, self.bottom = 10 + _LETTER * max(len(label) for _, label in up.ticks), self.top + _PLOT_HEIGHT

        def y(value: float) -> float:
            return self.bottom - up.share(value) * _PLOT_HEIGHT

        for value, label in up.ticks:
            self._line(self.left, y(value), self.right, y(value), "grid" if value else "axis")
            self._text(self.left - 6, y(value) + 4, label, "end")
        for mark in chart.marks:
            self._line(self.left, y(mark), self.right, y(mark), "mark")
        for number, name in reversed(list(enumerate(self.series))):  # The first series lies on top.
            own = {across.number(x): v for series, x, v in chart.points if series == name and x is not None}
            for run in _unbroken(own):
                places = [(self._x(across, x), y(float(own[x]))) for x in run]
                points = " ".join(f"{px:.1f},{py:.1f}" for px, py in places)
                self.shapes.append(f'<polyline class="{_stroke(number)}" points="{points}"/>')
                for place in places if len(run) == 1 or len(own) <= _MOST_DOTS else ():
                    self._dot(*place, _colour(number), 3)
        self._x_labels(across, chart.x_label or across.label)

    def bars(self) -> None:
        stacks: dict[Any, list[tuple[int, Any]]] = {point[1]: [] for point in self.chart.points}
        for name, label, value in self.chart.known:
            stacks[label].append((self.series.index(name), value))
        sums = {label: sum(value for _, value in stack) for label, stack in stacks.items() if stack}
        places = places_for(sums.values(), f"Bar, {self.chart.unit}".removesuffix(", "))
        texts = [amount(sums[label], self.chart.unit, places) if label in sums else UNKNOWN for label in stacks]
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
                self._box(x, middle - 5, end - x, 10, _colour(number))
            self._uprights(axis, middle)

    def intervals(self) -> None:
        known, zero, unit = self.chart.known, self.chart.mark or 0, self.chart.unit
        axis = number_axis([zero, *(float(end) for point in known for end in point[1:])])
        places = places_for([point[1] for point in known], f"Estimate, {unit}")
        rows = self._rows([point[0] for point in known], [amount(point[1], unit, places) for point in known])
        self.left, self.right = 6, _WIDTH - 6
        for middle, (_, estimate, low, high) in zip(rows, known, strict=True):
            # Judged as it is shown, so that an interval from 0.0 is not drawn as clear of zero.
            colour = _colour(0) if round(low, places) > zero or round(high, places) < zero else "unclear"
            x, end = self._x(axis, float(low)), self._x(axis, float(high))
            self._uprights(axis, middle)
            self._box(x, middle - 2, end - x, 4, colour)
            self._dot(self._x(axis, float(estimate)), middle, colour, 4.5)
        self._x_labels(axis, unit)

    def timeline(self) -> None:
        known = self.chart.known
        labels, axis = list(dict.fromkeys(point[1] for point in known)), axis_for([point[2] for point in known])
        rows = dict(zip(labels, self._rows(labels, [""] * len(labels)), strict=True))
        self.left, self.right = 6, _WIDTH - 6
        for middle in rows.values():
            self._uprights(axis, middle)
        for name, label, moment in known:
            self._dot(self._x(axis, axis.number(moment)), rows[label], _colour(self.series.index(name)), 5)
        self._x_labels(axis, axis.label)

    def _legend(self) -> None:
        chart = self.chart
        names = self.series if len(self.series) > 1 or chart.kind == "timeline" else []
        entries = [(_label(name), _stroke(number)) for number, name in enumerate(names)]
        entries += [(f"{chart.mark_label}: {mark:g}{'%' * (chart.unit == '%')}", "mark") for mark in chart.marks]
        x = 0.0
        for label, kind in entries:
            width = 32 + _LETTER * len(label)
            if x and x + width > _WIDTH + 10:
                x, self.top = 0, self.top + 18
            if kind == "mark":
                self._line(x, self.top + 6, x + 16, self.top + 6, kind)
            elif chart.kind == "lines":
                self.shapes.append(
                    f'<polyline class="{kind}" points="{x:.0f},{self.top + 6} {x + 16:.0f},{self.top + 6}"/>'
                )
            else:
                self._box(x + 5, self.top + 1, 11, 11, kind)
            self._text(x + 20, self.top + 11, label)
            x += width
        self.top += 22 if entries else 0

    def _rows(self, labels: Sequence[Any], values: Sequence[str]) -> list[float]:
        """Writes each row's label on the left and its value on the right, and gives the middle of each one's bar."""
        tops = [self.top + _ROW * row for row in range(len(labels))]
        self.bottom = self.top + _ROW * len(labels)
        for top, label, value in zip(tops, labels, values, strict=True):
            self._text(0, top + 12, _label(label, int(_WIDTH / _LETTER) - len(value) - 3), kind="ink")
            self._text(_WIDTH, top + 12, value, "end", "ink")
        return [top + 23 for top in tops]

    def _uprights(self, axis: Axis, middle: float) -> None:
        """A row's ruler and marks. They stop short of its label."""
        if axis.ticks:
            self._line(self.left, middle, self.right, middle, "grid")
        for value, kind in [*((tick, "grid") for tick, _ in axis.ticks), *((m, "mark") for m in self.chart.marks)]:
            self._line(self._x(axis, value), middle - 8, self._x(axis, value), middle + 9, kind)

    def _x_labels(self, axis: Axis, name: str) -> None:
        free_from = 0.0
        for value, label in sorted(axis.ticks):
            half = _LETTER * len(label) / 2
            x = min(max(self._x(axis, value), half), _WIDTH - half)
            if x - half >= free_from:
                self._line(self._x(axis, value), self.bottom, self._x(axis, value), self.bottom + 4, "axis")
                self._text(x, self.bottom + 17, label, "middle")
                free_from = x + half + 4
        self.bottom += 22
        if name:
            self._text((self.left + self.right) / 2, self.bottom + 11, name, "middle")
            self.bottom += 16

    def _x(self, axis: Axis, number: float) -> float:
        return self.left + axis.share(number) * (self.right - self.left)

    def _text(self, x: float, y: float, text: str, anchor: str = "", kind: str = "") -> None:
        if classes := f"{anchor} {kind}".strip():
            classes = f' class="{classes}"'
        self.shapes.append(f'<text x="{x:.0f}" y="{y:.0f}"{classes}>{escape(text)}</text>')

    def _line(self, x: float, y: float, to_x: float, to_y: float, kind: str) -> None:
        self.shapes.append(f'<path class="{kind}" d="M{x:.1f} {y:.1f}L{to_x:.1f} {to_y:.1f}"/>')

    def _box(self, x: float, y: float, width: float, height: float, kind: str) -> None:
        self.shapes.append(f'<rect class="{kind}" x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}"/>')

    def _dot(self, x: float, y: float, kind: str, radius: float) -> None:
        self.shapes.append(f'<circle class="{kind}" cx="{x:.1f}" cy="{y:.1f}" r="{radius}"/>')


def _unbroken(points: dict[float, Any]) -> Iterator[list[float]]:
    """A line stops at an unknown value, and at a gap that is longer than a weekend is for days."""
    ordered = sorted(points)
    longest = 3.5 * median([b - a for a, b in pairwise(ordered)] or [0])
    runs: dict[int, list[float]] = defaultdict(list)
    breaks = 0
    for before, x in pairwise([-math.inf, *ordered]):
        is_known = _is_known(points[x])
        breaks += x - before > longest or not is_known
        if is_known:
            runs[breaks].append(x)
    yield from runs.values()


def _is_known(value: Any) -> bool:
    return math.isfinite(value) if isinstance(value, Numeric) else value is not None


def _colour(number: int) -> str:
    return f"s{number % _COLOURS}"


def _stroke(number: int) -> str:
    """Past the colours, series are told apart by dashes."""
    return _colour(number) + " dashed" * (number // _COLOURS % 2)


def _label(value: Any, longest: int = 40) -> str:
    text = str(value) if is_number(value) else shown(value)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
