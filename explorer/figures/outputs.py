"""The surrogate's outputs beside the model's, for one image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from plotly.graph_objects import Figure

from explorer.arrays import Array
from explorer.figures import palette
from explorer.figures.layout import axis, chart, guide_line, plain
from explorer.figures.wording import output_word, percent, signed
from explorer.workspace.readings import Reading

_SURROGATE_COLOURS = (palette.SURROGATE, palette.SECOND_SURROGATE)


def leading_classes(readings: Sequence[Reading], count: int, also: Sequence[int] = ()) -> list[int]:
    """The model's first choices, with each surrogate's own first choice, in the model's order."""
    ranking = readings[0].ranking
    wanted = [ranking[0], *also, *(int(r.surrogate_logits.argmax()) for r in readings)]
    kept = list(dict.fromkeys([*wanted, *ranking]))[: max(count, len(set(wanted)))]
    return sorted(kept, key=ranking.index)


def paired_bars(
    readings: Sequence[Reading], targets: list[int], probabilities: bool, height: int = 330
) -> Figure:
    """The model's probabilities, or logits, above each surrogate's."""
    titles = [plain(readings[0].workspace.titles[target]) for target in targets]
    number = percent if probabilities else signed
    traces, extremes = [], [0.0]
    for name, colour, logits in _series(readings):
        values = (readings[0].workspace.head.probabilities(logits) if probabilities else logits)[
            targets
        ].tolist()
        extremes += values
        traces.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": name,
                "x": values,
                "y": titles,
                "text": [number(value) for value in values],
                "textposition": "outside",
                "constraintext": "none",
                "textfont": {"size": 12},
                "cliponaxis": False,
                "marker": {"color": colour, "cornerradius": 2},
                "hoverinfo": "skip",
            }
        )
    low, high = min(extremes), max(extremes)
    room = 0.22 * (high - low)
    limits = [low - room * (low < 0), high + room]
    return chart(
        traces,
        height,
        xaxis=axis(range=limits, showticklabels=False, showgrid=False),
        yaxis=axis(type="category", autorange="reversed"),
        shapes=[guide_line("solid", x0=0, x1=0, y0=0, y1=1, yref="paper")],
        bargap=0.22,
    )


def logit_scatter(readings: Sequence[Reading], marked: Sequence[int]) -> Figure:
    """Every class's surrogate logit against the model's. Faithful points lie on the diagonal."""
    (_, _, model), *surrogates = _series(readings)
    titles = [plain(title) for title in readings[0].workspace.titles]
    word = output_word(readings[0].workspace.images.task)
    is_marked = np.isin(np.arange(len(model)), marked)
    traces: list[dict[str, Any]] = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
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
            plain(reading.method.title) + " surrogate" * (len(readings) == 1),
            colour,
            reading.surrogate_logits,
        )
        for reading, colour in zip(readings, _SURROGATE_COLOURS, strict=False)
    ]
    return [("Model", palette.MODEL, readings[0].model_logits), *surrogates]
