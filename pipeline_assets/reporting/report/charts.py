"""Drawing charts with Matplotlib, narrow enough to read on a phone."""

import base64
import io
import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from pipeline_assets.reporting.formatting import printable
from pipeline_assets.reporting.report.page import Chart

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555", "#b8a900"]
_STYLE: Any = {
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#999999",
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
    "text.parse_math": False,
}


def data_url(chart: Chart, image_format: str = "svg") -> str:
    """As an image, so that no label can be taken for markup."""
    labels = {str(point[0 if chart.kind == "intervals" else 1]) for point in chart.points}
    height = 2.9 if chart.kind == "lines" else 1.2 + 0.24 * len(labels)
    image = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # The browser has the missing glyphs.
        figure = Figure(figsize=(4.6, height), layout="constrained")
        axes = figure.add_subplot()
        {"lines": _lines, "bars": _bars, "intervals": _intervals, "timeline": _timeline}[chart.kind](axes, chart)
        if chart.mark is not None:
            mark = axes.axhline if chart.kind == "lines" else axes.axvline
            mark(chart.mark, color="#333333", linestyle="--", linewidth=1, label=chart.mark_label)
        if len(axes.get_legend_handles_labels()[1]) > 1:
            figure.legend(loc="outside upper left", ncols=5, handlelength=1, columnspacing=0.8)
        figure.savefig(image, format=image_format, dpi=130, metadata={"Date": None} if image_format == "svg" else None)
    kind = "svg+xml" if image_format == "svg" else image_format
    return f"data:image/{kind};base64,{base64.b64encode(image.getvalue()).decode()}"


def _series(chart: Chart) -> dict[str, dict[Any, Any]]:
    series: dict[str, dict[Any, Any]] = defaultdict(dict)
    for name, x, y in chart.points:
        series[_label(name)][x] = math.nan if y is None else float(y)
    return series


def _lines(axes: Axes, chart: Chart) -> None:
    for number, (name, points) in enumerate(_series(chart).items()):
        style = ["-", "--", ":"][number // len(_COLOURS) % 3]
        marker = "o" if len(points) <= 20 else ""
        axes.plot(
            *zip(*points.items(), strict=True),
            label=name,
            color=_colour(number),
            linestyle=style,
            marker=marker,
            markersize=3,
        )
    if isinstance(chart.points[0][1], date):
        _show_dates(axes)
        days = sorted({point[1] for point in chart.points})
        if all(day.day == 1 for day in days):
            months = days[:: math.ceil(len(days) / 6)]
            axes.set_xticks(months, [f"{month:%b\n%Y}" for month in months])
    axes.set(ylabel=chart.unit, xlabel=chart.x_label)
    axes.yaxis.set_major_formatter(FuncFormatter(_short))
    axes.grid(axis="y")
    if chart.mark is not None:
        axes.set_ylim(bottom=0)
    if chart.unit == "%" and axes.get_ylim()[1] > 100 >= max(point[2] or 0 for point in chart.points):
        axes.set_ylim(top=100 + 0.04 * (100 - axes.get_ylim()[0]))


def _bars(axes: Axes, chart: Chart) -> None:
    labels = list(dict.fromkeys(point[1] for point in chart.points))
    ends = [0.0] * len(labels)
    for number, (name, points) in enumerate(_series(chart).items()):
        values = [0 if math.isnan(value := points.get(label, 0)) else value for label in labels]
        bars = axes.barh(range(len(labels)), values, left=ends, label=name, color=_colour(number), height=0.7)
        ends = [end + value for end, value in zip(ends, values, strict=True)]
    axes.bar_label(bars, [f"{end:,.{1 if max(ends) < 100 else 0}f}" for end in ends], padding=3)
    axes.set_xlim(right=1.2 * max(*ends, chart.mark or 0) or 1)
    _label_rows(axes, labels, chart.unit)


def _intervals(axes: Axes, chart: Chart) -> None:
    for row, (_, estimate, low, high) in enumerate(chart.points):
        colour = _COLOURS[0] if low > (chart.mark or 0) or high < (chart.mark or 0) else "#999999"
        axes.plot([low, high], [row, row], color=colour, linewidth=2)
        axes.plot(estimate, row, "o", color=colour, markersize=5)
    _label_rows(axes, [point[0] for point in chart.points], chart.unit)


def _timeline(axes: Axes, chart: Chart) -> None:
    labels = list(dict.fromkeys(point[1] for point in chart.points))
    for number, kind in enumerate(sorted({point[0] for point in chart.points})):
        days, rows = zip(
            *((day, labels.index(label)) for name, label, day in chart.points if name == kind), strict=True
        )
        axes.scatter(days, rows, label=_label(kind), color=_colour(number), marker="osD^"[number % 4], zorder=2)
    _label_rows(axes, labels, "")
    _show_dates(axes)
    axes.grid(axis="y")


def _label_rows(axes: Axes, labels: Sequence[Any], unit: str) -> None:
    axes.set_yticks(range(len(labels)), list(map(_label, labels)))
    axes.set(xlabel=unit, ylim=(len(labels) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.xaxis.set_major_formatter(FuncFormatter(_short))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def _show_dates(axes: Axes) -> None:
    dates: Any = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(dates)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _label(value: Any) -> str:
    text = printable(str(value))
    return text if len(text) <= 30 else f"{text[:29]}…"


def _short(value: float, _position: object = None) -> str:
    return f"{value / 1e6:g}M" if abs(value) >= 1e6 else f"{value:,g}"
