"""The explanation of one image for one class. Pages, figures and exports all read this."""

from collections.abc import Sequence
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
        pictured: (A,) `pictured_contributions`, where the patches show other factors than the
            ones that are scored.
        offset: w·μ, where the bank has an offset.
    """

    target: int
    concepts: Array
    scores: Array
    contributions: Array
    heatmaps: Array
    head_weights: Array
    bias: float
    model_logit: float
    pictured: Array | None
    offset: float | None = None

    @property
    def constant(self) -> float:
        """The part of the surrogate logit that is the same on every image."""
        return self.bias + (self.offset or 0)

    @property
    def surrogate_logit(self) -> float:
        return self.constant + float(self.contributions.sum())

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


def pictured_contributions(factors: Array, weight: Array, embeddings: Array) -> Array:
    """(N, K): α_k u_k, what the bars would be if they counted what the patches show.

    u are the non-negative codes of (N, D) embeddings over the (K, D) factors, and α_k = w·v_k.
    """
    codes = NonNegative().scores(embeddings.astype(np.float64), factors[None])[:, 0]
    return codes * (factors @ weight)


def unillustrated_share(factors: Array, weight: Array, embeddings: Array) -> Array:
    """(N,): |ρ| / (|ρ| + Σ_k |α_k u_k|), where ρ = y - b - Σ_k α_k u_k.

    It compares totals, so it can be small while the `mismatch` of the bars is large.
    """
    shown = pictured_contributions(factors, weight, embeddings)
    rest = np.abs(embeddings.astype(np.float64) @ weight - shown.sum(axis=1))
    return rest / np.maximum(rest + np.abs(shown).sum(axis=1), 1e-30)


def mismatch(bars: Array, pictured: Array) -> Array:
    """Σ_k |bar_k - α_k u_k| / Σ_k |bar_k|, along the last axis."""
    return np.abs(bars - pictured).sum(axis=-1) / np.maximum(np.abs(bars).sum(axis=-1), 1e-30)


def unexplained_map(explanation: Explanation, cells: Array, weight: Array) -> Array:
    """(G, G): what each of the (G, G, D) cells adds to the logit, less what the bars put there.

    Each bar is spread as its heatmap is. Where the head reads the cells' mean, the map's mean is
    exactly the model's logit less the surrogate's.
    """
    responses = (
        explanation.heatmaps * np.where(explanation.scores < 0, -1, 1)[:, None, None]
    ).clip(min=0)
    means = responses.mean(axis=(1, 2), keepdims=True, dtype=np.float64)
    shares = np.divide(responses, means, out=np.ones(responses.shape), where=means > 0)
    shown = np.tensordot(explanation.contributions, shares, 1)
    return cells.astype(np.float32) @ weight - (explanation.offset or 0) - shown


def explain(bank: Bank, readout: Readout, embedding: Embedding, target: int) -> Explanation:
    """Why the model gives this class its logit."""
    return _explain(bank, readout, embedding, {target: 1})


def contrast(
    bank: Bank, readout: Readout, embedding: Embedding, target: int, rival: int
) -> Explanation:
    """Why `target` rather than `rival`: each term is the first's less the second's.

    Only a shared dictionary gives the two classes the same concepts and scores.
    """
    if not bank.shared or target == rival:
        raise ValueError("A contrast needs a shared dictionary and two different classes.")
    return _explain(bank, readout, embedding, {target: 1, rival: -1})


def speaking_concepts(bank: Bank, targets: Sequence[int], scores: Array) -> Array:
    """(A,) the concepts that get a bar for these classes, given an image's (K,) scores."""
    if bank.projection.active:
        return np.flatnonzero(scores)
    rows = [bank.row(target) for target in targets]
    return np.flatnonzero(((bank.usage[rows] > 0) | (bank.importances[rows] != 0)).any(axis=0))


def _explain(
    bank: Bank, readout: Readout, embedding: Embedding, signs: dict[int, int]
) -> Explanation:
    """The explanation of a signed sum of logits, whose first class is its target."""
    targets, sign = list(signs), np.array(list(signs.values()), dtype=np.float32)
    target, rows = targets[0], [bank.row(each) for each in targets]
    vectors, weight = bank.vectors[bank.set_of(target)], sign @ readout.weight[targets]
    scores = bank.set_scores(embedding.pooled[None], bank.set_of(target))[0]
    concepts = speaking_concepts(bank, targets, scores)
    pictured = None
    if bank.pictured is not None:
        factors = bank.pictured[rows[0]]
        pictured = pictured_contributions(factors, weight, embedding.pooled[None])[0, concepts]
    importances = sign @ bank.importances[rows][:, concepts].astype(np.float64)
    return Explanation(
        target,
        concepts,
        scores[concepts],
        contributions=scores[concepts] * importances,
        heatmaps=bank.heatmaps(embedding.cells, target, concepts).transpose(2, 0, 1),
        head_weights=vectors[concepts] @ weight,
        bias=float(sign @ readout.bias[targets].astype(np.float64)),
        model_logit=float(sign @ embedding.logits[targets]),
        pictured=pictured,
        offset=float(sign @ bank.offset.logits[rows]) if bank.offset else None,
    )
