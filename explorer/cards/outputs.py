"""One image's outputs, by the model and by each surrogate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from explorer.arrays import Array
from explorer.cards.explained_image import ExplainedImage
from explorer.figures import palette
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
