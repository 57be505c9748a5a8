"""Embeddings: stored in shards for the image set, and cached one by one for any other photo."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from explorer.arrays import Array, packed, unpacked, widened
from explorer.concepts.explanation import Embedding
from explorer.data.decoding.framing import View
from explorer.data.image_set import file_digest
from explorer.measures.scores import Batch
from explorer.storage.cache import cached_arrays
from explorer.storage.kinds import Kind
from explorer.storage.store import Store, make_key
from explorer.storage.tasks import Result, Task
from explorer.workspace.kinds import SHARD, Input
from explorer.workspace.model import Model
from explorer.workspace.photos import Photos
from explorer.workspace.shards import KEYS, ShardEmbedder

VIEW = Kind(name="view", path="views/{}.safetensors", needs=(Input.NETWORK, Input.PHOTOS))
_ROWS_A_BATCH = 1024


class Embeddings:
    """The model's embeddings of a workspace's images and of other photos, made on demand."""

    def __init__(self, store: Store, photos: Photos, model: Model) -> None:
        self._store, self._photos, self._model = store, photos, model
        self._shards = ShardEmbedder(store, model)
        self._task = cache(self._new_task)

    def tasks(self, images: Iterable[int]) -> list[Task]:
        """Return the task of each shard that holds one of these images."""
        return [self._task(shard) for shard in self._photos.shards(images)]

    def has(self, image: int) -> bool:
        """Return whether `of_image` can do without the model."""
        return self._task(self._photos.shard(image)).done or self.view_task(image).done

    def view_task(self, image: int, view: View = "plain") -> Task:
        """Return the task that keeps one view of one image, packed.

        With it, a first page need not load the model.
        """

        def make() -> Result:
            pooled, cells = self._embedded(self._photos.open(image), view)
            details = {"shape": cells.shape, "dtype": cells.dtype.name}
            return {"pooled": pooled, "cells": packed(cells)}, details

        known = {Input.NETWORK: self._model.embedding_key, Input.PHOTOS: self._photos.key([image])}
        seconds = self._model.seconds_an_image
        return Task(
            self._store, VIEW.file(VIEW.key(known, view)), "Embedding photos", seconds, make
        )

    def pooled(self, images: Array) -> Array:
        """Return these images' (N, D) embeddings, embedding whichever shards are missing."""
        return self._gather(images, "pooled")

    def pooled_batches(self, images: Array) -> Iterator[Array]:
        """Yield these images' (n, D) embeddings, a batch at a time."""
        for start in range(0, len(images), _ROWS_A_BATCH):
            yield self.pooled(images[start : start + _ROWS_A_BATCH])

    def batches(self, images: Array) -> Iterator[Batch]:
        """Yield batches of these images' embeddings, each with the model's true logits."""
        for pooled in self.pooled_batches(images):
            yield Batch(pooled, self._model.head.logits(pooled))

    def cells(self, images: Array) -> Array:
        """Return these images' (N, G, G, D) cells, embedding whichever shards are missing."""
        return self._gather(images, "cells")

    def of_image(self, image: int, view: View = "plain") -> Embedding:
        """Return the embedding of one image of the set, without waiting for its whole shard."""
        (shard,) = self._photos.shards([image])
        task = self._task(shard)
        if view == "plain" and task.done:
            return self._with_logits(*(task.row(key, shard.index(image)) for key in KEYS))
        if not (task := self.view_task(image, view)).done:
            return self.of_photo(self._photos.open(image), view)
        arrays, details = task.result()
        cells = unpacked(arrays["cells"], details["dtype"]).reshape(details["shape"])
        return self._with_logits(arrays["pooled"], cells)

    def of_path(self, path: Path) -> tuple[Image.Image, Embedding]:
        """Return the photo and the embedding of a file, or of the set's image of this name."""
        images = self._photos.images
        if not path.exists() and path.as_posix() in images.index:
            path = self._photos.root / path
        photo, known = self._photos.read(path), images.find_file(file_digest(path))
        return photo, self.of_photo(photo) if known is None else self.of_image(known)

    def of_photo(self, photo: Image.Image, view: View = "plain") -> Embedding:
        """Return the embedding of any photo, from the cache or else from the model."""
        return self._with_logits(*self._embedded(photo, view))

    def drop_unused(self) -> None:
        """Delete the shards of images, or of a model, that the workspace no longer has."""
        wanted = {task.name for task in self.tasks(range(len(self._photos.images.names)))}
        for name in set(self._store.names(SHARD.pattern)) - wanted:
            self._store.remove(name)

    def _embedded(self, photo: Image.Image, view: View) -> tuple[Array, Array]:
        """Its pooled (D,) embedding and its (G, G, D) cells, through the cache."""
        model, pixels = self._model, self._photos.preprocessing.framing.pixels(photo, view)
        # These pixels name the result even for a user's transform, so the cache needs no model.
        key = make_key(model.embedding_key, hashlib.sha256(pixels.tobytes()).hexdigest())
        arrays = cached_arrays(
            key, lambda: model.embed([model.pixels(photo, view) if model.is_live else pixels])
        )
        return arrays["pooled"][0], arrays["cells"][0]

    def _with_logits(self, pooled: Array, cells: Array) -> Embedding:
        return Embedding(pooled, cells, self._model.head.logits(pooled))

    def _new_task(self, shard: range) -> Task:
        images, run = self._photos.images, slice(shard.start, shard.stop)
        names, digests = images.names[run], images.digests[run]
        return self._shards.task(self._photos.root, names, digests, images.decoding)

    def _gather(self, images: Array, key: str) -> Array:
        """Filled a shard at a time, so that it takes little more memory than the result."""
        places = defaultdict(list)
        for place, image in enumerate(images.tolist()):
            places[self._photos.shard(image)].append(place)
        gathered = np.empty(0, dtype=np.float32)
        for shard, chosen in places.items():
            rows = self._task(shard).arrays(key)[key]
            if not len(gathered):
                gathered = np.empty((len(images), *rows.shape[1:]), dtype=np.float32)
            for place in chosen:
                widened(rows[images[place] - shard.start], out=gathered[place])
        return gathered
