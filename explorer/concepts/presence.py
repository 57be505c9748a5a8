"""How much of a concept an embedding holds, and how much an output relies on it."""

import numpy as np

from explorer.arrays import Array
from explorer.concepts.matching_pursuit import pursue
from explorer.concepts.projections import Projection

CONCEPTS_A_CELL = 2


def cell_codes(vectors: Array, gram: Array, cells: Array) -> Array:
    """(..., M) codes of (..., D) cells, each by its best two of the (M, D) concepts.

    An image's own K concepts go to whatever is largest in it, and miss a small mark in a corner.
    In the cells under the mark, it is the largest thing.
    """
    products = cells.reshape(-1, cells.shape[-1]).astype(np.float32) @ vectors.T
    return pursue(gram, products, CONCEPTS_A_CELL).reshape(*cells.shape[:-1], -1)


def parts_of(projection: Projection, vectors: Array) -> Array:
    """(M, D): what one unit of each concept's score stands for in h.

    That is v for a code, and v / ‖v‖² for a linear score v·h.
    """
    if projection.name != "linear":
        return vectors
    return vectors / np.square(vectors).sum(axis=1, keepdims=True).clip(min=1e-30)


def unit_effects(projection: Projection, vectors: Array, weight: Array, exclusive: bool) -> Array:
    """(C, M): what one unit of each of the (M, D) concepts' scores adds to each output, w_c·v.

    Where the outputs compete, their mean is taken off, since adding the same to all of them
    changes nothing.
    """
    effects = weight @ parts_of(projection, vectors).T
    return effects - effects.mean(axis=0) if exclusive else effects
