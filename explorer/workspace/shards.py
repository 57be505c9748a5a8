"""Embedding a short run of photos into one file."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.data.decoding.photo_files import Decoding, decode_image
from explorer.data.image_set import read_unchanged
from explorer.errors import UserError
from explorer.storage.store import Store, make_key
from explorer.storage.tasks import Result, Task
from explorer.workspace import kinds
from explorer.workspace.kinds import SHARD, Input
from explorer.workspace.model import Model

SCRATCH = kinds.TRAINING.folder
KEYS = ("pooled", "cells")
# A large photo takes hundreds of megabytes while it is decoded.
_DECODERS = 2


class ShardEmbedder:
    """The maker of the tasks that embed one shard of photos each.

    Pooled embeddings are kept in float32, and cells in float16 where that holds them.
    """

    def __init__(self, store: Store, model: Model) -> None:
        self._store, self._model = store, model

    def task(
        self,
        root: Path,
        names: Sequence[str],
        digests: Sequence[str],
        decoding: Decoding,
    ) -> Task:
        """Return the task that embeds these photos."""
        model = self._model
        key = SHARD.key({Input.NETWORK: model.embedding_key, Input.PHOTOS: make_key(digests)})
        return Task(
            self._store,
            SHARD.file(key),
            "Embedding photos",
            len(names) * model.seconds_an_image,
            partial(self._embed, root, names, digests, decoding),
            size=len(names) * model.bytes_an_image,
            address=SHARD.address(model.record, root.absolute(), names, digests, decoding),
        )

    def _embed(
        self,
        root: Path,
        names: Sequence[str],
        digests: Sequence[str],
        decoding: Decoding,
    ) -> Result:
        record = self._model.record
        details = {"model": self._model.embedding_key, "digests": digests}
        if record.recipe and not record.backbone and (layer := record.recipe.resnet_cut):
            kept = lower_half_name(record.base, layer, make_key(digests))
            if self._store.has(kept):
                from explorer.models.running.hooks import Cut

                maps = self._store.read_arrays(kept)["maps"]
                return self._model.embedder().upper_half(Cut(layer=layer), maps), details

        rows = [self._earlier_row(digest) for digest in digests]
        if new := [place for place, row in enumerate(rows) if not row]:
            with ThreadPoolExecutor(_DECODERS) as pool:
                paths = [root / names[place] for place in new]
                views = pool.map(partial(self._pixels, decoding), paths, [digests[n] for n in new])
                fresh = self._model.embed(views)
            for index, place in enumerate(new):
                rows[place] = {key: fresh[key][index] for key in KEYS}
        return {key: np.stack([row[key] for row in rows]) for key in KEYS}, details

    def _pixels(self, decoding: Decoding, path: Path, digest: str) -> Array:
        photo = decode_image(read_unchanged(path, digest), path.name, whole=True, decoding=decoding)
        return self._model.pixels(photo)

    def _earlier_row(self, digest: str) -> Arrays:
        """When a user's images change, so do the shards; but most rows are in the old ones."""
        if self._model.record.backbone and digest in self._earlier:
            name, row = self._earlier[digest]
            with suppress(UserError):
                return {key: self._store.read_row(name, key, row) for key in KEYS}
        return {}

    @cached_property
    def _earlier(self) -> dict[str, tuple[str, int]]:
        places: dict[str, tuple[str, int]] = {}
        for name in self._store.names(SHARD.pattern):
            with suppress(UserError):
                details = self._store.read_details(name)
                if details.get("model") == self._model.embedding_key:
                    places |= {digest: (name, row) for row, digest in enumerate(details["digests"])}
        return places


def lower_half_name(base: str, layer: str, shard_key: str) -> str:
    """Return the name of the file in which training keeps a shard's input to `layer`."""
    return kinds.TRAINING.file(f"trunk-{make_key(base, layer, shard_key)}")
