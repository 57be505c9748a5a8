"""A workspace's photos on disk, and the shards that they are processed in."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image

from explorer.arrays import Array
from explorer.data.image_set import ImageSet
from explorer.data.images import read_image, read_view
from explorer.storage.store import make_key

SHARD_SIZE = 20


@dataclass(frozen=True)
class Photos:
    root: Path
    images: ImageSet

    def open(self, image: int) -> Image.Image:
        return read_image(self.root / self.images.names[image])

    def pixels(self, images: Iterable[int]) -> Array:
        """(N, 224, 224, 3) bytes, as the model sees them."""
        return np.stack([read_view(self.root / self.images.names[image]) for image in images])

    def key(self, images: Iterable[int]) -> str:
        return make_key([self.images.digests[image] for image in images])

    def shards(self, images: Iterable[int]) -> list[range]:
        """The shards that hold these images, in order of first use."""
        return list(dict.fromkeys(self._shard_of[image] for image in images))

    @cached_property
    def _shard_of(self) -> list[range]:
        """A shard is a short run of images of one class and role."""
        shard_of: list[range] = []
        for _, run in groupby(zip(self.images.labels.tolist(), self.images.roles, strict=True)):
            end = len(shard_of) + len(list(run))
            for start in range(len(shard_of), end, SHARD_SIZE):
                shard = range(start, min(start + SHARD_SIZE, end))
                shard_of += [shard] * len(shard)
        return shard_of
