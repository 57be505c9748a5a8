"""SURF (Kumar and Ahuja, 2026): how far a surrogate's logits ŷ are from the model's y.

Each function maps (..., C) logits to one value for each image.
"""

import numpy as np

from explorer.arrays import Array, average_ranks, softmax


def mae(model: Array, surrogate: Array) -> Array:
    """Return the mean over classes of |y - ŷ|."""
    return np.abs(model - surrogate).mean(axis=-1)


def emd(model: Array, surrogate: Array) -> Array:
    """Return ½ Σ_c |softmax(y)_c - softmax(ŷ)_c|, the share of probability that is misplaced."""
    return np.abs(softmax(model) - softmax(surrogate)).sum(axis=-1) / 2


def top1(model: Array, surrogate: Array) -> Array:
    """Return 100 where both rank the same class first, and otherwise 0."""
    return 100.0 * (model.argmax(axis=-1) == surrogate.argmax(axis=-1))


def rank_correlation(model: Array, surrogate: Array) -> Array:
    """Return Spearman's ρ with average ranks for ties, and 0 where either side is constant."""
    middle = (model.shape[-1] + 1) / 2
    first, second = (average_ranks(logits) - middle for logits in (model, surrogate))
    scale = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    return (first * second).sum(axis=-1) / np.where(scale > 0, scale, 1)


def agreement(model: Array, surrogate: Array) -> Array:
    """Return the percentage of attributes that both call present, or both absent."""
    return 100.0 * ((model > 0) == (surrogate > 0)).mean(axis=-1)
