"""The surrogate's outputs beside the model's, for one image."""

from collections.abc import Sequence
from typing import Any

from explorer.cards.card import Bar
from explorer.cards.html.bars import grouped_bars_html
from explorer.cards.outputs import Outputs, Series
from explorer.figures.chart_layout import ChartSpec, axis, chart_spec, guide_line, plain
from explorer.figures.wording import percent, signed


def paired_bars(outputs: Outputs, targets: list[int], probabilities: bool) -> str:
    """Return HTML bars of the model's probabilities, or logits, above each surrogate's."""

    def bar(series: Series, target: int) -> Bar:
        values = series.probabilities if probabilities else series.logits
        return Bar(series.name, values[target], series.colour)

    every = (outputs.model, *outputs.surrogates)
    groups = [(outputs.titles[c], [bar(series, c) for series in every]) for c in targets]
    return grouped_bars_html(groups, percent if probabilities else signed)


def logit_scatter_spec(outputs: Outputs, marked: Sequence[int]) -> ChartSpec:
    """Chart every class's surrogate logit against the model's, naming the `marked` ones.

    Faithful points lie on the diagonal.
    """
    model, word = outputs.model.logits, outputs.quantity
    titles = [plain(title) for title in outputs.titles]
    traces: list[dict[str, Any]] = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": plain(each.name),
            "x": model,
            "y": each.logits,
            "text": titles,
            "marker": {
                "color": each.colour,
                "size": [12 if c in marked else 7 for c in range(len(model))],
                "line": {"width": 0},
            },
            "hovertemplate": "%{text}<br>Model %{x:.2f}<br>Surrogate %{y:.2f}<extra></extra>",
        }
        for each in outputs.surrogates
    ]
    low, high = min(model), max(model)
    # Labels stand in a corner, each on a line to its dot, so that none can pass for another's.
    heights = outputs.surrogates[0].logits
    top, span = max(high, *heights), max(high, *heights) - min(low, *heights)
    ordered = sorted(marked, key=lambda c: -heights[c])
    places = {c: top - 0.09 * span * row for row, c in enumerate(ordered)}
    corner = low + 0.35 * (high - low)
    notes = [
        {"x": corner, "y": y, "text": titles[c], "showarrow": False, "xanchor": "right"}
        for c, y in places.items()
    ]
    leaders = [
        guide_line("solid", x0=corner, y0=y, x1=model[c], y1=heights[c], layer="below")
        for c, y in places.items()
    ]

    return chart_spec(
        traces,
        330,
        xaxis=axis(f"Model's {word}", zeroline=False),
        yaxis=axis(f"Surrogate's {word}", zeroline=False),
        shapes=[guide_line(x0=low, y0=low, x1=high, y1=high), *leaders],
        annotations=notes,
        showlegend=True,
    )
