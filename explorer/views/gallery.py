"""Filtering and sorting the held-out images."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.data.output_types import OutputType
from explorer.measures.metrics import error_titles, ranking_metric
from explorer.measures.scores import CHOICES
from explorer.workspace.predictions import Predictions


def orders_for(outputs: OutputType) -> dict[str, str]:
    """The title of each order, by its name in an address."""
    errors = error_titles(outputs)
    orders = {"classes": "One of each class in turn" if outputs.exclusive else "No order"}
    orders |= {name: f"Highest {title}" for name, title in errors.items()}
    orders["faithful"] = f"Lowest {errors[ranking_metric(outputs)]}"
    if outputs.discrete:
        orders |= {"unsure": "Least confident", "confident": "Most confident"}
    return orders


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


def select_images(predictions: Predictions, scores: Arrays | None, filters: Filters) -> Array:
    """The held-out images that pass, in order. Filters that need absent scores pass nothing."""
    held_out = predictions.images.held_out
    labels = predictions.images.labels[held_out]
    keys = {"unsure": predictions.confidence, "confident": -predictions.confidence}
    keys["classes"] = np.arange(len(labels)) - np.searchsorted(labels, labels)
    keep = predictions.wrong[held_out] if filters.mistakes else np.ones(len(held_out), dtype=bool)
    wanted = [(labels, filters.true), (predictions.answers[held_out], filters.predicted)]
    if scores:
        keys |= {name: -scores[name] for name in error_titles(predictions.images.outputs)}
        keys["faithful"] = scores[ranking_metric(predictions.images.outputs)]
        wanted.append((scores[CHOICES], filters.surrogate))
        if filters.disagreements:
            keep &= scores.get("agreement", scores.get("top1", 100)) < 100
    elif filters.needs_scores:
        return held_out[:0]
    for classes, target in wanted:
        if target is not None:
            keep &= classes == target
    order = np.argsort(keys[filters.order], kind="stable")
    return held_out[order[keep[order]]]
