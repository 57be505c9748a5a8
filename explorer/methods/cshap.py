"""ConceptSHAP (Yeh et al., 2020): shared concepts learned for completeness, weighed by Shapley.

100 concepts and a decoder are trained to recover the model's predictions. For class c, a set of
concepts is worth the number of class-c images that it recovers, over all images; α is each
concept's Shapley value in that game. For an attribute it is worth the share of all images'
answers that it recovers for that attribute. As in SURF's benchmark, a class keeps the K concepts
with the largest |α|, and P = Vh.

Departures: concepts are learned on pooled embeddings, not cells, for 1,500 steps; the head is
folded into the decoder; a coalition is valued by masking, without retraining, on up to 20
training images a class; 2,048 coalitions are drawn, not 100; and near-duplicates are not removed.
"""

from collections.abc import Callable

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.projections import Linear
from explorer.methods.base import Method, Source
from explorer.methods.shared_bank import dictionary_patches, shared_bank

CONCEPT_COUNT = 100
_COALITIONS = 2048
_VALUED_IMAGES = 20


def kernel_shap(value: Callable[[Array], Array], players: int, coalitions: int, seed: int) -> Array:
    """Estimate (players, games) Shapley values, which add up to value(all) - value(none).

    Coalitions are drawn from the Shapley kernel, each with its complement, so the regression
    needs no weights.

    Args:
        value: A boolean (players,) coalition to its (games,) values.
    """
    random = np.random.default_rng(seed)
    sizes = np.arange(1, players)
    kernel = 1 / (sizes * (players - sizes))
    drawn = random.choice(sizes, coalitions // 2, p=kernel / kernel.sum())
    halves = random.permuted(np.arange(players) < drawn[:, None], axis=1)
    members = np.concatenate([halves, ~halves])

    nothing = value(np.zeros(players, dtype=bool))
    even_share = (value(np.ones(players, dtype=bool)) - nothing) / players
    counts = members.sum(axis=1, keepdims=True)
    surplus = np.array([value(coalition) for coalition in members]) - nothing - counts * even_share
    # Centred rows confine the solution to deviations from the even share that sum to zero.
    deviations = np.linalg.lstsq(members - counts / players, surplus, rcond=1e-10)[0]
    return even_share + deviations


def prepare(source: Source) -> Arrays:
    """Learn the shared concepts, with their patches and their Shapley values for each class."""
    from explorer.concepts.solvers.completeness import learn_concepts

    class_count = len(source.groups)
    pooled = {group.target: group.pooled() for group in source.groups if len(group.images)}
    embeddings = np.concatenate(list(pooled.values()))
    if source.outputs.exclusive:
        predictions = np.repeat(list(pooled), [len(rows) for rows in pooled.values()])
    else:
        predictions = embeddings @ source.readout.weight.T + source.readout.bias > 0
    learned = learn_concepts(embeddings, predictions, class_count, CONCEPT_COUNT, source.seed)

    valued = np.concatenate([np.arange(len(rows)) < _VALUED_IMAGES for rows in pooled.values()])
    scores, answers = learned.scores(embeddings[valued]), predictions[valued]

    def recovered(coalition: Array) -> Array:
        right = learned.recovers(scores, coalition, answers)
        if source.outputs.exclusive:
            return np.bincount(answers[right], minlength=class_count) / len(answers)
        return right.mean(axis=0) / class_count

    vectors = to_half_precision(learned.vectors)
    mean_scores = np.zeros((class_count, CONCEPT_COUNT))
    for target, rows in pooled.items():
        mean_scores[target] = np.abs(rows @ vectors.T).mean(axis=0)
    return {
        "vectors": vectors,
        "shapley": kernel_shap(recovered, CONCEPT_COUNT, _COALITIONS, source.seed).T,
        "mean_scores": mean_scores,
        "patches": dictionary_patches(source, Linear(), vectors),
        "recovered": np.array(recovered(np.ones(CONCEPT_COUNT, dtype=bool)).sum()),
    }


def fit(source: Source, prepared: Arrays, k: int) -> Bank:
    """Keep each class's K concepts with the largest Shapley values, of either sign."""
    shapley = prepared["shapley"]
    rank = np.argsort(-np.abs(shapley), axis=1, kind="stable").argsort(axis=1)
    importances = np.where(rank < k, shapley, 0)
    usage = np.abs(importances) * prepared["mean_scores"]
    facts = {"recovered_share": float(prepared["recovered"])}
    return shared_bank(
        Linear(), prepared["vectors"], importances, usage, prepared["patches"], k, facts
    )


CSHAP = Method(
    name="cshap",
    title="C-SHAP",
    summary="Learns 100 concepts for all classes, and keeps those with the largest Shapley "
    "values for each.",
    revision=1,
    scope="shared",
    prepare=prepare,
    fit=fit,
    prepare_seconds=0.4,
    needs_discrete_outputs=True,
)
