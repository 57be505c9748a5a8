"""Finding the files that hold one photo, though it was resized or saved again."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from explorer.arrays import Array

# Raise this whenever other copies would be found.
REVISION = 2
_SKETCH_SIDE, _SKETCH_GAP = 4, 6
_NEIGHBOURS = 6
# More than this are a series from a fixed camera, and no copies.
_MOST_COPIES = 12
_THUMBNAIL_SIDE, _THUMBNAIL_SCALE = 256, 0.8


class _Comparison(NamedTuple):
    """How far two pictures may differ at one size: in any pixel, and as a share of contrast."""

    side: int
    largest_gap: float
    mean_gap: float

    def passes(self, first: Array, second: Array) -> bool:
        """Return whether two (side, side, 3) pictures are this alike."""
        gaps, contrast = np.abs(first - second), first.std(axis=(0, 1)).mean()
        return bool(gaps.max() <= self.largest_gap and gaps.mean() <= self.mean_gap * contrast)


# This one is fine enough to tell a part with a small defect from one without.
_FINE = _Comparison(48, 16, 0.06)
# In a small JPEG, colours bleed over several pixels, so it is compared less closely.
_COARSE = _Comparison(16, 40, 0.12)


class _CloseUp(NamedTuple):
    """A photo's longer side, and its pixels at the sizes of the two comparisons."""

    side: int
    fine: Array
    coarse: Array


def sketch(photo: Image.Image) -> str:
    """Return a photo's 4 × 4 colours, in hexadecimal."""
    return _shrunk(photo, _SKETCH_SIDE).astype(np.uint8).tobytes().hex()


def find_originals(
    sketches: Mapping[str, str], read: Callable[[str], Image.Image]
) -> dict[str, str]:
    """Return, for each copy's key, the lowest key among the files that hold the same photo.

    Only photos with nearly the same sketch are read and compared. A thumbnail is a copy of just
    the one larger photo that it is most like. Crops and mirror images do not count as copies.
    """
    from scipy.cluster.hierarchy import DisjointSet
    from scipy.spatial import KDTree

    keys = sorted(sketches)
    points = np.array([list(bytes.fromhex(sketches[key])) for key in keys])
    gaps, neighbours = KDTree(points).query(
        points, _NEIGHBOURS, p=np.inf, distance_upper_bound=_SKETCH_GAP + 0.5
    )

    @lru_cache(1024)
    def close_up(key: str) -> _CloseUp:
        photo = read(key)
        return _CloseUp(max(photo.size), _shrunk(photo, _FINE.side), _shrunk(photo, _COARSE.side))

    groups = DisjointSet(keys)
    for key, near, found in zip(keys, neighbours, np.isfinite(gaps), strict=True):
        larger = {}
        for other in (keys[n] for n in near[found] if keys[n] != key):
            ours, theirs = close_up(key), close_up(other)
            is_thumbnail = ours.side <= min(_THUMBNAIL_SIDE, _THUMBNAIL_SCALE * theirs.side)
            if is_thumbnail and _COARSE.passes(theirs.coarse, ours.coarse):
                larger[other] = np.abs(theirs.fine - ours.fine).mean()
            elif _FINE.passes(ours.fine, theirs.fine):
                groups.merge(key, other)
        if larger:
            groups.merge(key, min(larger, key=larger.__getitem__))
    copies = (sorted(group) for group in groups.subsets() if len(group) <= _MOST_COPIES)
    return {key: first for first, *others in copies for key in others}


def _shrunk(photo: Image.Image, side: int) -> Array:
    return np.asarray(photo.resize((side, side), Image.Resampling.BILINEAR), dtype=np.float32)
