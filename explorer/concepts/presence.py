"""How much of a concept an embedding holds, and how much an output relies on it."""

from collections.abc import Sequence

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank
from explorer.concepts.projections import Linear
from explorer.concepts.solvers.matching_pursuit import Dictionary, SparseCodes

CONCEPTS_A_CELL = 2
# Vectors are stored in float16, so a direction this much weaker than the strongest is rounding.
_NEGLIGIBLE = 1e-3


def cell_codes(dictionary: Dictionary, cells: Array) -> SparseCodes:
    """Code each of (..., D) cells by its best two concepts, in one row a cell.

    An image's own K concepts go to whatever is largest in it, and miss a small mark in a corner.
    In the cells under the mark, it is the largest thing.
    """
    return dictionary.pursue(cells.reshape(-1, cells.shape[-1]), CONCEPTS_A_CELL)


def parts_of(bank: Bank, owner: int, weight: Array | None = None) -> Array:
    """Return (K, D): what one unit of each concept's score stands for in h, in one set.

    For a code, that is the concept's vector. For a linear score v·h, it is the least change of h
    that moves this score and none of its class's others. Where the bars are shares of the class's
    `weight`, as a subspace's is, the share that no bar shows does not move either.
    """
    vectors = bank.vectors[owner]
    if not isinstance(bank.projection, Linear):
        return vectors
    if bank.shared:
        return vectors / np.square(vectors).sum(axis=1, keepdims=True).clip(min=1e-30)
    rows = (
        vectors
        if weight is None
        else np.vstack([vectors, weight - bank.importances[owner] @ vectors])
    )
    return np.linalg.pinv(rows.astype(np.float64), rcond=_NEGLIGIBLE).T[: len(vectors)]


def taken_out(
    embedding: Array,
    bank: Bank,
    owner: int,
    places: Sequence[int],
    weight: Array | None = None,
    presence: Array | None = None,
) -> Array:
    """Return the (D,) embedding without the `parts_of` these concepts of one set.

    `presence` (1, K) is the photo's, as `Bank.presence` gives it.
    """
    scores = bank.scores(embedding[None], presence)[0, owner, places]
    if bank.shared and isinstance(bank.projection, Linear):
        # Alike concepts share much of their parts, which must go only once.
        return embedding - np.linalg.pinv(bank.vectors[0, places], rcond=_NEGLIGIBLE) @ scores
    return embedding - scores @ parts_of(bank, owner, weight)[places]


def unit_effects(parts: Array, weight: Array, exclusive: bool) -> Array:
    """Return (C, M): what one unit of each concept adds to each output, from (M, D) parts.

    Where the outputs compete, their mean is taken off, since adding the same to all of them
    changes nothing.
    """
    effects = weight @ parts.T
    return effects - effects.mean(axis=0) if exclusive else effects
