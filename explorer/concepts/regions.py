"""Which cells of a grid lie under a square of the model's view."""

import numpy as np

from explorer.arrays import Array
from explorer.data.framing import VIEW_SIZE


def region_embedding(cells: Array, left: float, top: float, side: float) -> Array:
    """(D,) the mean of (G, H, D) cells, each weighted by how much of it the square covers."""
    down, across = _covered(top, side, cells.shape[0]), _covered(left, side, cells.shape[1])
    return np.einsum("g,h,ghd->d", down / down.sum(), across / across.sum(), cells)


def _covered(start: float, side: float, count: int) -> Array:
    edges = np.linspace(0, VIEW_SIZE, count + 1)
    return (np.minimum(edges[1:], start + side) - np.maximum(edges[:-1], start)).clip(min=0)
