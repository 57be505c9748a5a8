"""Where on a photo a concept is, and how that is marked without touching the evidence."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from PIL import Image

from explorer.arrays import Array

# A concept's map on one photo, as rows of levels from 0 to 255, its peak. Empty means unmarked.
Region: TypeAlias = tuple[tuple[int, ...], ...]
# Left, top, right and bottom, as shares of the view's width and height.
Box: TypeAlias = tuple[float, float, float, float]

WHOLE_VIEW: Box = (0, 0, 1, 1)
# A region travels in a picture's address, so a finer map is reduced to this many cells a side.
MAX_CELLS = 24

_EDGE = 0.55 * 255
_VEIL, _VEIL_SHARE = 226, 0.58
_INK, _INK_SHARE = 24, 0.9
_SURROUNDINGS, _SMALLEST_CROP = 1.3, 96 / 224
_STEPS = 56


def region_of(heatmap: Array | Sequence[Sequence[float]]) -> Region:
    """Return the positive part of an (H, W) map, as a share of its own peak."""
    heights = np.asarray(heatmap, np.float32).clip(min=0)
    if max(heights.shape) > MAX_CELLS:
        down, across = (min(side, MAX_CELLS) for side in heights.shape)
        heights = np.asarray(Image.fromarray(heights).resize((across, down), Image.Resampling.BOX))
    levels = np.rint(255 * (heights / (heights.max() or 1))).astype(int)
    return tuple(map(tuple, levels.tolist()))


def marked(picture: Image.Image, region: Region, box: Box = WHOLE_VIEW) -> Image.Image:
    """Return the picture with the region outlined, and all that lies outside it faded.

    The region is where the map is above 55% of its peak, and its pixels stay as they are. `box` is
    the part of the view that the picture shows.
    """
    if not region:
        return picture
    heights = _heights(region, picture.size, box) - _EDGE
    # Height over slope is the distance to the edge in pixels, which gives a smooth, even line.
    down, across = np.gradient(heights)
    outside = -heights / np.maximum(np.sqrt(down**2 + across**2), 1e-6)
    line = max(1.5, min(picture.size) / 130)
    faded = _VEIL_SHARE * outside.clip(0, 1)
    inked = _INK_SHARE * np.minimum(outside, line + 1 - outside).clip(0, 1)
    picture = picture.copy()
    for grey, share in ((_VEIL, faded), (_INK, inked)):
        picture.paste((grey,) * 3, mask=Image.fromarray(np.rint(255 * share).astype(np.uint8)))
    return picture


def square_around(region: Region, aspect: float) -> Box:
    """Return a square that holds the region's largest piece and some of its surroundings.

    `aspect` is the view's width over its height.
    """
    # SciPy is slow to import, and a page that draws no picture needs none of it.
    from scipy import ndimage

    pieces, count = ndimage.label(_heights(region, (_STEPS, _STEPS)) > _EDGE)
    largest = np.bincount(pieces.ravel())[1:].argmax() + 1 if count else 0
    places = np.argwhere(pieces == largest)[:, ::-1]
    view = np.array([aspect, 1])
    start, end = places.min(axis=0) / _STEPS * view, (places.max(axis=0) + 1) / _STEPS * view
    side = np.clip(_SURROUNDINGS * (end - start).max(), _SMALLEST_CROP * view.min(), view.min())
    corner = ((start + end - side) / 2).clip(0, view - side)
    (left, top), (right, bottom) = corner / view, np.minimum((corner + side) / view, 1)
    return float(left), float(top), float(right), float(bottom)


def _heights(region: Region, size: tuple[int, int], box: Box = WHOLE_VIEW) -> Array:
    """Return this box of the map, enlarged smoothly to a (width, height)."""
    grid = Image.fromarray(np.array(region, np.float32))
    left, top, right, bottom = box
    cells = (left * grid.width, top * grid.height, right * grid.width, bottom * grid.height)
    return np.asarray(grid.resize(size, Image.Resampling.BICUBIC, cells))
