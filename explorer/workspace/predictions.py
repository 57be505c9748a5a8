"""What the model says about every image of the set."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from explorer.arrays import Array
from explorer.data.image_set import ImageSet
from explorer.measures.accuracy import balanced_accuracy
from explorer.models.head import softmax


@dataclass(frozen=True)
class Predictions:
    """`classes` (N,) for every image, and `held_out_logits` (H, C) in the order of `held_out`."""

    images: ImageSet
    classes: Array
    held_out_logits: Array

    @cached_property
    def accuracy(self) -> float:
        """Class-balanced, on all the held-out images."""
        held_out = self.images.held_out
        return balanced_accuracy(self.classes[held_out], self.images.labels[held_out])

    @cached_property
    def confidence(self) -> Array:
        """(H,) the probability of each held-out image's predicted class."""
        return softmax(self.held_out_logits).max(axis=1)

    @cached_property
    def mistakes(self) -> Array:
        """The held-out images that the model gets wrong, most confident first."""
        ranked = self.images.held_out[np.argsort(-self.confidence, kind="stable")]
        return ranked[self.classes[ranked] != self.images.labels[ranked]]

    def training_images(self, target: int) -> Array:
        """Those predicted as this class, the ones that truly belong to it first."""
        images = self._train[self.classes[self._train] == target]
        return images[np.argsort(self.images.labels[images] != target, kind="stable")]

    @cached_property
    def _train(self) -> Array:
        return self.images.having("train")
