"""What banks, scores and explanations need of a layer, and how the last layer gives it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Protocol

import numpy as np
from PIL import Image

from explorer.arrays import Array
from explorer.concepts.bank import Bank
from explorer.concepts.explanation import Embedding, Explanation, explain_sum
from explorer.measures.scores import Batch, PairedOutputs, bank_answers
from explorer.methods.base import Group, Method, Source
from explorer.methods.spec import BankSpec
from explorer.models.layers import Layer
from explorer.storage.tasks import Task
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.photos import SHARD_SIZE

_MOST_VALIDATION_IMAGES = 2000
_IMAGES_A_BATCH = 1024
_REMEMBERED_SHARDS = 512


@dataclass(frozen=True, kw_only=True)
class GivenImage:
    """An image to explain, with the head's (D,) `pooled` input.

    The photo and the last layer's cells are large, so they are read on use.
    """

    name: str | None
    pooled: Array
    photo: Callable[[], Image.Image]
    embedding: Callable[[], Embedding]


class Features(Protocol):
    """One layer of a workspace's model. `Banks.features` gives the one of any name.

    Attributes:
        key: The layer's part in the keys of its results.
        caveat: What has to be said beside any result at this layer, if anything.
    """

    key: str | None
    caveat: str

    @property
    def layer(self) -> Layer:
        """Return the layer's own name and width."""

    @property
    def baseline(self) -> Array:
        """Return the model's (C,) outputs when this layer is all zeros."""

    @property
    def measured(self) -> Array:
        """Return the (N,) images that a stored score covers, in ascending order."""

    def obstacle(self, method: Method) -> str | None:
        """Return why this method can't be fitted at this layer, if it can't."""

    def fitting_images(self, target: int) -> Array:
        """Return the (n,) training images that every method is offered for a class."""

    def cells(self, target: int, images: Array) -> Array:
        """Return the (n, ..., D) cells of some of a class's fitting images."""

    def pooled(self, target: int, images: Array) -> Array:
        """Return the (n, D) embeddings of some of a class's fitting images."""

    def coded_rows(self, images: Array) -> Array:
        """Return the (n, D) vectors that concepts are scored on, of a few images of the set."""

    def fitting_tasks(self, method: Method, groups: Sequence[Group]) -> list[Task]:
        """Return the work that stands before `source`."""

    def source(self, method: Method, groups: Sequence[Group]) -> Source:
        """Return the layer and its readout, as far as these groups need it."""

    def scoring_tasks(self, spec: BankSpec) -> list[Task]:
        """Return the work that stands between the fitted bank and `answers`."""

    def answers(self, spec: BankSpec) -> Iterable[PairedOutputs]:
        """Return a row's outputs beside the model's, on the `measured` images."""

    def scores(self, bank: Bank, images: Sequence[GivenImage]) -> Array:
        """Return the (N, B, K) concept scores of any images."""

    def explanation(
        self, bank: Bank, image: GivenImage, signs: Mapping[int, int], scores: Array | None = None
    ) -> Explanation:
        """Explain a signed sum of one image's logits, from its (K,) `scores` if they are known."""


