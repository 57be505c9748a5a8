"""Reference explanations made from the head alone, which give a table of scores its scale."""

import numpy as np

from explorer.arrays import Array, Arrays, unit_rows
from explorer.concepts.bank import Bank
from explorer.concepts.patches import no_patches
from explorer.concepts.projections import Linear
from explorer.methods.base import Method, Source


def _bank(vectors: Array, importances: Array) -> Bank:
    """From (C, K, D) vectors and (C, K) importances."""
    k = vectors.shape[1]
    return Bank.join(
        [
            Bank.for_class(target, k, Linear(), vectors[target], importances[target], no_patches(k))
            for target in range(len(vectors))
        ]
    )


def _perfect(source: Source, prepared: Arrays, k: int) -> Bank:
    """v = w/‖w‖ and α = ‖w‖."""
    weight = source.readout.weight[:, None]
    return _bank(unit_rows(weight), np.linalg.norm(weight, axis=-1))


def _random_importance(source: Source, prepared: Arrays, k: int) -> Bank:
    """v = w/‖w‖, and α uniform in [0, 1)."""
    weight = source.readout.weight[:, None]
    return _bank(unit_rows(weight), np.random.default_rng(source.seed).random(weight.shape[:2]))


def _random(source: Source, prepared: Arrays, k: int) -> Bank:
    """v a unit-length Gaussian, and α uniform in [0, 1)."""
    random = np.random.default_rng(source.seed)
    classes, width = source.readout.weight.shape
    importances = random.random((classes, k))
    return _bank(unit_rows(random.standard_normal((classes, k, width))), importances)


def _bias_only(source: Source, prepared: Arrays, k: int) -> Bank:
    classes, width = source.readout.weight.shape
    return _bank(np.empty((classes, 0, width)), np.empty((classes, 0)))


PERFECT = Method(
    name="perfect",
    title="Perfect",
    summary="The head's own weight vector as the only concept: no error, and nothing explained.",
    revision=1,
    scope="control",
    fit=_perfect,
    reads_head=True,
    fixed_k=1,
)
RANDOM_IMPORTANCE = Method(
    name="random-importance",
    title="Random importance",
    summary="The perfect concept with a random importance.",
    revision=1,
    scope="control",
    fit=_random_importance,
    reads_head=True,
    fixed_k=1,
)
RANDOM = Method(
    name="random",
    title="Random",
    summary="Random directions with random importances.",
    revision=1,
    scope="control",
    fit=_random,
)
BIAS_ONLY = Method(
    name="bias-only",
    title="Bias only",
    summary="No concepts at all: what a method scores by saying nothing.",
    revision=1,
    scope="control",
    fit=_bias_only,
    fixed_k=0,
)
SANITY_CONTROLS = (PERFECT, RANDOM_IMPORTANCE, RANDOM)
