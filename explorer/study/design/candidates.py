"""Which classes a study may show, and which it offers beside the right answer."""

from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array
from explorer.cards.concept import withheld_classes
from explorer.data.labels.class_titles import find_class
from explorer.errors import UserError
from explorer.study.config import Config
from explorer.workspace.predictions import Predictions


class Confusion(NamedTuple):
    """A kind of mistake: the model calls images of the class `truth` by the class `rival`."""

    truth: int
    rival: int


def excluded_classes(classes: Sequence[str], config: Config) -> set[int]:
    """Return the classes that the study neither shows nor offers."""
    try:
        named = {find_class(classes, name) for name in config.exclude_classes}
    except UserError as error:
        raise UserError(f"In `exclude_classes`: {error}") from error
    return named if config.show_faces else named | withheld_classes(classes)


class Lookalikes:
    """A ranking of classes by how readily the model takes them for one another."""

    def __init__(self, predictions: Predictions, excluded: Set[int], count: int) -> None:
        self._likeness, self._count = _likeness(predictions), count
        self._allowed = [c for c in range(len(self._likeness)) if c not in excluded]

    def nearest(self, truth: int) -> list[int]:
        """List the other allowed classes, the most like this one first."""
        others = (c for c in self._allowed if c != truth)
        return sorted(others, key=lambda c: -self._likeness[truth, c])

    def candidates(self, confusion: Confusion) -> list[int]:
        """List the confusion's two classes, then fillers that do not hint at the answer."""
        return list(dict.fromkeys([*confusion, *self.nearest(confusion.truth)]))[: self._count]

    def plausibility(self, confusion: Confusion) -> float:
        """Return the likeness of the least plausible filler, or 0 if there are no fillers."""
        fillers = self.candidates(confusion)[2:]
        return min((float(self._likeness[confusion.truth, c]) for c in fillers), default=0)


def _likeness(predictions: Predictions) -> Array:
    """(C, C): m_ab + m_ba, where m_ab is class b's mean centred logit on held-out images of a.

    One image's third and fourth choices are mostly noise, which these means average out.
    """
    images, logits = predictions.images, predictions.held_out_logits
    labels, count = images.labels[images.held_out], len(images.classes)
    means = np.zeros((count, count))
    np.add.at(means, labels, logits - logits.mean(axis=1, keepdims=True))
    means /= np.bincount(labels, minlength=count).clip(min=1)[:, None]
    np.fill_diagonal(means, 0)
    # A class that scores high on everything resembles nothing in particular.
    means -= means.mean(axis=0)
    return means + means.T
