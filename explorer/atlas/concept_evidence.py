"""What the images say about one concept: which hold it, where, and how the model fares."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from explorer.arrays import Array
from explorer.atlas.atlas import Atlas
from explorer.concepts.bank import Patch
from explorer.concepts.patches import peaks
from explorer.measures.rates import Rate, rate

# Weaker patches come from images that hold about these shares of the highest amount.
WEAKER_SHARES = (0.5, 0.25, 0.1)
_BAND = 0.75
_WEAKER_SHOWN = 2
# A class relies on a concept that gives it this share of what all its concepts do.
RELIED_SHARE = 0.04
COLUMNS = ("image", "split", "class", "score")


class AccuracyByPresence(NamedTuple):
    """Accuracy on held-out images where the concept is `present`, and where it is `absent`."""

    present: Rate
    absent: Rate


def reliance_shares(atlas: Atlas) -> Array:
    """Return (C, M): each concept's share of a class's positive reliance."""
    positive = atlas.reliance.clip(min=0)
    return positive / positive.sum(axis=1, keepdims=True).clip(min=1e-30)


@dataclass(frozen=True)
class Evidence:
    """What the images say about one concept of an atlas.

    It ranks the given `images`. Accuracy is always on all the held-out ones.
    """

    atlas: Atlas
    concept: int
    images: Array

    @cached_property
    def ranking(self) -> tuple[Array, Array]:
        """Return the (N,) images and their (N,) amounts, highest first."""
        amounts = self.atlas.amounts(self.images, self.concept)
        order = np.argsort(-amounts, kind="stable")
        return self.images[order], amounts[order]

    def peak(self, image: int, cells: Array) -> Patch:
        """Return the square of an image in which the concept is strongest, from its cells."""
        owner, place = self.atlas.places[self.concept].tolist()
        boxes, _ = peaks(self.atlas.bank.heatmaps(cells, owner, np.array([place]))[None])
        return Patch(image, *boxes[0, 0].tolist())

    def weaker_images(self) -> dict[float, list[int]]:
        """Return, for each of `WEAKER_SHARES` of the top amount, a few images just below it."""
        images, amounts = self.ranking
        top = amounts.max(initial=0)
        bands = {
            share: images[(amounts <= share * top) & (amounts > _BAND * share * top)][
                :_WEAKER_SHOWN
            ]
            for share in WEAKER_SHARES
        }
        return {share: band.tolist() for share, band in bands.items() if len(band)}

    @cached_property
    def present(self) -> Array:
        """Return (H,) whether each held-out image has the concept."""
        return self._held_out_amounts > self.atlas.threshold(self.concept)

    def accuracy(self, target: int | None = None) -> AccuracyByPresence | None:
        """Return the accuracy with and without the concept, on all held-out images or a class's.

        It is None where no answer is right or wrong.
        """
        workspace, images = self.atlas.workspace, self.atlas.workspace.images
        if not (images.labelled and images.outputs.discrete):
            return None
        right = ~workspace.predictions.wrong[images.held_out]
        kept = np.ones(len(right), dtype=bool)
        if target is not None:
            if not images.outputs.exclusive:
                return None
            kept = images.labels[images.held_out] == target
        return AccuracyByPresence(
            rate(right[kept & self.present]), rate(right[kept & ~self.present])
        )

    @cached_property
    def mistakes(self) -> list[tuple[int, float]]:
        """Return the held-out mistakes in which the concept favours the wrong answer.

        It must be present in them. Each comes with its contribution to the wrong outputs less that
        to the missed ones, and the largest is first.
        """
        workspace, images = self.atlas.workspace, self.atlas.workspace.images
        predictions, held_out = workspace.predictions, images.held_out
        effects = self.atlas.effects[:, self.concept]
        if predictions.present is not None:
            lean = np.nan_to_num(predictions.present[held_out] - images.targets[held_out]) @ effects
        elif images.has_true_classes:
            lean = effects[predictions.classes[held_out]] - effects[images.labels[held_out]]
            lean = lean * (predictions.answers == predictions.classes)[held_out]
        else:
            return []
        pushes = np.where(self.present, self._held_out_amounts * lean, 0)
        order = np.argsort(-pushes, kind="stable")[: (pushes > 0).sum()]
        return list(zip(held_out[order].tolist(), pushes[order].tolist(), strict=True))

    @cached_property
    def _held_out_amounts(self) -> Array:
        return self.atlas.amounts(self.atlas.workspace.images.held_out, self.concept)


def ranked_records(evidence: Evidence) -> list[dict[str, Any]]:
    """Return a record of each image and its amount of the concept, highest first.

    `class` is None where an image has no single true class.
    """
    images, (ranked, amounts) = evidence.atlas.workspace.images, evidence.ranking
    return [
        {
            "image": images.names[image],
            "split": images.split_of(image),
            "class": images.classes[images.labels[image]] if images.has_true_classes else None,
            "score": amount,
        }
        for image, amount in zip(ranked.tolist(), amounts.tolist(), strict=True)
    ]
