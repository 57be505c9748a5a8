"""Running the real model on altered photos, and comparing its answers with the plain ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from explorer.arrays import Array, Arrays
from explorer.data.alterations import Alteration, Original
from explorer.data.image_set import ImageSet
from explorer.measures.rates import Rate, rate
from explorer.processors import in_threads
from explorer.storage.kinds import Kind
from explorer.storage.progress import Track, silently
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.kinds import Input
from explorer.workspace.photos import SHARD_SIZE

# It needs neither head nor bank, so an edited model and a new bank need no new forward pass.
ALTERED = Kind(
    name="altered", path="altered/{}.safetensors", needs=(Input.NETWORK, Input.PHOTOS), revision=1
)
# A regression's answer has changed once it moves by this share of its spread over the photos.
CHANGED_SPREAD = 0.5


class Altered(NamedTuple):
    """The (N,) `images` that had something to alter, and their (N, D) `pooled` embeddings."""

    images: Array
    pooled: Array


@dataclass(frozen=True)
class Outcome:
    """The model's answers on N `tested` images, `before` and `after` an alteration.

    Answers are (N,) classes, (N, C) attributes that were found, or (N, C) regression outputs.
    """

    images: ImageSet
    tested: Array
    before: Array
    after: Array

    @cached_property
    def changes(self) -> Array:
        """Return (N, 1) whether each class changed, or (N, C) whether each output did."""
        if self.images.outputs.exclusive:
            return (self.before != self.after)[:, None]
        if self.images.outputs.discrete or not len(self.tested):
            return self.before != self.after
        return np.abs(self.after - self.before) > CHANGED_SPREAD * self.before.std(axis=0) + 1e-4

    @property
    def is_changed(self) -> Array:
        """Return (N,) whether each image's answer changed in any way."""
        return np.asarray(self.changes.any(axis=1))

    @property
    def changed(self) -> Rate:
        """Count the images whose answer changed in any way."""
        return rate(self.is_changed)

    def right(self, answers: Array) -> Array | None:
        """Return (N,) whether these answers are wholly right. None if that cannot be told."""
        if not (self.images.labelled and self.images.outputs.discrete):
            return None
        truth = self.images.targets[self.tested]
        return answers == truth if self.images.outputs.exclusive else (truth != ~answers).all(1)

    def accuracy(self, answers: Array) -> Rate | None:
        """Count the answers that are `right`."""
        return None if (right := self.right(answers)) is None else rate(right)

    def errors(self, answers: Array) -> Array | None:
        """Return a regression's (N, C) absolute errors, with NaN where the truth is unknown."""
        if not self.images.labelled or self.images.outputs.discrete:
            return None
        return np.abs(answers - self.images.targets[self.tested])


class AlteredPhotos:
    """A workspace's photos under any alteration, and what its model makes of them."""

    def __init__(self, embedded: EmbeddedSet) -> None:
        self._embedded, self._photos, self._model = embedded, embedded.photos, embedded.model

    @property
    def has_masks(self) -> bool:
        """Return whether any of the images that tests are run on has a mask."""
        images = self._embedded.images
        return bool(images.masks) and any(images.masks[image] for image in images.scored)

    def original(self, image: int, with_mask: bool = False) -> Original:
        """Return one of the set's photos, ready to be altered."""
        photos = self._photos
        mask = photos.mask(image) if with_mask else None
        return Original(photos.open(image), photos.preprocessing.framing, mask, image)

    def photo(self, alteration: Alteration, image: int) -> Image.Image | None:
        """Return the whole altered photo in RGB, or None if it has nothing to alter."""
        photo = alteration.apply(self.original(image, alteration.needs_mask))
        return photo if photo is None or photo.mode == "RGB" else self._photos.convert(photo)

    def plan(self, alteration: Alteration, images: Array) -> list[Task]:
        """Return the work that stands before `embedded`, in short steps."""
        return remaining(self.tasks(alteration, images)) if alteration.is_stored else []

    def embedded(self, alteration: Alteration, images: Array, track: Track = silently) -> Altered:
        """Return the embeddings of these (N,) images once altered, running the model if need be."""
        parts = [part for part, _ in self.batches(alteration, images, track)]
        if not parts:
            return Altered(images[:0], np.empty((0, self._model.last_layer.width), np.float32))
        return Altered(*map(np.concatenate, zip(*parts, strict=True)))

    def batches(
        self, alteration: Alteration, images: Array, track: Track = silently
    ) -> Iterator[tuple[Altered, Array]]:
        """Yield what is `embedded` a few images at a time, each with its (n, G, G, D) cells."""
        batches = _batches(images)
        if alteration.is_stored:
            parts = (task.arrays() for task in self.tasks(alteration, images))
        else:
            steps = track(batches, f"Testing {alteration.name}")
            parts = (self._run(alteration, batch) for batch in steps)
        for part, batch in zip(parts, batches, strict=True):
            if part["kept"].any():
                yield Altered(batch[part["kept"]], part["pooled"]), part["cells"]

    def answers(self, pooled: Array) -> Array:
        """Return the answers to (N, D) embeddings, as an `Outcome` holds them."""
        outputs = self._embedded.images.outputs
        if outputs.exclusive:
            return self._model.all_logits(pooled).argmax(axis=1)
        logits = self._model.head.logits(pooled)
        return logits > 0 if outputs.discrete else logits

    def outcome(self, altered: Altered) -> Outcome:
        """Return the model's answers on the altered images, beside those on the plain ones."""
        plain = self._embedded.embeddings.pooled(altered.images).reshape(altered.pooled.shape)
        answers = map(self.answers, (plain, altered.pooled))
        return Outcome(self._embedded.images, altered.images, *answers)

    def tasks(self, alteration: Alteration, images: Array) -> list[Task]:
        """Return a task for every few of these images, which stores their altered embeddings."""
        model, everyone = self._model, self._embedded.images

        def make(batch: Array) -> Result:
            return self._run(alteration, batch), {}

        def name(batch: Array) -> str:
            known = {Input.NETWORK: model.embedding_key, Input.PHOTOS: self._photos.key(batch)}
            masks = [everyone.mask_digests[n] for n in batch] if alteration.needs_mask else []
            value = everyone.mask_value if masks else ""
            return ALTERED.file(ALTERED.key(known, alteration.name, masks, value))

        return [
            Task(
                self._embedded.store,
                name(batch),
                f"Testing {alteration.name}",
                len(batch) * model.seconds_an_image,
                partial(make, batch),
                size=len(batch) * model.bytes_an_image,
            )
            for batch in _batches(images)
        ]

    def _run(self, alteration: Alteration, images: Array) -> Arrays:
        def view_of(image: int) -> Array | None:
            photo = self.photo(alteration, image)
            return self._model.pixels(photo) if photo else None

        # A user's own test or transform may not be safe in threads.
        is_ours = alteration.is_stored and not self._model.is_live
        views = list((in_threads if is_ours else map)(view_of, images.tolist()))
        shown = [view for view in views if view is not None]
        embedded = self._model.embed(shown) if shown else {}
        return embedded | {"kept": np.array([view is not None for view in views], bool)}


def _batches(images: Array) -> list[Array]:
    return np.split(images, range(SHARD_SIZE, len(images), SHARD_SIZE))
