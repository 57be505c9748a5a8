"""Where a method's error lies. Marks carry custom data, so that a click can open the images."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from explorer.arrays import Array
from explorer.benchmark.rows import Row
from explorer.figures import palette
from explorer.figures.chart_layout import ChartSpec, axis, chart_spec, plain
from explorer.measures.metrics import METRICS

CONFUSED_CLASSES = 24
# As many names as stay readable on a screen 1,024 pixels wide.
_CLASSES_A_ROW, _MAX_ROWS = 52, 4
_LARGEST_DOT, _ROW_PITCH, _CONFUSION_FOOT = 22, 25, 150


def split_chart(rows: Sequence[Row]) -> ChartSpec:
    """Chart each row's logit error on the predicted class and on all the others.

    A bar's custom data is its method.
    """
    parts = [
        ("mae_predicted", "The predicted class", palette.SURROGATE),
        ("mae_others", "All other classes", palette.NEUTRAL),
    ]
    traces = []
    for metric, name, colour in parts:
        points = [row.summary.metrics[metric] for row in rows]
        traces.append(
            {
                "type": "bar",
                "name": name,
                "x": [row.method_title for row in rows],
                "y": [point.mean for point in points],
                "error_y": {
                    "array": [point.high - point.mean for point in points],
                    "arrayminus": [point.mean - point.low for point in points],
                    "color": palette.GUIDE,
                    "width": 2,
                },
                "customdata": [[row.method] for row in rows],
                "marker": {"color": colour, "cornerradius": 2},
                "hovertemplate": f"%{{x}}, {name.lower()}: %{{y:.2f}}<extra></extra>",
            }
        )
    return chart_spec(traces, 320, xaxis=axis(), yaxis=axis("Mean logit error"), bargap=0.3)


def class_rows(labels: Array) -> int:
    """Return how many rows of `class_chart` the classes in these (N,) labels fill."""
    return min(_MAX_ROWS, math.ceil(len(np.unique(labels)) / _CLASSES_A_ROW))


def class_chart(
    errors: Array, labels: Array, titles: Sequence[str], metric: str, row: int = 0
) -> ChartSpec:
    """Chart the mean of the images' (N,) `errors` for each true class, worst first.

    Many classes are drawn a `row` at a time, on one scale. A bar's custom data is its class.
    """
    counts = np.bincount(labels)
    means = np.bincount(labels, errors) / counts.clip(min=1)
    ranked = [target for target in np.argsort(-means, kind="stable").tolist() if counts[target]]
    length = min(_CLASSES_A_ROW, math.ceil(len(ranked) / class_rows(labels)))
    order = ranked[row * length :][:length]
    text = METRICS[metric]
    bars = {
        "type": "bar",
        "x": [plain(titles[target]) for target in order],
        "y": means[order].tolist(),
        "customdata": [[target] for target in order],
        "marker": {"color": palette.SURROGATE},
        "hovertemplate": f"%{{x}}: %{{y:.{text.decimals}f}}<extra></extra>",
    }
    crowded = {"tickangle": -90, "tickfont": {"size": 12}} if len(order) > 20 else {}
    part = None
    if len(order) < len(ranked):
        first = row * length + 1
        part = f"Classes {first} to {first + len(order) - 1} of {len(ranked):,}, worst first"
    return chart_spec(
        [bars],
        340,
        xaxis=axis(part, type="category", range=[-0.5, length - 0.5], **crowded),
        yaxis=axis(text.title, range=[0, 1.05 * float(means.max())]),
    )


def confusion_chart(
    rows: Array, columns: Array, titles: Sequence[str], row_title: str, column_title: str
) -> ChartSpec:
    """Chart how many images each confused pair of classes has, from two (N,) arrays.

    Only confusions are drawn, the most frequent first, until either axis is full. A dot's custom
    data is its row and its column.
    """
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    shown: dict[tuple[int, int], int] = {}
    for pair, count in Counter(pair for pair in pairs if pair[0] != pair[1]).most_common():
        if all(len({each[side] for each in (*shown, pair)}) <= CONFUSED_CLASSES for side in (0, 1)):
            shown[pair] = count
    dots = {
        "type": "scatter",
        "mode": "markers+text",
        "x": [plain(titles[column]) for _, column in shown],
        "y": [plain(titles[row]) for row, _ in shown],
        "text": [str(count) for count in shown.values()],
        "textfont": {"color": "white", "size": 11},
        "customdata": [list(pair) for pair in shown],
        "marker": {
            "color": palette.SURROGATE,
            "size": [min(_LARGEST_DOT, 13 + 3 * count**0.5) for count in shown.values()],
            "opacity": 1,
            "line": {"width": 0},
        },
        "hovertemplate": f"{row_title}: %{{y}}<br>{column_title}: %{{x}}<br>Images: %{{text}}"
        "<extra></extra>",
    }
    classes = {"type": "category", "showgrid": True, "dtick": 1, "tickfont": {"size": 12}}
    height = len({row for row, _ in shown})
    # A fixed range and foot give every row its pitch, so no dot reaches into the next.
    return chart_spec(
        [dots],
        _CONFUSION_FOOT + _ROW_PITCH * height,
        xaxis=axis(column_title, tickangle=-90, **classes),
        yaxis=axis(row_title, range=[height - 0.5, -0.5], **classes),
        margin={"l": 0, "r": 10, "t": 0, "b": _CONFUSION_FOOT},
    )
