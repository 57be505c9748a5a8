"""Embeddings: stored in shards for the image set, and cached one by one for any other photo."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
from PIL import Image

from explorer.arrays import Array, Arrays
from explorer.concepts.explanation import Embedding
from explorer.data.image_set import file_digest
from explorer.data.images import View, model_view, read_image
from explorer.errors import UserError
from explorer.workspace.cache import cached_arrays
from explorer.workspace.model import Model
from explorer.workspace.photos import Photos
from explorer.workspace.store import Store, make_key
from explorer.workspace.tasks import Result, Task
from explorer.workspace.trunks import trunk_name

_ROWS_A_BATCH = 2048
_KEYS = ("pooled", "cells")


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

    def pooled_batches(self, images: Array) -> Iterator[Array]:
        for start in range(0, len(images), _ROWS_A_BATCH):
            yield self.pooled(images[start : start + _ROWS_A_BATCH])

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
        return Embedding(*(self._store.read_row(task.name, key, row) for key in _KEYS))

    def of_path(self, path: Path) -> tuple[Image.Image, Embedding]:
        """A file, or the name of an image of the set."""
        images = self._photos.images
        if not path.exists() and path.as_posix() in images.index:
            path = self._photos.root / path
        photo, digest = read_image(path), file_digest(path)
        if digest in images.digests:
            return photo, self.of_image(images.digests.index(digest))
        return photo, self.of_photo(photo)

    def of_photo(self, photo: Image.Image, view: View = "plain") -> Embedding:
        pixels = np.asarray(model_view(photo, view))
        key = make_key(self._model.embedding_key, hashlib.sha256(pixels.tobytes()).hexdigest())
        arrays = cached_arrays(key, lambda: self._model.embedder().embed(pixels[None]))
        return Embedding(arrays["pooled"][0], arrays["cells"][0])

    def drop_unused(self) -> None:
        """Delete the shards of images, or of a model, that the workspace no longer has."""
        wanted = {task.name for task in self.tasks(range(len(self._photos.images.names)))}
        for name in set(self._store.names("embeddings/*.safetensors")) - wanted:
            self._store.remove(name)

    def _new_task(self, shard: range) -> Task:
        key = make_key(self._model.embedding_key, self._photos.key(shard))
        seconds = len(shard) * self._model.seconds_an_image
        name = f"embeddings/{key}.safetensors"
        return Task(self._store, name, "Embedding photos", seconds, partial(self._embed, shard))

    def _embed(self, shard: range) -> Result:
        record, digests = self._model.record, [self._photos.images.digests[i] for i in shard]
        details = {"model": self._model.embedding_key, "digests": digests}
        trunk = trunk_name(record.base, self._photos.key(shard))
        if record.recipe and record.recipe.trains != "all" and self._store.has(trunk):
            finish = self._model.embedder().embed_from_trunk  # type: ignore[attr-defined]
            return finish(self._store.read_arrays(trunk)["maps"]), details

        rows = {image: self._earlier_row(self._photos.images.digests[image]) for image in shard}
        if new := [image for image, row in rows.items() if not row]:
            fresh = self._model.embedder().embed(self._photos.pixels(new))
            rows |= {image: {key: fresh[key][i] for key in fresh} for i, image in enumerate(new)}
        arrays = {key: np.stack([rows[image][key] for image in shard]) for key in _KEYS}
        return arrays, details

    def _earlier_row(self, digest: str) -> Arrays:
        """When a user's images change, so do the shards; but most rows are in the old ones."""
        if self._model.record.backbone and digest in self._earlier:
            name, row = self._earlier[digest]
            with suppress(UserError):
                return {key: self._store.read_row(name, key, row) for key in _KEYS}
        return {}

    @cached_property
    def _earlier(self) -> dict[str, tuple[str, int]]:
        places: dict[str, tuple[str, int]] = {}
        for name in self._store.names("embeddings/*.safetensors"):
            with suppress(UserError):
                details = self._store.read_details(name)
                if details.get("model") == self._model.embedding_key:
                    places |= {digest: (name, row) for row, digest in enumerate(details["digests"])}
        return places

    def _gather(self, images: Array, key: str) -> Array:
        rows: dict[int, Array] = {}
        for shard in self._photos.shards(images):
            rows.update(zip(shard, self._task(shard).arrays(key)[key], strict=True))
        return np.array([rows[image] for image in images.tolist()], dtype=np.float32)
