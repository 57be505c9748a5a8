"""The surrogate's outputs beside the model's, for one image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from plotly.graph_objects import Figure

from explorer.arrays import Array
from explorer.figures import palette
from explorer.figures.bars_html import grouped_bars_html
from explorer.figures.card import Bar
from explorer.figures.layout import axis, chart, guide_line, plain
from explorer.figures.wording import percent, signed
from explorer.workspace.explained_image import Reading

_SURROGATE_COLOURS = (palette.SURROGATE, palette.SECOND_SURROGATE)


def leading_classes(readings: Sequence[Reading], count: int, also: Sequence[int] = ()) -> list[int]:
    """The model's first choices, with each surrogate's own first choice, in the model's order."""
    ranking = readings[0].ranking
    wanted = [ranking[0], *also, *(int(r.surrogate_logits.argmax()) for r in readings)]
    kept = list(dict.fromkeys([*wanted, *ranking]))[: max(count, len(set(wanted)))]
    return sorted(kept, key=ranking.index)


def paired_bars(readings: Sequence[Reading], targets: list[int], probabilities: bool) -> str:
    """The model's probabilities, or logits, above each surrogate's. As HTML."""
    workspace = readings[0].workspace
    link, number = (
        (workspace.images.outputs.probabilities, percent) if probabilities else (np.array, signed)
    )
    series = [(name, colour, link(logits)) for name, colour, logits in _series(readings)]
    groups = [
        (
            workspace.titles[c],
            [Bar(name, float(values[c]), colour) for name, colour, values in series],
        )
        for c in targets
    ]
    return grouped_bars_html(groups, number)


def logit_scatter(readings: Sequence[Reading], marked: Sequence[int]) -> Figure:
    """Every class's surrogate logit against the model's. Faithful points lie on the diagonal."""
    (_, _, model), *surrogates = _series(readings)
    titles = [plain(title) for title in readings[0].workspace.titles]
    word = readings[0].workspace.images.outputs.quantity
    is_marked = np.isin(np.arange(len(model)), marked)
    traces: list[dict[str, Any]] = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": plain(name),
            "x": model,
            "y": logits,
            "text": titles,
            "marker": {"color": colour, "size": np.where(is_marked, 12, 7), "line": {"width": 0}},
            "hovertemplate": "%{text}<br>Model %{x:.2f}<br>Surrogate %{y:.2f}<extra></extra>",
        }
        for name, colour, logits in surrogates
    ]
    low, high = float(model.min()), float(model.max())
    notes = [
        {"x": model[c], "y": surrogates[0][2][c], "text": titles[c], "showarrow": False}
        | {"xanchor": "right", "yshift": shift, "font": {"size": 12}}
        for c, shift in zip(marked, (14, -14), strict=False)
    ]
    return chart(
        traces,
        330,
        xaxis=axis(f"Model's {word}", zeroline=False),
        yaxis=axis(f"Surrogate's {word}", zeroline=False),
        shapes=[guide_line(x0=low, y0=low, x1=high, y1=high)],
        annotations=notes,
        showlegend=True,
    )


def _series(readings: Sequence[Reading]) -> list[tuple[str, str, Array]]:
    surrogates = [
        (
            reading.method.title + " surrogate" * (len(readings) == 1),
            colour,
            reading.surrogate_logits,
        )
        for reading, colour in zip(readings, _SURROGATE_COLOURS, strict=False)
    ]
    return [("Model", palette.MODEL, readings[0].model_logits), *surrogates]
