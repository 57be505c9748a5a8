"""The NMF of one class's cells, at any layer, which ICE and Pursuit both start from."""

import numpy as np

from explorer.arrays import Array, Arrays, unit_rows
from explorer.concepts.cell_codes import code_cells
from explorer.concepts.patches import PATCH_SIDE, no_patches, peak_patches
from explorer.concepts.solvers.nmf import factorise, svd_start
from explorer.methods.base import Group, Source


def starting_point(source: Source, group: Group) -> Arrays:
    """Return what `class_factors` starts from at any K, or nothing if the class has no images."""
    return svd_start(_rows(source, group.cells())[0], source.seed) if len(group.images) else {}


def class_factors(
    source: Source, group: Group, start: Arrays | None, k: int
) -> tuple[Array, Array]:
    """Factorise a class's cells into up to K unit vectors (k, D), and find their patches.

    The patches are (k, PATCH_COUNT, 4). Without a `start`, it is found from the same reading.
    """
    layer, nothing = source.layer, (np.empty((0, source.layer.width), np.float32), no_patches(0))
    if not len(group.images):
        return nothing
    rows, is_sample = _rows(source, cells := group.cells())
    start = start or svd_start(rows, source.seed)
    if not len(start["left"]):
        return nothing
    codes, vectors = factorise(rows, start, k)
    if not len(vectors):
        return nothing
    vectors = unit_rows(vectors)
    maps = code_cells(vectors, cells) if is_sample else codes.reshape(*cells.shape[:-1], -1)
    side = round(PATCH_SIDE * layer.patch_share)
    return vectors, peak_patches(group.images, layer.on_grid(maps), side)


def _rows(source: Source, cells: Array) -> tuple[Array, bool]:
    """The (n, D) cells that are factorised, and whether they are only a sample."""
    sample = source.layer.sample(cells, source.seed)
    return (cells.reshape(-1, cells.shape[-1]), False) if sample is None else (sample, True)
