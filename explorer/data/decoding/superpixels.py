"""Cutting a view into superpixels, each made into a picture of its own, as ACE does."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from explorer.arrays import Array
from explorer.data.decoding.framing import VIEW_SIZE

_GREY = 117
_COMPACTNESS = 20


def superpixel_masks(pixels: Array, count: int) -> Array:
    """Return (S, 224, 224) masks of about `count` SLIC superpixels of (H, W, 3) pixels."""
    from skimage.segmentation import slic

    square = Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).resize((VIEW_SIZE, VIEW_SIZE))
    labels = slic(np.asarray(square), count, compactness=_COMPACTNESS, sigma=1)
    return labels == np.unique(labels)[:, None, None]


def cut_outs(pixels: Array, masks: Array) -> Iterator[Array]:
    """Yield each mask's bounding box, stretched to (H, W, 3) and grey outside the mask."""
    view = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    grey = Image.new("RGB", view.size, (_GREY,) * 3)
    for mask in masks:
        shape = Image.fromarray(mask).resize(view.size)
        alone = Image.composite(view, grey, shape).crop(shape.getbbox())
        yield np.asarray(alone.resize(view.size, Image.Resampling.BICUBIC))
