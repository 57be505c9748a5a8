"""One image's outputs by the model and by each surrogate, as numbers and as charts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from explorer.arrays import Array
from explorer.cards.card import Bar
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.bars import grouped_bars_html
from explorer.figures import palette
from explorer.figures.chart_layout import ChartSpec, axis, chart_spec, guide_line, plain
from explorer.figures.wording import percent, signed
from explorer.measures.metrics import leading_metrics


@dataclass(frozen=True, kw_only=True)
class Series:
    """C logits, and their probabilities where the outputs have any."""

    name: str
    colour: str
    logits: list[float]
    probabilities: list[float]


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """One image's C outputs by the model and by each surrogate.

    `titles` name them, and `quantity` is what one is called.
    """

    titles: Sequence[str]
    quantity: str
    model: Series
    surrogates: Sequence[Series]


def series_of(explained: ExplainedImage, name: str, colour: str, logits: Array) -> Series:
    """Return (C,) logits as a named series, with their probabilities if they have any."""
    shares = explained.probabilities(logits).tolist() if explained.outputs.discrete else []
    return Series(name=name, colour=colour, logits=logits.tolist(), probabilities=shares)


def model_outputs(explained: ExplainedImage) -> Outputs:
    """Return the model's outputs for an image, with no surrogate's."""
    kind = explained.outputs
    model = series_of(explained, "Model", palette.MODEL, explained.model_logits)
    return Outputs(
        titles=explained.workspace.titles, quantity=kind.quantity, model=model, surrogates=[]
    )


def compare_outputs(by_method: Sequence[ExplainedImage]) -> Outputs:
    """Return the outputs of one image, by the model and by one or two methods."""
    suffix = " surrogate" if len(by_method) == 1 else ""
    surrogates = [
        series_of(each, each.spec.method.title + suffix, colour, each.surrogate_logits)
        for each, colour in zip(by_method, palette.SURROGATES, strict=False)
    ]
    return replace(model_outputs(by_method[0]), surrogates=surrogates)


def image_errors(explained: ExplainedImage, image: int | None) -> dict[str, float]:
    """Return an image's own SURF: from the bank, or else from stored scores, or else none."""
    workspace, spec = explained.workspace, explained.spec
    if workspace.banks.has(spec):
        return explained.errors
    if image is None or image not in workspace.images.held_out or not workspace.scores.has(spec):
        return {}
    stored = workspace.scores.by_image(spec, np.array([image]))
    return {name: float(stored[name][0]) for name in leading_metrics(explained.outputs)}


def leading_classes(
    by_method: Sequence[ExplainedImage], count: int, also: Sequence[int] = ()
) -> list[int]:
    """Return the model's first `count` choices, in its order.

    Each surrogate's own first choice, and the classes `also`, are always among them.
    """
    ranking = by_method[0].ranking
    wanted = [ranking[0], *also, *(int(r.surrogate_logits.argmax()) for r in by_method)]
    kept = list(dict.fromkeys([*wanted, *ranking]))[: max(count, len(set(wanted)))]
    return sorted(kept, key=ranking.index)


def explanation_table(
    by_method: Sequence[ExplainedImage], targets: Sequence[int]
) -> list[Sequence[object]]:
    """Return rows of one number each: every term of these classes' sums, then all outputs."""
    rows: list[Sequence[object]] = [("method", "k", "class", "quantity", "concept", "value")]
    for explained in by_method:
        classes, lead = (
            explained.workspace.images.classes,
            (explained.spec.method.name, explained.spec.k),
        )
        for target in targets:
            explanation = explained.explanation(target)
            titles = explained.labels(target).titles(explanation.concepts)
            rows.append((*lead, classes[target], "bias", "", explanation.constant))
            rows += [
                (*lead, classes[target], "contribution", title, value)
                for title, value in zip(titles, explanation.contributions.tolist(), strict=True)
            ]
        kind = explained.outputs
        logits = {"model": explained.model_logits, "surrogate": explained.surrogate_logits}
        outputs = {f"{whose}_{kind.quantity}": values for whose, values in logits.items()}
        if kind.discrete:
            outputs |= {
                f"{whose}_probability": explained.probabilities(y) for whose, y in logits.items()
            }
        rows += [
            (*lead, classes[target], quantity, "", float(values[target]))
            for target in explained.ranking
            for quantity, values in outputs.items()
        ]
    return rows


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
