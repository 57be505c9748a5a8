"""Embeddings: stored in shards for the image set, and cached one by one for any other photo."""

import hashlib
from collections.abc import Iterable
from functools import cache, partial

import numpy as np
from PIL import Image

from explorer.arrays import Array, Arrays
from explorer.concepts.explanation import Embedding
from explorer.data.images import View, model_view
from explorer.workspace.cache import cached_arrays
from explorer.workspace.model import Model
from explorer.workspace.photos import Photos
from explorer.workspace.store import Store, make_key
from explorer.workspace.tasks import Result, Task
from explorer.workspace.trunks import trunk_name


class Embeddings:
    """Pooled embeddings are kept in float32, and cells in float16."""

    def __init__(self, store: Store, photos: Photos, model: Model) -> None:
        self._store, self._photos, self._model = store, photos, model
        self._task = cache(self._new_task)

    def tasks(self, images: Iterable[int]) -> list[Task]:
        return [self._task(shard) for shard in self._photos.shards(images)]

    def pooled(self, images: Array) -> Array:
        """(N, D), embedding whichever shards are missing."""
        return self._gather(images, "pooled")

    def cells(self, images: Array) -> Array:
        """(N, G, G, D)."""
        return self._gather(images, "cells")

    def of_image(self, image: int, view: View = "plain") -> Embedding:
        """One image of the set, without waiting for the rest of its shard."""
        (shard,) = self._photos.shards([image])
        task = self._task(shard)
        if view != "plain" or not task.done:
            return self.of_photo(self._photos.open(image), view)
        row = shard.index(image)
        return Embedding(
            *(self._store.read_row(task.name, key, row) for key in ("pooled", "cells"))
        )

    def of_photo(self, photo: Image.Image, view: View = "plain") -> Embedding:
        pixels = np.asarray(model_view(photo, view))
        key = make_key(self._model.record.key, hashlib.sha256(pixels.tobytes()).hexdigest())
        arrays = cached_arrays(key, lambda: _stored(self._model.embedder().cells(pixels[None])))
        return Embedding(arrays["pooled"][0], arrays["cells"][0])

    def _new_task(self, shard: range) -> Task:
        key = make_key(self._model.record.key, self._photos.key(shard))
        seconds = len(shard) * self._model.seconds_an_image
        name = f"embeddings/{key}.safetensors"
        return Task(self._store, name, "Embedding photos", seconds, partial(self._embed, shard))

    def _embed(self, shard: range) -> Result:
        embedder, record = self._model.embedder(), self._model.record
        trunk = trunk_name(record.base, self._photos.key(shard))
        if record.recipe.trains != "all" and self._store.has(trunk):
            return _stored(embedder.cells_from_trunk(self._store.read_arrays(trunk)["maps"])), {}
        return _stored(embedder.cells(self._photos.pixels(shard))), {}

    def _gather(self, images: Array, key: str) -> Array:
        rows: dict[int, Array] = {}
        for shard in self._photos.shards(images):
            rows.update(zip(shard, self._task(shard).arrays(key)[key], strict=True))
        return np.array([rows[image] for image in images.tolist()], dtype=np.float32)


def _stored(cells: Array) -> Arrays:
    return {"pooled": cells.mean(axis=(1, 2)), "cells": cells.astype(np.float16)}
