"""Whatever `explain` is given, as a list of images that the model has seen."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from explorer.api.arguments import described
from explorer.arrays import Array
from explorer.concepts.given import as_array
from explorer.data.decoding.photo_files import read_file
from explorer.data.image_set import file_digest
from explorer.errors import UserError
from explorer.processors import in_threads
from explorer.storage.progress import Track
from explorer.storage.tasks import remaining
from explorer.workspace.banks.features import GivenImage
from explorer.workspace.workspace import Workspace

_CHANNELS = (1, 3, 4)


def is_batch(images: Any) -> bool:
    """Return whether these are several images, however few, and not one."""
    if _is_pixels(images):
        return images.ndim == 4
    single = (str, bytes, os.PathLike, Image.Image, Mapping)
    return isinstance(images, Iterable) and not isinstance(images, single)


class _Source(NamedTuple):
    """An image's name, its index if the workspace has it, and what reads its photo."""

    name: str | None
    known: int | None
    photo: Callable[[], Image.Image]


def given_images(workspace: Workspace, images: Iterable[Any], track: Track) -> list[GivenImage]:
    """Embed these images. Those in stored shards are read a shard at a time, and never decoded."""
    sources, embeddings = [_source(workspace, image) for image in images], workspace.embeddings
    known = [each.known for each in sources if each.known is not None]
    stored = [image for image in known if not remaining(embeddings.tasks([image]))]
    pooled = dict(zip(stored, embeddings.pooled(np.array(stored, dtype=int)), strict=True))
    new = [each for each in sources if each.known not in pooled]
    # Side by side, one photo is decoded and stored while the network runs on another.
    steps = track(new, "Embedding") if new[1:] else new
    made = in_threads(partial(_embedded, workspace), new)
    embedded = iter([each for _, each in zip(steps, made, strict=True)])
    return [
        GivenImage(
            name=name,
            pooled=pooled[image],
            photo=photo,
            embedding=partial(embeddings.of_image, image),
        )
        if image is not None and image in pooled
        else next(embedded)
        for name, image, photo in sources
    ]


def _source(workspace: Workspace, image: Any) -> _Source:
    photos, images = workspace.photos, workspace.images
    if _is_pixels(image):
        image = _as_photo(image)
    if isinstance(image, Image.Image):
        return _Source(None, None, photos.convert(image).copy)
    if not isinstance(image, str | os.PathLike):
        raise UserError(
            f"Cannot explain {described(image)}; give a path, a Pillow image, an array, a tensor, "
            "or a list of them."
        )
    path = Path(image)
    if not path.exists() and (known := images.index.get(path.as_posix())) is not None:
        return _Source(path.as_posix(), known, partial(photos.open, known))
    data = read_file(path)
    if (known := images.find_file(file_digest(path))) is not None:
        return _Source(str(path), int(known), partial(photos.read, path.absolute()))
    return _Source(str(path), None, partial(photos.decode, data, path.name))


def _embedded(workspace: Workspace, source: _Source) -> GivenImage:
    name, known, photo = source
    embeddings = workspace.embeddings
    embedding = embeddings.of_photo(photo()) if known is None else embeddings.of_image(known)
    return GivenImage(name=name, pooled=embedding.pooled, photo=photo, embedding=lambda: embedding)


def _is_pixels(value: Any) -> bool:
    """A NumPy array of numbers, or a tensor."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biuf"
    return hasattr(value, "detach")


def _as_photo(given: Any) -> Image.Image:
    """Where both ends could be channels, a tensor's are first and an array's last."""
    tensor = not isinstance(given, np.ndarray)
    pixels = as_array(given, "An image")
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    elif pixels.ndim == 3 and len(pixels) in _CHANNELS:
        pixels = pixels.transpose(1, 2, 0) if tensor or pixels.shape[2] not in _CHANNELS else pixels
    if pixels.ndim != 3 or pixels.shape[2] not in _CHANNELS or not pixels.size:
        raise UserError(
            f"An image has shape {tuple(given.shape)}; give H × W, H × W × 3 or 3 × H × W, or a "
            "batch of the last two."
        )
    levels = _levels(pixels)
    return Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)


def _levels(pixels: Array) -> Array:
    """uint8, from shares between 0 and 1 or whole numbers up to 255."""
    low, high = float(pixels.min()), float(pixels.max())
    if pixels.dtype.kind in "bf" and low >= -1e-4 and high <= 1 + 1e-4:
        return (pixels * 255.0).round().astype(np.uint8)
    if low >= 0 and high <= 255 and (pixels == pixels.round()).all():
        return pixels.astype(np.uint8)
    raise UserError(
        f"An image's values run from {low:.3g} to {high:.3g}; give pixels from 0 to 1, or whole "
        "numbers to 255, before any normalisation. The workspace does the preprocessing."
    )
