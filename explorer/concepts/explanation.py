"""The explanation of one image for one class. Pages, figures and exports all read this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank
from explorer.concepts.likeness import LEAST_PRESENCE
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


@dataclass(frozen=True, kw_only=True)
class Bars:
    """The terms of one image's surrogate logit: A concepts, in the bank's order, and constants.

    Attributes:
        concepts: (A,) their indices in the bank.
        scores: (A,) how present each is, P(h).
        contributions: (A,) signed, α · P(h).
        offset: w·μ, where the bank has an offset.
        typical: Whether the `constant` is the model's answer to a typical photo, so that the bars
            are what sets this photo apart.
    """

    target: int
    concepts: Array
    scores: Array
    contributions: Array
    bias: float
    offset: float | None = None
    typical: bool = False

    @property
    def constant(self) -> float:
        """Return the part of the surrogate logit that is the same on every image."""
        return self.bias + (self.offset or 0)

    @property
    def surrogate_logit(self) -> float:
        """Return the total of the bars and the constant."""
        return self.constant + float(self.contributions.sum())


@dataclass(frozen=True, kw_only=True)
class Explanation(Bars):
    """A class's bars on one image, with where each concept responds and the model's own logit.

    Attributes:
        heatmaps: (A, G, G) where each responds.
        head_weights: (A,) w·v, the change in the true logit along each concept.
        pictured: (A,) `pictured_contributions`, where the patches show other factors than the
            ones that are scored.
        presence: (A,) how like each concept the photo is, where its own examples have 1. It is NaN
            where the examples are not measured, and None until `Examples.with_presence`.
    """

    heatmaps: Array
    head_weights: Array
    model_logit: float
    pictured: Array | None
    presence: Array | None = None

    @property
    def loose(self) -> Array:
        """Return (A,) whether each concept is only loosely like anything in the photo."""
        if self.presence is None:
            return np.zeros(len(self.concepts), dtype=bool)
        return self.presence < LEAST_PRESENCE

    @property
    def sobol_indices(self) -> Array:
        """Return this image's own (A,) total Sobol indices, as CRAFT defines them."""
        return sobol_indices(self.heatmaps.mean(axis=(1, 2)) * self.head_weights)


def sobol_indices(effects: Array) -> Array:
    """Return the total Sobol indices of y = b + Σ_k m_k a_k under independent, like masks m_k.

    The function is additive, so the index is a_k² / Σ_l a_l², along the last axis of the
    effects a. It is zero throughout where no concept has any effect.
    """
    squares = np.square(effects, dtype=np.float64)
    total = squares.sum(axis=-1, keepdims=True)
    return squares / np.where(total > 0, total, 1)


def pictured_contributions(factors: Array, weight: Array, embeddings: Array) -> Array:
    """Return (N, K) α_k u_k, the bars as they would be if they counted what the patches show.

    u are the non-negative codes of (N, D) embeddings over the (K, D) factors, and α_k = w·v_k.
    """
    codes = NonNegative().scores(embeddings.astype(np.float64), factors[None])[:, 0]
    return codes * (factors @ weight)


def unillustrated_share(factors: Array, weight: Array, embeddings: Array) -> Array:
    """Return the (N,) share of the logit that the pictured factors leave out.

    It is |ρ| / (|ρ| + Σ_k |α_k u_k|), where ρ = y - b - Σ_k α_k u_k. It compares totals, so it can
    be small while the `mismatch` of the bars is large.
    """
    shown = pictured_contributions(factors, weight, embeddings)
    rest = np.abs(embeddings.astype(np.float64) @ weight - shown.sum(axis=1))
    return rest / np.maximum(rest + np.abs(shown).sum(axis=1), 1e-30)


def mismatch(bars: Array, pictured: Array) -> Array:
    """Return Σ_k |bar_k - α_k u_k| / Σ_k |bar_k|, along the last axis."""
    return np.abs(bars - pictured).sum(axis=-1) / np.maximum(np.abs(bars).sum(axis=-1), 1e-30)


def unexplained_map(explanation: Explanation, cells: Array, weight: Array) -> Array:
    """Return (G, G): what each of (G, G, D) cells adds to the logit, less the bars' part there.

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
    """Explain why the model gives this class its logit."""
    return explain_sum(bank, readout, embedding, {target: 1})


def contrast(
    bank: Bank, readout: Readout, embedding: Embedding, target: int, rival: int
) -> Explanation:
    """Explain why `target` rather than `rival`: each term is the first's less the second's.

    Only a shared dictionary gives the two classes the same concepts and scores.
    """
    if not bank.shared or target == rival:
        raise ValueError("A contrast needs a shared dictionary and two different classes.")
    return explain_sum(bank, readout, embedding, {target: 1, rival: -1})


def speaking_concepts(bank: Bank, targets: Sequence[int], scores: Array) -> Array:
    """Return the (A,) concepts that get a bar for these classes, given an image's (K,) scores."""
    if bank.projection.active:
        return np.flatnonzero(scores)
    rows = [bank.row(target) for target in targets]
    return np.flatnonzero(((bank.usage[rows] > 0) | (bank.importances[rows] != 0)).any(axis=0))


def bars_of(bank: Bank, baseline: Array, scores: Array, signs: Mapping[int, int]) -> Bars:
    """Return the bars of a signed sum of logits, whose first class is its target.

    `scores` (K,) are of that class's concepts, and `baseline` (C,) is where every sum starts.
    """
    targets, sign = list(signs), np.array(list(signs.values()), dtype=np.float64)
    rows, concepts = list(map(bank.row, targets)), speaking_concepts(bank, targets, scores)
    return Bars(
        target=targets[0],
        concepts=concepts,
        scores=scores[concepts],
        contributions=scores[concepts] * (sign @ bank.importances[rows][:, concepts]),
        bias=float(sign @ baseline[targets]),
        offset=float(sign @ bank.offset.logits[rows]) if bank.offset else None,
        typical=bank.is_centred,
    )


def explain_sum(
    bank: Bank,
    readout: Readout,
    embedding: Embedding,
    signs: Mapping[int, int],
    scores: Array | None = None,
) -> Explanation:
    """Explain a signed sum of logits at the last layer. Its first class is its target.

    The target's (K,) `scores` are worked out unless they are given.
    """
    targets, sign = list(signs), np.array(list(signs.values()), dtype=np.float32)
    target, weight = targets[0], sign @ readout.weight[targets]
    if scores is None:
        presence = bank.presence(embedding.cells[None])
        scores = bank.set_scores(embedding.pooled[None], bank.set_of(target), presence)[0]
    bars, pictured = bars_of(bank, readout.bias, scores, signs), None
    if bank.pictured is not None:
        factors = bank.pictured[bank.row(target)]
        pictured = pictured_contributions(factors, weight, embedding.pooled[None])[0, bars.concepts]
    return Explanation(
        **vars(bars),
        heatmaps=bank.heatmaps(embedding.cells, target, bars.concepts).transpose(2, 0, 1),
        head_weights=bank.vectors[bank.set_of(target), bars.concepts] @ weight,
        model_logit=float(sign @ embedding.logits[targets]),
        pictured=pictured,
    )
