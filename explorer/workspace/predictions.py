"""What the model says about every image of the set."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.data.image_set import ImageSet
from explorer.measures.intervals import balanced_accuracy
from explorer.workspace.manifest import Caveat


def predict(images: ImageSet, batches: Iterable[Array]) -> Arrays:
    """Return the arrays of `Predictions`, from batches of all images' (n, C + O) logits."""
    held_out = np.isin(np.arange(len(images.names)), images.held_out)
    parts: dict[str, list[Array]] = defaultdict(list)
    start = 0
    for every in batches:
        logits, kept = every[:, : len(images.classes)], held_out[start:][: len(every)]
        if every.shape != logits.shape:
            parts["whole_answers"].append(every.argmax(axis=1).astype(np.int32))
            parts["whole_confidence"].append(images.outputs.confidence(every[kept]))
        parts["classes"].append(logits.argmax(axis=1).astype(np.int32))
        if images.outputs.exclusive:
            ranking = np.argsort(-logits, axis=1, kind="stable")
            parts["runners_up"].append(ranking[:, 1:3].astype(np.int32))
        elif images.outputs.discrete:
            parts["present"].append(logits > 0)
        parts["held_out_logits"].append(logits[kept].astype(np.float32))
        start += len(logits)
    return {name: np.concatenate(arrays) for name, arrays in parts.items()}


@dataclass(frozen=True)
class Predictions:
    """What the model says about every image of the set.

    Stored once, so that pages need no embeddings to filter and sort.

    Attributes:
        classes: (N,) every image's highest output among those that SURF covers.
        held_out_logits: (H, C), in the order of `held_out`.
        present: (N, C) the attributes that the model finds, in that task.
        runners_up: (N, 2) the model's second and third choices, where there are classes.
        whole_answers, whole_confidence: `answers` and `confidence`, if the model has other outputs.
        caveats: The reasons to doubt `accuracy`, and any other figure on the held-out images.
    """

    images: ImageSet
    classes: Array
    held_out_logits: Array
    present: Array | None = None
    runners_up: Array | None = None
    whole_answers: Array | None = None
    whole_confidence: Array | None = None
    caveats: Sequence[Caveat] = ()

    @property
    def caveats_text(self) -> str:
        """Return the sentences that go with any figure of how often the model is right."""
        return " ".join(caveat.text for caveat in self.caveats)

    @property
    def answers(self) -> Array:
        """Return the model's (N,) predictions, as indices into all its outputs."""
        return self.classes if self.whole_answers is None else self.whole_answers

    @cached_property
    def accuracy(self) -> float | None:
        """Return the class-balanced held-out accuracy or, for attributes, its mean over them.

        Unknown values are left out, and it is None if none is known.
        """
        held_out = self.images.held_out
        if self.present is not None:
            known = ~np.isnan(self._true_values)
            columns = zip(self.present[held_out].T, self._true_values.T, known.T, strict=True)
            each = [balanced_accuracy(said[k], true[k]) for said, true, k in columns if k.any()]
            return float(np.mean(each)) if each else None
        if not self.images.has_true_classes:
            return None
        return balanced_accuracy(self.answers[held_out], self.images.labels[held_out])

    @cached_property
    def regression_error(self) -> float:
        """Return the mean absolute error on the held-out images' known values."""
        return float(np.nanmean(np.abs(self.held_out_logits - self._true_values)))

    @cached_property
    def confidence(self) -> Array:
        """Return (H,) the probability of the predicted class, or the least certain attribute."""
        if self.whole_confidence is not None:
            return self.whole_confidence
        return self.images.outputs.confidence(self.held_out_logits)

    @cached_property
    def wrong(self) -> Array:
        """Return (N,) whether the model gets the class, or any known attribute, wrong."""
        if self.present is not None:
            return (self.images.targets == ~self.present).any(axis=1)
        return (self.answers != self.images.labels) & self.images.has_true_classes

    @cached_property
    def mistakes(self) -> Array:
        """Return the held-out images that the model gets wrong, most confident first."""
        ranked = self.images.held_out[np.argsort(-self.confidence, kind="stable")]
        return ranked[self.wrong[ranked]]

    def is_covered(self, image: int) -> bool:
        """Return whether the model's prediction is one of the classes that have cards."""
        return bool(self.answers[image] == self.classes[image])

    def training_images(self, target: int) -> Array:
        """Return the training images that are predicted as this class, true members first.

        With attributes, they are those predicted to have it. In a regression, they are all.
        """
        if not self.images.outputs.discrete:
            return self._train
        if self.present is not None:
            return self._train[self.present[self._train, target]]
        images = self._train[self.classes[self._train] == target]
        return images[np.argsort(self.images.labels[images] != target, kind="stable")]

    def rival_images(self, target: int) -> Array:
        """Return the training images that have this class as their second or third choice.

        With attributes, they are those that are not predicted to have it.
        """
        if self.runners_up is not None:
            return self._train[(self.runners_up[self._train] == target).any(axis=1)]
        return np.setdiff1d(self._train, self.training_images(target))

    def held_out_examples(self, target: int) -> Array:
        """Return a class's held-out images or, if it has none, all of them by this output."""
        held_out = self.images.held_out
        own = held_out[self.images.labels[held_out] == target]
        if len(own) and self.images.outputs.exclusive:
            return own
        return held_out[np.argsort(-self.held_out_logits[:, target], kind="stable")]

    @cached_property
    def _true_values(self) -> Array:
        return self.images.targets[self.images.held_out]

    @cached_property
    def _train(self) -> Array:
        return self.images.having("train")
