"""Faithfulness against picture match: the chart, and the table beside it."""

from collections.abc import Mapping, Sequence
from typing import Any

from explorer.benchmark.rows import Row
from explorer.figures import palette
from explorer.figures.chart_layout import ChartSpec, axis, chart_spec, labels_beside, plain
from explorer.figures.tables import cell, heading, table
from explorer.measures.intervals import Estimate
from explorer.measures.metrics import METRICS, qualities
from explorer.methods.registry import METHODS

_BUILT_IN = [method.name for method in METHODS]
# The band's width, as a share of the plot's.
_BAND = 0.3


def trade_off_chart(rows: Sequence[Row], metric: str) -> ChartSpec:
    """Return the chart of error, which falls upwards, against picture match.

    A method that reads the head is hollow, since neither axis catches it.
    Rows with fewer than two concepts have no picture match, and stand in a band on the left.
    """
    text, quality = METRICS[metric], METRICS["picture_match"]
    rows = [row for row in rows if row.k < 2 or "picture_match" in row.summary.metrics]
    measured = [row.summary.metrics["picture_match"] for row in rows if row.k >= 2]
    low = min([0.0, *(each.low for each in measured)])
    width = 1.15 * max([0.05, *(each.high for each in measured)]) - low
    left, height = low - _BAND * width, 1.06 * max(r.summary.metrics[metric].high for r in rows)
    nowhere = Estimate(*[left + 0.03 * width] * 3)
    points = [
        (r.summary.metrics.get("picture_match", nowhere), r.summary.metrics[metric]) for r in rows
    ]
    titles, ys = (
        [row.title + ("†" if row.reads_head else "") for row in rows],
        [height or 1, -0.05 * height],
    )
    named = [(x.mean, y.mean, title) for (x, y), title in zip(points, titles, strict=True)]
    colours = dict(zip(titles, map(_colour, rows), strict=True))
    labels = labels_beside(named, low + width, ys, 440, colours)

    traces = []
    for row, (x, y), title in zip(rows, points, titles, strict=True):
        colour = _colour(row)
        figures = f"{text.title} {text.with_interval(y)}"
        if row.k >= 2:
            figures += f"<br>{quality.title} {quality.with_interval(x)}"
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "x": [x.mean],
                "y": [y.mean],
                "text": [plain(title)],
                "error_x": _whisker(x, colour),
                "error_y": _whisker(y, colour),
                "marker": {
                    "color": colour,
                    "size": 13,
                    "symbol": "circle-open" if row.reads_head else "circle",
                },
                "cliponaxis": False,
                "hovertemplate": f"%{{text}}<br>{figures}<extra></extra>",
            }
        )
    band = {"x0": left, "x1": low - 0.01 * width, "y0": 0, "y1": 1, "yref": "paper"}
    shade = {"fillcolor": palette.with_alpha(palette.NEUTRAL, 0.16), "line": {"width": 0}}
    label = {"x": (left + low) / 2, "y": 0.5, "yref": "paper", "showarrow": False}
    shapes = [{"type": "rect", "layer": "below"} | band | shade]
    notes = [label | {"text": "Undefined:<br>under two<br>concepts", "opacity": 0.7}]
    step = 0.02 if width < 0.12 else 0.05 if width < 0.35 else 0.1
    return chart_spec(
        traces,
        labels["height"],
        xaxis=axis(
            "Picture match (patches say more →)",
            range=[left, low + width],
            tickvals=[round(step * count, 2) for count in range(21)],
        ),
        yaxis=axis(f"{text.title} (more faithful →)", range=ys, zeroline=False),
        shapes=[*shapes, *labels["shapes"]],
        annotations=[*notes, *labels["annotations"]],
        margin=labels["margin"],
        showlegend=False,
    )


def qualities_html(rows: Sequence[Row]) -> str:
    """Return the table of qualities, with only the columns that some row has."""
    texts = {
        name: text
        for name, text in qualities().items()
        if any(name in row.summary.metrics for row in rows)
    }

    def cells(title: str, metrics: Mapping[str, Estimate]) -> list[str]:
        found = ((text, metrics.get(name)) for name, text in texts.items())
        figures = (cell(t.number(e.mean), t.interval(e)) if e else cell("–") for t, e in found)
        return [heading(title), *figures]

    titles = [heading("Method", "surf-left"), *(heading(text.title) for text in texts.values())]
    methods = [cells(row.title, row.summary.metrics) for row in rows if not row.control]
    controls = [cells(row.title, row.summary.metrics) for row in rows if row.control]
    return table([titles], methods, controls)


def _colour(row: Row) -> str:
    if row.method in _BUILT_IN:
        return palette.SERIES_COLOURS[_BUILT_IN.index(row.method)]
    return palette.NEUTRAL if row.control else palette.MODEL


def _whisker(estimate: Estimate, colour: str) -> dict[str, Any]:
    return {
        "array": [estimate.high - estimate.mean],
        "arrayminus": [estimate.mean - estimate.low],
        "color": palette.with_alpha(colour, 0.45),
        "width": 0,
    }
