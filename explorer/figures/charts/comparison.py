"""A comparison as charts: its scores, their differences, and their course over K."""

from collections.abc import Sequence
from typing import Any

from explorer.figures.charts.layout import ChartSpec, axis, chart_spec, guide_line, plain
from explorer.measures.intervals import Estimate
from explorer.measures.metrics import METRICS
from explorer.views import palette
from explorer.views.benchmark.comparison import Comparison, Entry
from explorer.views.benchmark.comparison_text import marked_title

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "x", "cross", "star")


def scores_chart(comparison: Comparison, metric: str) -> ChartSpec:
    """Each row's mean and 95% interval."""
    entries = [entry for entry in comparison.entries if metric in entry.row.summary.metrics]
    estimates = [entry.row.summary.metrics[metric] for entry in entries]
    return _intervals(comparison, entries, estimates, _axis_title(metric))


def differences_chart(comparison: Comparison, metric: str) -> ChartSpec:
    """Each row's paired difference and its 95% interval, beside a line at zero."""
    entries = [entry for entry in comparison.compared if metric in entry.differences]
    estimates = [Estimate(*entry.differences[metric][:3]) for entry in entries]
    title = f"{METRICS[metric].title} less that of {plain(comparison.against_title)}"
    zero = guide_line(x0=0, x1=0, y0=0, y1=1, yref="paper")
    return _intervals(comparison, entries, estimates, title, shapes=[zero])


def curves_over_k(comparison: Comparison, metric: str) -> ChartSpec:
    """A line for each method, with 95% intervals. A row that has no choice of K is a level."""
    ks, traces = comparison.ks, []
    rows = [row for row in comparison.rows if metric in row.summary.metrics]
    for place, method in enumerate(dict.fromkeys(row.method for row in rows)):
        own = sorted((row for row in rows if row.method == method), key=lambda row: row.k)
        points = [row.summary.metrics[metric] for row in own]
        colour = palette.CONCEPT_COLOURS[place % len(palette.CONCEPT_COLOURS)]
        if len(own) == 1 and (own[0].control or own[0].imported):
            trace: dict[str, Any] = {
                "name": plain(marked_title(comparison, own[0])),
                "x": [ks[0], ks[-1]],
                "y": [points[0].mean] * 2,
                "mode": "lines",
                "line": {"color": colour, "dash": "dot", "width": 2},
            }
        else:
            trace = {
                "name": plain(own[0].method_title) + own[0].marks,
                "x": [row.k for row in own],
                "y": [point.mean for point in points],
                "error_y": _whiskers(points, colour),
                "mode": "lines+markers",
                "line": {"color": colour, "width": 2},
                "marker": {"symbol": _SYMBOLS[place % len(_SYMBOLS)], "size": 7},
            }
        traces.append({"type": "scatter", **trace})
    return chart_spec(
        traces,
        340,
        xaxis=axis("Number of concepts (K)", tickvals=ks[:: -(-len(ks) // 10)]),
        yaxis=axis(_axis_title(metric)),
        showlegend=True,
    )


def _intervals(
    comparison: Comparison,
    entries: Sequence[Entry],
    estimates: Sequence[Estimate],
    title: str,
    **layout: Any,
) -> ChartSpec:
    colours = [palette.MODEL if entry.row.control else palette.SURROGATE for entry in entries]
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": [each.mean for each in estimates],
        "y": [plain(marked_title(comparison, entry.row)) for entry in entries],
        "error_x": _whiskers(estimates, palette.MODEL),
        "marker": {"color": colours, "size": 8},
        "hovertemplate": "%{y}: %{x:.3f}<extra></extra>",
    }
    names = axis(autorange="reversed", type="category")
    height = 80 + 26 * len(entries)
    return chart_spec([dots], height, xaxis=axis(title, showgrid=True), yaxis=names, **layout)


def _whiskers(estimates: Sequence[Estimate], colour: str) -> dict[str, Any]:
    return {
        "array": [each.high - each.mean for each in estimates],
        "arrayminus": [each.mean - each.low for each in estimates],
        "color": colour,
        "thickness": 1.5,
        "width": 0,
    }


def _axis_title(metric: str) -> str:
    better = "lower" if METRICS[metric].lower_is_better else "higher"
    return f"{METRICS[metric].title}, {better} is better"
