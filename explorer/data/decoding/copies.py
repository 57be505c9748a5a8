"""Finding the files that hold one photo, though it was resized or saved again."""

from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np
from PIL import Image

from explorer.arrays import Array

_SKETCH_SIDE, _SKETCH_GAP = 4, 3
_CLOSE_SIDE, _CLOSE_GAP = 48, 16
_SHARE_OF_CONTRAST = 0.06
_NEIGHBOURS = 4
# More than this are a series from a fixed camera, and no copies.
_MOST_COPIES = 12


def sketch(photo: Image.Image) -> str:
    """Its 4 × 4 colours, in hexadecimal."""
    return _shrunk(photo, _SKETCH_SIDE).astype(np.uint8).tobytes().hex()


def find_originals(
    sketches: Mapping[str, str], read: Callable[[str], Image.Image]
) -> dict[str, str]:
    """For each copy's key, the lowest key among the files that hold the same photo.

    Photos with nearly the same sketch are read, and compared at 48 × 48. Crops and mirror images
    do not count as copies.
    """
    from scipy.cluster.hierarchy import DisjointSet
    from scipy.spatial import KDTree

    keys = sorted(sketches)
    points = np.array([list(bytes.fromhex(sketches[key])) for key in keys])
    gaps, neighbours = KDTree(points).query(
        points, _NEIGHBOURS, p=np.inf, distance_upper_bound=_SKETCH_GAP + 0.5
    )
    close_up = lru_cache(1024)(lambda key: _shrunk(read(key), _CLOSE_SIDE))
    groups = DisjointSet(keys)
    for row, column in np.argwhere(np.isfinite(gaps)):
        key, other = keys[row], keys[neighbours[row, column]]
        if not groups.connected(key, other) and _are_alike(close_up(key), close_up(other)):
            groups.merge(key, other)
    copies = (sorted(group) for group in groups.subsets() if len(group) <= _MOST_COPIES)
    return {key: first for first, *others in copies for key in others}


def _are_alike(first: Array, second: Array) -> bool:
    gaps, contrast = np.abs(first - second), first.std(axis=(0, 1)).mean()
    return bool(gaps.max() <= _CLOSE_GAP and gaps.mean() <= _SHARE_OF_CONTRAST * contrast)


def _shrunk(photo: Image.Image, side: int) -> Array:
    return np.asarray(photo.resize((side, side), Image.Resampling.BILINEAR), dtype=np.float32)
