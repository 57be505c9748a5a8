"""Choosing the few concepts of a dictionary that best rebuild each embedding."""

from functools import cached_property

import numpy as np

from explorer.arrays import Array
from explorer.concepts.solvers.nnls import nonnegative_codes

# A concept that would add less than this share of the best first one is only rounding.
_NEGLIGIBLE = 1e-6


class Dictionary:
    """(M, D) concepts V, with the products that every pursuit over them shares."""

    def __init__(self, vectors: Array) -> None:
        self._vectors = vectors.astype(np.float64)

    def codes(self, embeddings: Array, active: int) -> Array:
        """(N, D) embeddings to their (N, M) codes, by `pursue`."""
        return pursue(self._gram, embeddings @ self._vectors.T, active)

    @cached_property
    def _gram(self) -> Array:
        return self._vectors @ self._vectors.T


def pursue(gram: Array, products: Array, active: int) -> Array:
    """Sparse codes u ≥ 0 with h ≈ uV, by non-negative orthogonal matching pursuit.

    Each of `active` steps adds the concept whose unit vector has the largest positive inner
    product with the residual h - uV, and solves non-negative least squares on all those chosen.
    A code has fewer non-zeros if no concept is left that helps, or a later one displaces another.

    Args:
        gram: (M, M), VVᵀ.
        products: (N, M), Vh for each embedding h.

    Returns:
        (N, M) codes, in float64.
    """
    rows = np.arange(len(products))[:, None]
    lengths = np.sqrt(np.diag(gram)).clip(min=1e-30)
    floor = _NEGLIGIBLE * np.abs(products / lengths).max(axis=1, keepdims=True)
    chosen, helps = np.empty((len(products), 0), int), np.empty((len(products), 0), bool)
    codes = np.empty(chosen.shape)
    for _ in range(min(active, len(gram))):
        gains = products.astype(np.float64)
        for concepts, code in zip(chosen.T, codes.T, strict=True):
            gains -= code[:, None] * gram[concepts]
        gains /= lengths
        gains[rows, chosen] = -np.inf
        best = gains.argmax(axis=1)[:, None]
        chosen, helps = np.hstack([chosen, best]), np.hstack([helps, gains[rows, best] > floor])
        # A step that found nothing leaves an empty place, whose code is zero.
        grams = gram[chosen[:, :, None], chosen[:, None]] * (helps[:, :, None] & helps[:, None])
        codes = nonnegative_codes(grams, (products[rows, chosen] * helps)[None])[0]
    full = np.zeros(products.shape)
    full[rows, chosen] = codes
    return full
