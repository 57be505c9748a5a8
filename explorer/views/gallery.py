"""Filtering and sorting the held-out images."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Array
from explorer.data.output_types import OutputType
from explorer.measures.scores import ImageScores
from explorer.workspace.predictions import Predictions

ORDERS = {
    "classes": "One of each class in turn",
    "emd": "Highest SURF-EMD",
    "mae": "Highest SURF-MAE",
    "faithful": "Lowest SURF-EMD",
    "unsure": "Least confident",
    "confident": "Most confident",
}


def orders_for(outputs: OutputType) -> dict[str, str]:
    if outputs.exclusive:
        return ORDERS
    plain = {"classes": "No order", "mae": ORDERS["mae"], "faithful": "Lowest SURF-MAE"}
    if outputs.discrete:
        return plain | {name: ORDERS[name] for name in ("unsure", "confident")}
    return plain


@dataclass(frozen=True)
class Filters:
    """A class of None allows any."""

    true: int | None = None
    predicted: int | None = None
    surrogate: int | None = None
    mistakes: bool = False
    disagreements: bool = False
    order: str = "classes"

    @property
    def needs_scores(self) -> bool:
        by_error = self.order not in ("classes", "unsure", "confident")
        return by_error or self.disagreements or self.surrogate is not None


def select_images(predictions: Predictions, scores: ImageScores | None, filters: Filters) -> Array:
    """The held-out images that pass, in order. Filters that need absent scores pass nothing."""
    held_out = predictions.images.held_out
    labels, predicted = predictions.images.labels[held_out], predictions.classes[held_out]
    keys = {"unsure": predictions.confidence, "confident": -predictions.confidence}
    keys["classes"] = np.arange(len(labels)) - np.searchsorted(labels, labels)
    keep = predictions.wrong[held_out] if filters.mistakes else np.ones(len(held_out), dtype=bool)
    wanted = [(labels, filters.true), (predictions.answers[held_out], filters.predicted)]
    if scores:
        error = scores.mae if scores.emd is None else scores.emd
        keys |= {"emd": -error, "mae": -scores.mae, "faithful": error}
        wanted.append((scores.surrogate_predictions, filters.surrogate))
        if filters.disagreements and scores.agreement is not None:
            keep &= scores.agreement < 100
        elif filters.disagreements:
            keep &= scores.surrogate_predictions != predicted
    elif filters.needs_scores:
        return held_out[:0]
    for classes, target in wanted:
        if target is not None:
            keep &= classes == target
    order = np.argsort(keys[filters.order], kind="stable")
    return held_out[order[keep[order]]]
