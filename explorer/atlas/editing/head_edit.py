"""Refitting a linear head, so that it is blind to some directions or steady under some changes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explorer.arrays import Array, unit_rows
from explorer.data.output_types import OutputType
from explorer.models.head import Head

# The weight of ‖W - W₀‖², for embeddings scaled to lie at a root-mean-square 1 from their mean.
CLOSENESS = 1e-3
# In `steadied`, the weights of the altered photos and of ‖W - W₀‖², on the same scale.
STEADINESS, STEADY_CLOSENESS = 3.0, 1e-3
_STEPS = 25
_RANK_TOLERANCE = 1e-5


@dataclass(frozen=True, kw_only=True)
class RefitData:
    """What a head is refitted on.

    Attributes:
        embeddings: (N, D).
        targets: (N,) class numbers, or (N, C) attributes or amounts with NaN for the unknown.
        weights: (N,) how much each counts. They sum to one.
    """

    embeddings: Array
    targets: Array
    weights: Array


def orthonormal_basis(directions: Array) -> Array:
    """Return (R, D) rows that span the same space as the (M, D) directions."""
    _, sizes, rows = np.linalg.svd(unit_rows(directions.astype(np.float64)), full_matrices=False)
    return rows[sizes > _RANK_TOLERANCE * sizes[0]]


def without(vectors: Array, basis: Array) -> Array:
    """Return (..., D) vectors less their parts along an (R, D) orthonormal basis Q: x - xQᵀQ."""
    return vectors - (vectors @ basis.T) @ basis


def projected(head: Head, basis: Array) -> Head:
    """Return the head that gives what the old one would if h had nothing along the basis."""
    return Head(without(head.weight, basis).astype(np.float32), head.bias)


def refitted(
    head: Head, basis: Array, lesson: RefitData, outputs: OutputType, closeness: float = CLOSENESS
) -> Head:
    """Return the head that minimises loss + λ‖W - W₀‖² among those with WQᵀ = 0, by L-BFGS.

    W₀ is the projected head, and the loss is the task's own: cross-entropy, or squared error in
    units of each amount's spread. A head without a bias is given none.
    """
    from scipy.optimize import minimize

    start, has_bias = projected(head, basis), bool(head.bias.any())
    inputs = without(lesson.embeddings.astype(np.float32), basis.astype(np.float32))
    logits, weights = inputs @ start.weight.T + start.bias, lesson.weights[:, None]
    mean = lesson.weights.astype(np.float32) @ inputs
    spread = float(np.sqrt(lesson.weights @ np.square(inputs - mean).sum(axis=1))) or 1.0
    centre = mean if has_bias else np.zeros_like(mean)
    constant = np.full((len(inputs), 1), has_bias, np.float32)
    inputs = np.hstack([(inputs - centre) / spread, constant])

    def objective(flat: Array) -> tuple[float, Array]:
        change = flat.reshape(len(start.bias), -1).astype(np.float32)
        losses, slopes = _loss(logits + inputs @ change.T, lesson.targets, outputs)
        gradient = (weights * slopes).astype(np.float32).T @ inputs + 2 * closeness * change
        value = lesson.weights @ losses + closeness * flat @ flat
        return float(value), gradient.ravel().astype(np.float64)

    zero = np.zeros(len(start.bias) * inputs.shape[1])
    options = {"maxiter": _STEPS, "maxfun": 2 * _STEPS, "maxcor": 5, "gtol": 1e-9}
    found = minimize(objective, zero, jac=True, method="L-BFGS-B", options=options).x
    change = found.reshape(len(start.bias), -1)
    added = without(change[:, :-1], basis) / spread
    bias = start.bias + change[:, -1] - added @ centre
    return Head((start.weight + added).astype(np.float32), bias.astype(np.float32))


def steadied(
    head: Head,
    basis: Array,
    plain: Array,
    changes: Sequence[Array],
    steadiness: float = STEADINESS,
    closeness: float = STEADY_CLOSENESS,
) -> Head:
    """Return the head that keeps the logits of (N, D) embeddings h, but barely feels the changes.

    Each of `changes` is (n, D): what one alteration adds to some embeddings. The head minimises

        mean ‖(W - W₀)h + b - b₀‖² + μ Σ mean ‖Wδ‖² + λ‖W - W₀‖²,

    so W = W₀A(A + μM)⁻¹, where A = Cov(h) + λI and M = Σ mean δδᵀ. It needs no labels. λ is
    `closeness` times the total variance of h. The head stays blind to the (R, D) basis, and one
    without a bias is given none.
    """

    def moments(vectors: Array) -> Array:
        vectors = without(vectors.astype(np.float64), basis)
        return vectors.T @ vectors / len(vectors)

    centre = plain.mean(axis=0) if head.bias.any() else np.zeros(plain.shape[1])
    ridge = closeness * (float(plain.var(axis=0).sum()) or 1.0)
    kept = moments(plain - centre) + ridge * np.eye(plain.shape[1])
    moved = steadiness * sum(map(moments, changes))
    weight = np.linalg.solve(kept + moved, kept @ head.weight.T).T
    bias = head.bias + (head.weight - weight) @ centre
    return Head(weight.astype(np.float32), bias.astype(np.float32))


def _loss(logits: Array, targets: Array, outputs: OutputType) -> tuple[Array, Array]:
    """(N,) losses, and their (N, C) derivatives by the logits. Unknown values cost nothing."""
    logits = logits.astype(np.float64)
    if outputs.exclusive:
        rows, slopes = np.arange(len(logits)), outputs.probabilities(logits)
        losses = logits.max(axis=1) - np.log(slopes.max(axis=1)) - logits[rows, targets]
        slopes[rows, targets] -= 1
        return losses, slopes
    known, values = ~np.isnan(targets), np.nan_to_num(targets)
    if outputs.discrete:
        losses = np.logaddexp(0, logits) - values * logits
        slopes = outputs.probabilities(logits) - values
    else:
        variances = np.ma.masked_invalid(targets).var(axis=0).filled(0)
        slopes = (logits - values) / np.where(variances > 0, variances, 1)
        losses = slopes * (logits - values) / 2
    return (losses * known).sum(axis=1), slopes * known
