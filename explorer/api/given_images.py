"""Whatever `explain` is given, as a list of images that the model has seen."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from explorer.api.arguments import described
from explorer.arrays import Array
from explorer.concepts.explanation import Embedding
from explorer.concepts.given import as_array
from explorer.data.decoding.photo_files import read_file
from explorer.data.image_set import file_digest
from explorer.errors import UserError
from explorer.storage.progress import Track
from explorer.workspace.workspace import Workspace

_CHANNELS = (1, 3, 4)


@dataclass(frozen=True, kw_only=True)
class GivenImage:
    """Its (D,) `pooled` embedding. The photo and the cells are large, so they are read on use."""

    name: str | None
    pooled: Array
    photo: Callable[[], Image.Image]
    embedding: Callable[[], Embedding]


def is_batch(images: Any) -> bool:
    """Whether these are several images, however few, and not one."""
    if _is_pixels(images):
        return images.ndim == 4
    single = (str, bytes, os.PathLike, Image.Image, Mapping)
    return isinstance(images, Iterable) and not isinstance(images, single)


def given_images(workspace: Workspace, images: Iterable[Any], track: Track) -> list[GivenImage]:
    """Those that the workspace has embedded are read a shard at a time, and never decoded."""
    sources = [_source(workspace, image) for image in images]
    embeddings = workspace.embeddings
    known = [each for _, each in sources if isinstance(each, int) and embeddings.has(each)]
    stored = dict(zip(known, embeddings.pooled(np.array(known, dtype=int)), strict=True))
    new = [source for source in sources if not (isinstance(source[1], int) and source[1] in stored)]
    embedded = iter(
        [_embedded(workspace, *each) for each in (track(new, "Embedding") if new[1:] else new)]
    )
    return [
        GivenImage(
            name=name,
            pooled=stored[each],
            photo=partial(workspace.photos.open, each),
            embedding=partial(embeddings.of_image, each),
        )
        if isinstance(each, int) and each in stored
        else next(embedded)
        for name, each in sources
    ]


def _source(workspace: Workspace, image: Any) -> tuple[str | None, int | Path | Image.Image]:
    """Its name, and its index in the image set or else its file or its pixels."""
    if isinstance(image, Image.Image):
        return None, image
    if _is_pixels(image):
        return None, _as_photo(image)
    if not isinstance(image, str | os.PathLike):
        raise UserError(
            f"Cannot explain {described(image)}; give a path, a Pillow image, an array, a tensor, "
            "or a list of them."
        )
    path, images = Path(image), workspace.images
    if not path.exists() and path.as_posix() in images.index:
        return path.as_posix(), images.index[path.as_posix()]
    read_file(path)  # for its message, if the file is missing or too large
    known = images.find_file(file_digest(path))
    return str(path), path if known is None else int(known)


def _embedded(
    workspace: Workspace, name: str | None, source: int | Path | Image.Image
) -> GivenImage:
    photos = workspace.photos
    if isinstance(source, Image.Image):
        photo: Callable[[], Image.Image] = photos.convert(source).copy
    elif isinstance(source, Path):
        photo = partial(photos.decode, read_file(source), source.name)
    else:
        photo = partial(photos.open, source)
    embedding = workspace.embeddings.of_photo(photo())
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
