"""Scores against depth, as a chart and as a table."""

from collections.abc import Sequence

from explorer.figures.charts.layout import ChartSpec, axis, chart_spec, plain
from explorer.figures.html.table import estimate_cell, heading, table
from explorer.measures.metrics import METRICS
from explorer.methods.base import Method
from explorer.methods.inner import (
    BASELINE,
    LAYER_METHODS,
    LINEAR_REFERENCE,
    RANDOM_FITTED,
    UNFITTED,
    layer_rows,
    through_model,
)
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import Reference
from explorer.views import palette
from explorer.views.benchmark.depth import LayerRow

_STYLES: dict[Method | Reference, tuple[str, str, str]] = {
    **{m: (palette.SURROGATES[n], "solid", "circle") for n, m in enumerate(LAYER_METHODS[::-1])},
    **{
        through_model(m): (palette.SURROGATES[n], "dash", "circle-open")
        for n, m in enumerate(LAYER_METHODS[::-1])
    },
    UNFITTED: (palette.SURROGATES[0], "dot", "triangle-up"),
    RANDOM_FITTED: (palette.GUIDE, "dash", "x"),
    LINEAR_REFERENCE: (palette.GUIDE, "solid", "diamond"),
    BASELINE: (palette.GUIDE, "dot", "square-open"),
}


def depth_spec(rows: Sequence[LayerRow], metric: str) -> ChartSpec:
    """Return the chart of each row's score against depth."""
    text, traces = METRICS[metric], []
    for method, (colour, dash, symbol) in _STYLES.items():
        points = [row.scores[method.name] for row in rows]
        whiskers = {
            "array": [point.high - point.mean for point in points],
            "arrayminus": [point.mean - point.low for point in points],
        }
        trace = {
            "type": "scatter",
            "mode": "lines+markers",
            "name": _title(method),
            "x": list(range(len(rows))),
            "y": [point.mean for point in points],
            "text": [text.with_interval(point) for point in points],
            "error_y": whiskers | {"color": colour, "thickness": 1.5, "width": 0},
            "line": {"color": colour, "dash": dash, "width": 3 if method in LAYER_METHODS else 1.6},
            "marker": {"symbol": symbol, "size": 7, "color": colour},
            "hovertemplate": f"{_title(method)}<br>%{{text}}<extra></extra>",
        }
        traces.append(trace)
    names = [plain(row.layer.name) for row in rows]
    ticks = {"tickvals": list(range(len(rows))), "ticktext": names, "zeroline": False}
    return chart_spec(
        traces,
        400,
        xaxis=axis(
            "Layer, from the input towards the head", range=[-0.3, len(rows) - 0.7], **ticks
        ),
        yaxis=axis(text.title, rangemode="tozero"),
        showlegend=True,
    )


def depth_table(rows: Sequence[LayerRow], metric: str) -> str:
    """Return each row's scores as an HTML table, with a column a layer."""
    titles = [heading("", "surf-left"), *(heading(row.layer.name) for row in rows)]
    body = [
        [
            heading(_title(spec.reference or spec.method)),
            *(estimate_cell(metric, row.scores[spec.name]) for row in rows),
        ]
        for spec in layer_rows()
    ]
    return table([titles], body[: len(LAYER_METHODS)], body[len(LAYER_METHODS) :])


def _title(method: Method | Reference) -> str:
    return f"{method.title}, fitted" if method == PURSUIT else method.title
