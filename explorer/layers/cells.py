"""The model's inner layers, and their cells, which are stored only once they are asked for."""

import hashlib
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from PIL import Image

from explorer.arrays import Array, Arrays, compact, widened
from explorer.data.decoding.framing import View
from explorer.errors import UserError
from explorer.models.layers import InnerLayer, InnerLayers
from explorer.storage.cache import cached_arrays
from explorer.storage.store import Store, make_key
from explorer.storage.tasks import Result, Task
from explorer.workspace import kinds
from explorer.workspace.model import Model
from explorer.workspace.photos import SHARD_SIZE, Photos
from explorer.workspace.predictions import Predictions

if TYPE_CHECKING:
    from explorer.models.running.halves import Halves

# Raise this whenever the layers that are found, or their cells, would change.
REVISION = 1
# A regression on the training images gets at least this many, where there are few classes.
_FEWEST_TRAINING_IMAGES = 600
_SURVEY_PASSES = 30

Run: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class LayerBatch:
    """Some images' `cells` (N, P, D) at one layer, and the model's true `logits` (N, C)."""

    cells: Array
    logits: Array


class LayerCells:
    """The cells of inner layers for a workspace's images, stored as they are needed.

    A file holds one layer's cells for a short run of images, in float16 where that holds them.

    The runs are each class's first training images, and the evaluation images.
    """

    def __init__(
        self, store: Store, photos: Photos, model: Model, predictions: Callable[[], Predictions]
    ) -> None:
        self._store, self._photos, self._model, self._predictions = (
            store,
            photos,
            model,
            predictions,
        )
        self._class_images = cache(self._choose_images)

    @cached_property
    def listed(self) -> InnerLayers:
        """Return the model's layers, running it once to find them unless that has been done."""
        return InnerLayers.from_json(self.list_task().details())

    def list_task(self) -> Task:
        """Return the task that finds the layers, and the head's input with each at zero."""

        def make() -> Result:
            from explorer.models.running.halves import survey

            embedder, count = self._model.embedder(), len(self._photos.images.names)
            layers, at_zero = survey(embedder, self._photos.pixels([0, count - 1]))
            return {"at_zero": at_zero}, layers.to_json()

        name = kinds.LAYER_LIST.file(make_key(self._model.embedding_key, REVISION))
        seconds = _SURVEY_PASSES * self._model.seconds_an_image
        return Task(self._store, name, "Finding the model's layers", seconds, make)

    def at_zero(self, layer: InnerLayer) -> Array:
        """Return the head's (D,) input when this layer is all zeros."""
        embedding = self.list_task().arrays()["at_zero"][self.listed.usable.index(layer)]
        if not np.isfinite(embedding).all():
            raise UserError(
                f"The model's output is not finite when {layer.name!r} is all zeros, so there is "
                "no baseline to add concepts to; choose another layer."
            )
        return embedding

    def baseline(self, layer: InnerLayer) -> Array:
        """Return y(0), the model's (C,) outputs when this layer is all zeros."""
        return self._model.head.logits(self.at_zero(layer))

    def halves(self) -> "Halves":
        """Return what runs the model up to a layer, or on from it. This loads torch."""
        from explorer.models.running.halves import Halves

        return Halves(self._model.embedder())

    def upper_seconds(self, layer: InnerLayer) -> float:
        """Estimate how long it takes to run one image on from this layer."""
        return self._model.seconds_an_image * max(0.02, 1 - layer.depth)

    def class_run(self, target: int) -> Run:
        """Return the images that a class's concepts are fitted on. There may be none."""
        return self._class_images(target)[:SHARD_SIZE]

    @cached_property
    def training_runs(self) -> list[Run]:
        """Return every class's run, and further ones where classes are few. They may overlap."""
        classes = range(len(self._photos.images.classes))
        runs = (run for target in classes for run in _runs(self._class_images(target)))
        return list(dict.fromkeys(runs))

    @cached_property
    def evaluation_runs(self) -> list[Run]:
        """Return the scored images, cut into runs."""
        return _runs(self._photos.images.scored.tolist())

    def tasks(self, runs: Sequence[Run], layers: Sequence[InnerLayer]) -> list[Task]:
        """Return a task a run and layer. The first of a run to start makes all in one pass."""
        return [self._task(run, layer, layers) for run in runs if run for layer in layers]

    def batch(self, run: Run, layer: InnerLayer) -> LayerBatch:
        """Return a run's cells at this layer, embedding them if they are not stored."""
        arrays = self._task(run, layer, [layer]).arrays("cells", "embeddings")
        logits = self._model.head.logits(arrays["embeddings"])
        return LayerBatch(widened(arrays["cells"]), logits)

    def pooled(self, run: Run, layer: InnerLayer) -> tuple[Array, Array]:
        """Return the (N, D) means of the cells, and the model's (N, C) logits."""
        arrays = self._task(run, layer, [layer]).arrays("pooled", "embeddings")
        return arrays["pooled"], self._model.head.logits(arrays["embeddings"])

    def of_photo(self, photo: Image.Image, layer: InnerLayer, view: View = "plain") -> Array:
        """Return the (P, D) cells of any photo, in float32."""
        pixels = self._model.pixels(photo, view)
        digest = hashlib.sha256(pixels.tobytes()).hexdigest()

        def embed() -> Arrays:
            return {"cells": self.halves().cells(pixels[None], [layer])[1][0][0]}

        key = make_key(self._model.embedding_key, digest, layer.name, REVISION)
        return cached_arrays(key, embed)["cells"]

    def _choose_images(self, target: int) -> Run:
        images = self._photos.images
        offered = self._predictions().training_images(target)
        if not images.outputs.exclusive:
            # These lie in order of name, and outputs that share them can share their cells.
            offered = np.random.default_rng(0).permutation(offered)
        limit = max(SHARD_SIZE, math.ceil(_FEWEST_TRAINING_IMAGES / len(images.classes)))
        return tuple(offered[:limit].tolist())

    def _file(self, run: Run, layer: InnerLayer) -> str:
        parts = (self._model.embedding_key, self._photos.key(run), layer.name, REVISION)
        return kinds.LAYER_CELLS.file(make_key(*parts))

    def _task(self, run: Run, layer: InnerLayer, together: Sequence[InnerLayer]) -> Task:
        return Task(
            self._store,
            self._file(run, layer),
            "Embedding earlier layers",
            len(run) * self._model.seconds_an_image / len(together),
            partial(self._embed, run, layer, together),
            size=len(run) * layer.width * (2 * layer.cell_count + 8),
        )

    def _embed(self, run: Run, layer: InnerLayer, together: Sequence[InnerLayer]) -> Result:
        store = self._store
        others = [o for o in together if o != layer and not store.has(self._file(run, o))]
        pixels = self._photos.pixels(run)
        embeddings, cells = self.halves().cells(pixels, [layer, *others])
        own, *rest = (
            {"embeddings": embeddings, "pooled": each.mean(axis=1), "cells": compact(each)}
            for each in cells
        )
        for other, arrays in zip(others, rest, strict=True):
            self._keep(self._file(run, other), arrays)
        return own, {}

    def _keep(self, name: str, arrays: Arrays) -> None:
        """Without waiting for a process that is making this file, which may be waiting for us."""
        store = self._store
        with suppress(TimeoutError), store.lock(name).acquire(timeout=0):
            store.ensure(name, lambda: (arrays, {}))


def _runs(images: Sequence[int]) -> list[Run]:
    return [tuple(images[at : at + SHARD_SIZE]) for at in range(0, len(images), SHARD_SIZE)]
