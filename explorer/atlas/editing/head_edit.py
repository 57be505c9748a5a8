"""Making a linear head blind to some directions of its embedding space."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Array, unit_rows
from explorer.data.output_types import OutputType
from explorer.models.head import Head

# The weight of ‖W - W₀‖², for embeddings scaled to lie at a root-mean-square 1 from their mean.
CLOSENESS = 1e-3
_STEPS = 25
_RANK_TOLERANCE = 1e-5


@dataclass(frozen=True, kw_only=True)
class Lesson:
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
    """(R, D) rows that span the same space as the (M, D) directions."""
    _, sizes, rows = np.linalg.svd(unit_rows(directions.astype(np.float64)), full_matrices=False)
    return rows[sizes > _RANK_TOLERANCE * sizes[0]]


def without(vectors: Array, basis: Array) -> Array:
    """(..., D) vectors less their parts along the (R, D) orthonormal basis Q: x - xQᵀQ."""
    return vectors - (vectors @ basis.T) @ basis


def projected(head: Head, basis: Array) -> Head:
    """The head that gives what the old one would if h had nothing along the basis."""
    return Head(without(head.weight, basis).astype(np.float32), head.bias)


def refitted(
    head: Head, basis: Array, lesson: Lesson, outputs: OutputType, closeness: float = CLOSENESS
) -> Head:
    """The head that minimises loss + λ‖W - W₀‖² among those with WQᵀ = 0, by L-BFGS.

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
