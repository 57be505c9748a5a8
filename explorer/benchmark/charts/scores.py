"""Scores as charts: by method, as paired differences, and against the number of concepts."""

from collections.abc import Sequence
from typing import Any

from explorer.benchmark.comparison import Comparison, Entry, marked_title
from explorer.benchmark.rows import MethodCurve
from explorer.figures import palette
from explorer.figures.chart_layout import ChartSpec, axis, chart_spec, guide_line, plain
from explorer.measures.intervals import Estimate
from explorer.measures.metrics import METRICS

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "x", "cross", "star")
# As shares of the plot's height and width.
_LABEL_PITCH, _LABEL_ROOM = 0.042, 0.33


def scores_chart(comparison: Comparison, metric: str) -> ChartSpec:
    """Chart each row's mean and 95% interval in one metric."""
    entries = [entry for entry in comparison.entries if metric in entry.row.summary.metrics]
    estimates = [entry.row.summary.metrics[metric] for entry in entries]
    return _intervals(comparison, entries, estimates, _axis_title(metric))


def differences_chart(comparison: Comparison, metric: str) -> ChartSpec:
    """Chart each row's paired difference and its 95% interval, beside a line at zero."""
    entries = [entry for entry in comparison.compared if metric in entry.differences]
    estimates = [Estimate(*entry.differences[metric][:3]) for entry in entries]
    title = f"{METRICS[metric].title} less that of {plain(comparison.against_title)}"
    zero = guide_line(x0=0, x1=0, y0=0, y1=1, yref="paper")
    return _intervals(comparison, entries, estimates, title, shapes=[zero])


def curves_over_k(comparison: Comparison, metric: str) -> ChartSpec:
    """Chart a metric against K, with a line for each method and 95% intervals.

    A row that has no choice of K is a level line.
    """
    ks, traces = comparison.ks, []
    rows = [row for row in comparison.rows if metric in row.summary.metrics]
    for place, method in enumerate(dict.fromkeys(row.method for row in rows)):
        own = sorted((row for row in rows if row.method == method), key=lambda row: row.k)
        points = [row.summary.metrics[metric] for row in own]
        colour = palette.SERIES_COLOURS[place % len(palette.SERIES_COLOURS)]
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


def curves_spec(
    curves: Sequence[MethodCurve],
    metric: str,
    chosen: str,
    baseline: float | None,
    k: int | None = None,
) -> ChartSpec:
    """Chart the `chosen` method's curve over the others in grey, with a line at `k`.

    Each curve is named at its end. Without a choice, each has a colour. A coloured one has its 95%
    band, and its advised K ringed.
    """
    traces: list[dict[str, Any]] = []
    ends: list[tuple[float, int, str]] = []
    for place, scored in enumerate(sorted(curves, key=lambda each: each.method == chosen)):
        colour = (
            palette.SURROGATE
            if chosen
            else palette.SERIES_COLOURS[place % len(palette.SERIES_COLOURS)]
        )
        traces += _traces(scored, metric, colour if chosen in ("", scored.method) else "")
        last, title = max(scored.summaries), plain(scored.title)
        ends.append(
            (
                scored.of(metric)[last].mean,
                last,
                f"<b>{title}</b>" if scored.method == chosen else title,
            )
        )
    largest = max([30, *(last for _, last, _ in ends)])
    shapes, notes = [], []
    if baseline is not None:
        shapes.append(guide_line("dot", x0=0, x1=largest, y0=baseline, y1=baseline))
        ends.append((baseline, largest, "Bias only"))
    top = 1.05 * max(
        [1e-9, baseline or 0, *(p.high for each in curves for p in each.of(metric).values())]
    )
    for (end, last, title), height in zip(
        sorted(ends), _spread([y for y, _, _ in sorted(ends)], top), strict=True
    ):
        leader = {
            "x0": last,
            "x1": largest + 1,
            "y0": end,
            "y1": height,
            "opacity": 0.35,
            "layer": "below",
        }
        shapes.append(guide_line("dot", **leader))
        notes.append(
            {"x": largest + 1, "y": height, "text": title, "xanchor": "left", "font": {"size": 12}}
        )
    if k is not None:
        shapes.append(guide_line("solid", x0=k, x1=k, y0=0, y1=1, yref="paper", layer="below"))
        notes.append({"x": k, "y": 1, "yref": "paper", "yanchor": "bottom", "text": f"K = {k}"})
    return chart_spec(
        traces,
        460,
        xaxis=axis(
            "Concepts per class (K)",
            range=[0, (largest + 1) / (1 - _LABEL_ROOM)],
            tickvals=[1, *range(5, largest + 1, 5)],
            showgrid=False,
        ),
        yaxis=axis(range=[0, top], showgrid=False),
        shapes=shapes,
        annotations=[note | {"showarrow": False} for note in notes],
        margin={"l": 0, "r": 0, "t": 24, "b": 0},
        showlegend=False,
    )


def place_of_k(spec: ChartSpec, k: int) -> float:
    """Return how far along the axis of a `curves_spec` this K lies, from 0 to 1."""
    return k / spec["layout"]["xaxis"]["range"][1]


def _traces(scored: MethodCurve, metric: str, colour: str) -> list[dict[str, Any]]:
    curve = scored.of(metric)
    ks, points = list(curve), list(curve.values())
    line: dict[str, Any] = {
        "type": "scatter",
        "name": plain(scored.title),
        "x": ks,
        "y": [point.mean for point in points],
        "text": list(map(METRICS[metric].with_interval, points)),
        "mode": "lines+markers" if colour or len(ks) == 1 else "lines",
        "line": {"color": colour or palette.NEUTRAL, "width": 3.5 if colour else 1.4},
        "hovertemplate": f"{plain(scored.title)}, K = %{{x}}<br>%{{text}}<extra></extra>",
    }
    if not colour:
        return [line]
    silent: dict[str, Any] = {"type": "scatter", "hoverinfo": "skip"}
    edges = [point.high for point in points] + [point.low for point in points[::-1]]
    band = {"x": ks + ks[::-1], "y": edges, "mode": "none", "fill": "toself"}
    traces: list[dict[str, Any]] = [
        silent | band | {"fillcolor": palette.with_alpha(colour, 0.2)},
        line,
    ]
    if len(curve) > 1 and scored.advice and not scored.says_nothing:
        ring = {"symbol": "circle-open", "size": 21, "color": colour, "line": {"width": 2}}
        traces.append(
            silent
            | {
                "x": [scored.advice.k],
                "y": [curve[scored.advice.k].mean],
                "mode": "markers",
                "marker": ring,
            }
        )
    return traces


def _spread(heights: Sequence[float], top: float) -> list[float]:
    """Rising heights, moved as little as keeps their labels apart and below the top."""
    pitch, spread = _LABEL_PITCH * top, list[float]()
    for height in heights:
        spread.append(max(height, spread[-1] + pitch if spread else pitch / 2))
    return [
        min(height, top - pitch * (len(spread) - place - 0.5))
        for place, height in enumerate(spread)
    ]
