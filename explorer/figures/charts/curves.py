"""SURF against the number of concepts."""

from collections.abc import Sequence
from typing import Any

from explorer.figures.charts.layout import ChartSpec, axis, chart_spec, guide_line, plain
from explorer.measures.metrics import METRICS
from explorer.methods.registry import METHODS
from explorer.views import palette
from explorer.views.benchmark.scores import MethodCurve

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "x", "cross", "star")


def curves_spec(
    curves: Sequence[MethodCurve],
    metric: str,
    chosen: str,
    baseline: float | None,
    limit: float | None = None,
    k: int | None = None,
) -> ChartSpec:
    """Every method's curve and 95% band, its advised K ringed, and lines at `limit` and `k`."""
    text = METRICS[metric]
    every = list(
        dict.fromkeys([*(method.name for method in METHODS), *(each.method for each in curves)])
    )
    traces: list[dict[str, Any]] = []
    for scored in curves:
        curve = scored.of(metric)
        ks, points, place = list(curve), list(curve.values()), every.index(scored.method)
        colour = palette.CONCEPT_COLOURS[place % len(palette.CONCEPT_COLOURS)]
        common: dict[str, Any] = {"type": "scatter", "legendgroup": scored.method}
        band = {
            "x": ks + ks[::-1],
            "y": [point.high for point in points] + [point.low for point in points[::-1]],
            "mode": "none",
            "fill": "toself",
            "fillcolor": palette.with_alpha(colour, 0.2),
        }
        line = {
            "name": plain(scored.title),
            "x": ks,
            "y": [point.mean for point in points],
            "text": [text.with_interval(point) for point in points],
            "mode": "lines+markers",
            "cliponaxis": False,
            "line": {"color": colour, "width": 3.5 if scored.method == chosen else 1.6},
            "marker": {
                "symbol": _SYMBOLS[place % len(_SYMBOLS)],
                "size": [13 if each == k else 6 for each in ks],
                "opacity": 1,
                "line": {"width": 0},
            },
            "hovertemplate": f"{plain(scored.title)}, K = %{{x}}<br>%{{text}}<extra></extra>",
        }
        traces += [common | band | {"hoverinfo": "skip", "showlegend": False}, common | line]
        if len(curve) > 1 and scored.advice:
            bend = scored.advice.k
            ring = {"symbol": "circle-open", "size": 21, "color": colour, "line": {"width": 2}}
            spot = {"x": [bend], "y": [curve[bend].mean], "mode": "markers", "marker": ring}
            traces.append(common | spot | {"hoverinfo": "skip", "showlegend": False})

    shapes: list[dict[str, Any]] = []
    notes: list[dict[str, Any]] = []
    if k is not None:
        shapes.append(guide_line("solid", x0=k, x1=k, y0=0, y1=1, yref="paper", layer="below"))
        notes.append({"x": k, "y": 1, "yref": "paper", "yanchor": "bottom", "text": f"K = {k}"})
    if limit is not None:
        traces.append(_level(f"Limit, {limit:g}", limit, "dash"))
    if baseline is not None:
        traces.append(_level("Bias only", baseline, "dot"))
    largest = max([30, *(each for scored in curves for each in scored.summaries)])
    return chart_spec(
        traces,
        340,
        xaxis=axis(
            "Concepts per class (K)", range=[0, largest + 1], tickvals=[1, *range(5, 51, 5)]
        ),
        yaxis=axis(rangemode="normal" if metric == "agreement" else "tozero"),
        shapes=shapes,
        annotations=[note | {"showarrow": False} for note in notes],
        margin={"l": 0, "r": 10, "t": 24, "b": 0},
        legend={"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"},
    )


def place_of_k(spec: ChartSpec, k: int) -> float:
    """How far along the chart's axis this K lies, from 0 to 1."""
    return k / spec["layout"]["xaxis"]["range"][1]


def _level(name: str, height: float, dash: str) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "x": [0, 60],
        "y": [height] * 2,
        "line": {"color": palette.GUIDE, "dash": dash, "width": 2},
        "hoverinfo": "skip",
    }
