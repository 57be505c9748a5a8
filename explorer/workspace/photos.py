"""A workspace's photos on disk, and the shards that they are processed in."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from explorer.arrays import Array
from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import VIEW_SIZE, View
from explorer.data.decoding.photo_files import decode_image, read_image, upright_rgb
from explorer.data.image_set import ImageSet, read_unchanged
from explorer.data.masks import decode_mask
from explorer.models.preprocessing import BUILT_IN, Preprocessing
from explorer.storage.store import make_key

SHARD_SIZE = 20
_REMEMBERED_PIXELS = 2**24


@dataclass(frozen=True)
class Photos:
    """A set's photos and masks, as the model and people see them.

    Every picture of a photo is cut by the `preprocessing`.
    `model_pixels` takes its place for a model that has the user's own transform.
    """

    root: Path
    images: ImageSet
    preprocessing: Preprocessing = BUILT_IN
    model_pixels: Callable[[Image.Image], Array] | None = None

    def open(self, image: int) -> Image.Image:
        """Return one of the set's photos, whole, in RGB."""
        return self.decode(self._file(image), self.images.names[image])

    def read(self, path: Path) -> Image.Image:
        """Return any file's photo, decoded as the model needs it."""
        return read_image(path, whole=True, decoding=self.images.decoding)

    def decode(self, data: bytes, name: str) -> Image.Image:
        """Return the photo in a file's bytes, as `read` would give it."""
        return decode_image(data, name, whole=True, decoding=self.images.decoding)

    def convert(self, photo: Image.Image) -> Image.Image:
        """Return a copy of any Pillow image, as `read` would give it."""
        return upright_rgb(photo.copy(), whole=True, decoding=self.images.decoding)

    def pixels(self, images: Iterable[int]) -> Array:
        """Return (N, H, W, 3) pixels of these images, as the model sees them."""
        prepare = self.model_pixels or self.preprocessing.framing.pixels
        return np.stack([prepare(self.open(image)) for image in images])

    def view(self, photo: Image.Image, view: View = "plain", size: int = VIEW_SIZE) -> Image.Image:
        """Return what the model sees of a photo, for showing, `size` pixels on its longer side."""
        return self.preprocessing.framing.picture(photo, view, size)

    def patch(self, patch: Patch, size: int) -> Image.Image:
        """Return a patch as a square tile of `size` pixels."""
        return self.preprocessing.framing.patch(_reduced(self, patch.image), *patch[1:], size)

    def cut(self, image: int, box: tuple[float, ...], size: int) -> Image.Image:
        """Return a box of the view as a square of `size` pixels, from the file's own pixels.

        The box is left, top, right and bottom, as shares of the view's sides.
        """
        framing = self.preprocessing.framing
        photo = self.open(image) if size > VIEW_SIZE else _reduced(self, image)
        (left, top, *_), (right, bottom, *_) = (
            framing.box(photo, x * VIEW_SIZE, y * VIEW_SIZE, 0) for x, y in (box[:2], box[2:])
        )
        x, y = math.floor(left), math.floor(top)
        part = Image.new("RGB", (math.ceil(right) - x, math.ceil(bottom) - y), framing.border)
        part.paste(photo, (-x, -y))
        within = (left - x, top - y, right - x, bottom - y)
        tile = part.resize((size, size), Image.Resampling.BICUBIC, within)
        return tile if framing.grey == "no" else tile.convert("L").convert("RGB")

    def patch_record(self, patch: Patch) -> dict[str, object]:
        """Return its image's name, and its `box` as left, top and side."""
        return {"image": self.images.names[patch.image], "box": list(patch[1:])}

    def mask(self, image: int) -> Array | None:
        """Return (H, W) truth values that mark the object in `open(image)`, or None without one."""
        images = self.images
        if not (name := images.masks[image] if images.masks else ""):
            return None
        data = read_unchanged(self.root / name, images.mask_digests[image])
        upright = not images.decoding.as_saved
        return decode_mask(data, name, images.mask_value, self._file(image), upright)

    def mask_in_view(self, image: int) -> Array | None:
        """Return that mask with the model's own resizing and crop, in the shape of its input."""
        if (mask := self.mask(image)) is None:
            return None
        framing = replace(
            self.preprocessing.framing, interpolation="bilinear", resizer="pillow", border=(0, 0, 0)
        )
        return framing.pixels(Image.fromarray(mask).convert("RGB"))[..., 0] > 127

    def masks_key(self) -> str:
        """Return a hash of all masks, for the key of any result that depends on them."""
        return make_key(self.images.mask_digests, self.images.mask_value)

    def key(self, images: Iterable[int]) -> str:
        """Return a hash of these images' pixels."""
        return make_key([self.images.digests[image] for image in images])

    def shard(self, image: int) -> range:
        """Return the images that are embedded and stored together with this one."""
        return self._shard_of[image]

    def shards(self, images: Iterable[int]) -> list[range]:
        """Return the shards that hold these images, in order of first use."""
        return list(dict.fromkeys(self._shard_of[image] for image in images))

    def _file(self, image: int) -> bytes:
        return read_unchanged(self.root / self.images.names[image], self.images.digests[image])

    @cached_property
    def _shard_of(self) -> list[range]:
        """Return each image's shard, which is a short run of images of one class and role."""
        shard_of: list[range] = []
        for _, run in groupby(zip(self.images.labels.tolist(), self.images.roles, strict=True)):
            end = len(shard_of) + len(list(run))
            for start in range(len(shard_of), end, SHARD_SIZE):
                shard = range(start, min(start + SHARD_SIZE, end))
                shard_of += [shard] * len(shard)
        return shard_of


@cached(
    LRUCache(_REMEMBERED_PIXELS, lambda photo: photo.width * photo.height),
    lambda photos, image: (photos.root, photos.images.digests[image], photos.images.decoding),
    Lock(),
)
def _reduced(photos: Photos, image: int) -> Image.Image:
    """Return a photo at a size that is ample for small tiles, of which it may give many."""
    name, decoding = photos.images.names[image], photos.images.decoding
    return decode_image(photos._file(image), name, decoding=decoding)