class LastLayer:
    """The `Features` of the head's own input, which are the workspace's stored embeddings."""

    key: str | None = None
    caveat = ""

    def __init__(self, embedded: EmbeddedSet, bank_of: Callable[[BankSpec], Bank]) -> None:
        self._embedded, self._embeddings, self._bank_of = embedded, embedded.embeddings, bank_of
        self._shard_presence = lru_cache(_REMEMBERED_SHARDS)(self._measure_presence)

    @property
    def layer(self) -> Layer:
        """Return the layer that the head reads."""
        return self._embedded.model.last_layer

    @property
    def baseline(self) -> Array:
        """Return the head's (C,) bias."""
        return self._embedded.model.head.bias

    @cached_property
    def measured(self) -> Array:
        """Return the held-out images, and those from which K is advised."""
        return np.union1d(self._embedded.images.held_out, self._embedded.images.advising)

    def obstacle(self, method: Method) -> str | None:
        """Return why this method can't be fitted on such a model, if it can't."""
        outputs = self._embedded.images.outputs
        if method.needs_nonnegative_features and not self.layer.nonnegative:
            return f"{method.title} needs non-negative features, and this model's are signed."
        if method.needs_classes and not outputs.exclusive:
            return f"{method.title} sets one class against the others, so it needs classes."
        if method.needs_discrete_outputs and not outputs.discrete:
            return f"{method.title} is defined by accuracy, so it needs classes or attributes."
        if method.pieces == "segments" and not self._embedded.model.maskable:
            return f"{method.title} masks every layer, which works here only on plain ResNets."
        return None

    def fitting_images(self, target: int) -> Array:
        """Return as many of the images predicted as this class as the settings allow."""
        limit = self._embedded.manifest.settings.fit_images
        return self._embedded.predictions.training_images(target)[:limit]

    def cells(self, target: int, images: Array) -> Array:
        """Return the (n, G, G, D) stored cells."""
        return self._embeddings.cells(images)

    def pooled(self, target: int, images: Array) -> Array:
        """Return the head's (n, D) inputs."""
        return self._embeddings.pooled(images)

    def coded_rows(self, images: Array) -> Array:
        """Return the head's (n, D) inputs, one an image."""
        return self._embeddings.pooled(images)

    def fitting_tasks(self, method: Method, groups: Sequence[Group]) -> list[Task]:
        """Return the embedding, or the segmenting, of the images that this method reads."""
        tasks = self._embeddings.tasks(self._validation if method.validates else [])
        for group in groups:
            if method.pieces == "segments":
                tasks += self._embedded.segments.tasks_of(group.target)
            else:
                tasks += self._embeddings.tasks(group.images)
            if method.uses_rivals:
                tasks += self._embeddings.tasks(group.rivals())
        return tasks

    def source(self, method: Method, groups: Sequence[Group]) -> Source:
        """Return the layer, with the head as its readout."""
        validation = partial(self._embeddings.pooled, self._validation)
        return Source(
            layer=self.layer,
            readout=self._embedded.model.head,
            validation=validation if len(self._validation) else None,
        )

    def scoring_tasks(self, spec: BankSpec) -> list[Task]:
        """Return the embedding of the measured images."""
        return self._embeddings.tasks(self.measured)

    def answers(self, spec: BankSpec) -> Iterable[PairedOutputs]:
        """Return the surrogate's outputs beside the model's, a few images at a time."""
        head, outputs = self._embedded.model.head, self._embedded.images.outputs
        runs = np.split(self.measured, range(_IMAGES_A_BATCH, len(self.measured), _IMAGES_A_BATCH))
        batches = (
            Batch(pooled, head.logits(pooled), self.presence(spec, run))
            for run, pooled in zip(runs, map(self._embeddings.pooled, runs), strict=True)
        )
        return bank_answers(self._bank_of(spec), head, batches, outputs)

    def presence(self, spec: BankSpec, images: Array) -> Array | None:
        """Return the (N, K) `Bank.presence` of images of the set. It is the same at every K."""
        if (usual := self._bank_of(spec).example_likeness) is None:
            return None
        shards = map(self._embedded.photos.shard, images.tolist())
        rows = [
            self._shard_presence(spec.stored, shard)[image - shard.start]
            for image, shard in zip(images, shards, strict=True)
        ]
        return np.reshape(rows, (len(images), len(usual)))

    def scores(self, bank: Bank, images: Sequence[GivenImage]) -> Array:
        """Return the (N, B, K) scores of the pooled embeddings, reading cells only if needed."""
        pooled = np.stack([image.pooled for image in images])
        if bank.example_likeness is None:
            return bank.scores(pooled)
        runs = (images[at : at + SHARD_SIZE] for at in range(0, len(images), SHARD_SIZE))
        cells = (np.stack([image.embedding().cells for image in run]) for run in runs)
        return bank.scores(pooled, np.concatenate([*map(bank.presence, cells)]))

    def explanation(
        self, bank: Bank, image: GivenImage, signs: Mapping[int, int], scores: Array | None = None
    ) -> Explanation:
        """Explain a signed sum of one image's logits from its embedding."""
        return explain_sum(bank, self._embedded.model.head, image.embedding(), signs, scores)

    def _measure_presence(self, spec: BankSpec, shard: range) -> Array:
        presence = self._bank_of(spec).presence(self._embeddings.cells(np.array(shard)))
        assert presence is not None
        return presence

    @property
    def _validation(self) -> Array:
        images = self._embedded.images.having("validation")
        return images[:: max(1, math.ceil(len(images) / _MOST_VALIDATION_IMAGES))]
