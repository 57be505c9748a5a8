"""The explanation of one image for one class. Pages, figures and exports all read this."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank
from explorer.concepts.projections import NonNegative
from explorer.models.layers import Readout


@dataclass(frozen=True)
class Embedding:
    """One image at one layer, and what the model says of it.

    Attributes:
        pooled: (D,) the embedding h that concepts are scored on.
        cells: (G, G, D) local embeddings, for heatmaps.
        logits: (C,) the model's true outputs.
    """

    pooled: Array
    cells: Array
    logits: Array


@dataclass(frozen=True)
class Explanation:
    """The A concepts that speak for a class on one image, in the bank's order.

    Attributes:
        concepts: (A,) their indices in the bank.
        scores: (A,) how present each is, P(h).
        contributions: (A,) signed, α · P(h).
        heatmaps: (A, G, G) where each responds.
        head_weights: (A,) w·v, the change in the true logit along each concept.
        unillustrated: See `unillustrated_share`. None where the bank has no pictured factors.
    """

    target: int
    concepts: Array
    scores: Array
    contributions: Array
    heatmaps: Array
    head_weights: Array
    bias: float
    model_logit: float
    unillustrated: float | None

    @property
    def surrogate_logit(self) -> float:
        return self.bias + float(self.contributions.sum())

    @property
    def sobol_indices(self) -> Array:
        """(A,) this image's own total Sobol indices, as CRAFT defines them."""
        return sobol_indices(self.heatmaps.mean(axis=(1, 2)) * self.head_weights)


def sobol_indices(effects: Array) -> Array:
    """Total Sobol indices of y = b + Σ_k m_k a_k under independent, like masks m_k.

    The function is additive, so the index is a_k² / Σ_l a_l², along the last axis of the
    effects a. It is zero throughout where no concept has any effect.
    """
    squares = np.square(effects, dtype=np.float64)
    total = squares.sum(axis=-1, keepdims=True)
    return squares / np.where(total > 0, total, 1)


def unillustrated_share(factors: Array, weight: Array, embeddings: Array) -> Array:
    """|ρ| / (|ρ| + Σ_k |α_k u_k|): how much of a class's evidence its patches do not show.

    u are the non-negative codes of (N, D) embeddings over the (K, D) factors, α_k = w·v_k, and
    ρ = y - b - Σ_k α_k u_k. Returns (N,) shares from 0 to 1.
    """
    embeddings = embeddings.astype(np.float64)
    shown = NonNegative().scores(embeddings, factors[None])[:, 0] * (factors @ weight)
    rest = np.abs(embeddings @ weight - shown.sum(axis=1))
    return rest / np.maximum(rest + np.abs(shown).sum(axis=1), 1e-30)


def explain(bank: Bank, readout: Readout, embedding: Embedding, target: int) -> Explanation:
    vectors, row = bank.vectors[bank.set_of(target)], bank.row(target)
    scores = bank.projection.scores(embedding.pooled[None].astype(np.float64), vectors[None])[0, 0]
    if bank.projection.active:
        concepts = np.flatnonzero(scores)
    else:
        concepts = np.flatnonzero((bank.usage[row] > 0) | (bank.importances[row] != 0))
    share = None
    if bank.pictured is not None:
        (share,) = unillustrated_share(
            bank.pictured[row], readout.weight[target], embedding.pooled[None]
        )
    return Explanation(
        target,
        concepts,
        scores[concepts],
        contributions=scores[concepts] * bank.importances[row, concepts],
        heatmaps=bank.heatmaps(embedding.cells, target).transpose(2, 0, 1)[concepts],
        head_weights=vectors[concepts] @ readout.weight[target],
        bias=float(readout.bias[target]),
        model_logit=float(embedding.logits[target]),
        unillustrated=share,
    )
