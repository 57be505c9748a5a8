"""Choosing the few concepts of a dictionary that best rebuild each embedding."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array, unit_rows
from explorer.concepts.solvers.nnls import nonnegative_codes

# A concept that would add less than this share of the best first one is only rounding.
_NEGLIGIBLE = 1e-5
_ENTRIES_AT_ONCE = 2**22


class SparseCodes(NamedTuple):
    """The codes of N rows, as (N, A) `concepts` and `amounts`. An unused place's amount is 0."""

    concepts: Array
    amounts: Array

    def dense(self, size: int) -> Array:
        """Return the codes as an (N, M) array, for a dictionary of M = `size` concepts."""
        full = np.zeros((len(self.concepts), size))
        np.add.at(full, (np.arange(len(full))[:, None], self.concepts), self.amounts)
        return full

    def total(self, size: int) -> Array:
        """Return each of M = `size` concepts' amounts, summed over the rows."""
        return np.bincount(self.concepts.ravel(), self.amounts.ravel(), size)

    def rebuilt(self, vectors: Array) -> Array:
        """Return the (N, D) sums uV, for (M, D) vectors or anything else that each concept has."""
        places = zip(self.concepts.T, self.amounts.T, strict=True)
        return np.asarray(sum(amount[:, None] * vectors[concept] for concept, amount in places))


class Dictionary:
    """A set of (M, D) concepts V, from which pursuit chooses.

    A residual r counts as ‖r‖² + ‖Lr‖², where L is the (R, D) `metric`.
    """

    def __init__(self, vectors: Array, metric: Array | None = None) -> None:
        self.vectors = vectors
        self.metric = np.empty((0, vectors.shape[1]), np.float32) if metric is None else metric

    def codes(self, embeddings: Array, active: int, weights: Array | None = None) -> Array:
        """Return the (N, M) codes of (N, D) embeddings, by `pursue`."""
        return self.pursue(embeddings, active, weights).dense(len(self.vectors))

    def pursue(self, embeddings: Array, active: int, weights: Array | None = None) -> SparseCodes:
        """Return codes u ≥ 0 with h ≈ uV, by non-negative orthogonal matching pursuit.

        Each of `active` steps adds the concept whose unit vector has the largest positive inner
        product with the residual h - uV, and solves non-negative least squares on all those chosen.
        A code has fewer non-zeros if no concept is left that helps, or a later one displaces
        another.

        The embeddings are (N, D). The (N, M) `weights` multiply the inner products that are
        compared, so a concept whose weight is zero is never chosen.
        """
        active = min(active, len(self.vectors))
        step = max(1, _ENTRIES_AT_ONCE // max(len(self.vectors), active * self.vectors.shape[1]))
        runs = (slice(at, at + step) for at in range(0, max(1, len(embeddings)), step))
        parts = [
            self._pursue(
                self._lifted(embeddings[run]), active, 1 if weights is None else weights[run]
            )
            for run in runs
        ]
        return SparseCodes(*map(np.concatenate, zip(*parts, strict=True)))

    def _pursue(self, rows: Array, active: int, weights: Array | int) -> SparseCodes:
        count, index = len(rows), np.arange(len(rows))[:, None]
        chosen, codes = np.zeros((count, active), int), np.zeros((count, active))
        picked, grams = np.empty((active, *rows.shape)), np.zeros((count, active, active))
        products, floor = np.zeros((count, active)), np.zeros(count)
        residual = rows.astype(np.float32)
        for step in range(active):
            gains = residual @ self._units.T
            if not step:
                floor = _NEGLIGIBLE * np.abs(gains).max(axis=1)
            gains *= weights
            gains[index, chosen[:, :step]] = -np.inf
            chosen[:, step] = best = gains.argmax(axis=1)
            # In any other mode, `take` works on a copy. Copies are most of a small step's time.
            new = self._wide.take(best, axis=0, out=picked[step], mode="clip")
            # A step that finds nothing leaves an empty place, whose code is zero.
            new[~(gains[index[:, 0], best] > floor)] = 0
            end = step + 1
            grams[:, step, :end] = grams[:, :end, step] = np.vecdot(picked[:end], new).T
            products[:, step] = np.vecdot(rows, new)
            codes[:, :end] = nonnegative_codes(grams[:, :end, :end], products[None, :, :end])[0]
            if end < active:
                np.subtract(rows, np.einsum("na,and->nd", codes[:, :end], picked[:end]), residual)
        return SparseCodes(chosen, codes)

    def _lifted(self, rows: Array) -> Array:
        """(n, D + R), in which the plain length is the metric's."""
        wide = rows.astype(np.float64)
        return np.hstack([wide, wide @ self.metric.T]) if len(self.metric) else wide

    @cached_property
    def _wide(self) -> Array:
        return self._lifted(self.vectors)

    @cached_property
    def _units(self) -> Array:
        return unit_rows(self._wide).astype(np.float32)
