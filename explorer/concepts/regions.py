"""Which cells of a grid lie under a square of the model's view."""

import numpy as np

from explorer.arrays import Array
from explorer.data.decoding.framing import VIEW_SIZE


def region_embedding(cells: Array, left: float, top: float, side: float) -> Array:
    """(D,) the mean of (G, H, D) cells, each weighted by how much of it the square covers."""
    down, across = _covered(top, side, cells.shape[0]), _covered(left, side, cells.shape[1])
    return np.einsum("g,h,ghd->d", down / down.sum(), across / across.sum(), cells)


def square_in(text: str) -> tuple[int, int, int] | None:
    """The left, top and side that "0,160,64" spells, if that square lies within the view."""
    parts = [part.strip() for part in text.split(",")]
    if len(parts) != 3 or not all(part.isdecimal() and len(part) < 4 for part in parts):
        return None
    left, top, side = map(int, parts)
    return (left, top, side) if 0 < side <= VIEW_SIZE - max(left, top) else None


def _covered(start: float, side: float, count: int) -> Array:
    edges = np.linspace(0, VIEW_SIZE, count + 1)
    return (np.minimum(edges[1:], start + side) - np.maximum(edges[:-1], start)).clip(min=0)
