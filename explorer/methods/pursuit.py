"""Pursuit: every class's NMF concepts in one dictionary, of which each image uses K.

It is this project's own arrangement of standard parts: ICE's concepts (Zhang et al., 2021) and
non-negative orthogonal matching pursuit.

1. Each class's cells are factorised into five concepts, or more where classes are few. Signed
   features get semi-NMF.
2. Near-duplicates, such as many classes' blank backgrounds, are merged into their mean.
3. P(h) is the code of h over the K concepts that pursuit chooses, and α_ck = w_c·v_k.

The head enters only through α, so a bar is a pictured concept's presence times its weight. The
dictionary does not depend on K. Below the last layer, α is fitted to the logits instead.

Departures: none, since it is not a published method.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import MAX_K, PATCH_COUNT, Bank, to_half_precision
from explorer.concepts.cell_codes import pursuit_scores
from explorer.concepts.patches import no_patches
from explorer.concepts.projections import Pursuit
from explorer.concepts.solvers.matching_pursuit import Dictionary
from explorer.concepts.solvers.ridge import ridge
from explorer.concepts.solvers.subspaces import unit_rows
from explorer.errors import UserError
from explorer.methods.base import Method, Source
from explorer.methods.class_factors import class_factors, starting_point
from explorer.methods.shared_bank import shared_bank

CONCEPTS_A_CLASS = 5
SMALLEST_DICTIONARY = 60
DUPLICATE_COSINE = 0.9


def prepare(source: Source) -> Arrays:
    """The dictionary's (M, D) `vectors` and their `patches`.

    The options "concepts_a_class" and "duplicate_cosine" replace the defaults.
    """
    count = int(source.options.get("concepts_a_class", concepts_a_class(len(source.groups))))
    factors = (
        class_factors(source, each, starting_point(source, each), count) for each in source.groups
    )
    found = [(vectors, patches) for vectors, patches in factors if len(vectors)]
    return merged_dictionary(found, source.options.get("duplicate_cosine", DUPLICATE_COSINE))


def concepts_a_class(classes: int) -> int:
    """How many concepts each class brings to the dictionary."""
    return min(max(CONCEPTS_A_CLASS, math.ceil(SMALLEST_DICTIONARY / classes)), MAX_K)


def merged_dictionary(found: Sequence[tuple[Array, Array]], cosine: float) -> Arrays:
    """`vectors` and `patches`, from each class's unit vectors and their patches."""
    if not found:
        raise UserError("No training image has any feature to make concepts of; add images.")
    vectors, patches = (np.concatenate(arrays) for arrays in zip(*found, strict=True))
    families = duplicates(vectors, cosine)
    merged = unit_rows(np.array([vectors[family].mean(axis=0) for family in families]))
    return {
        "vectors": to_half_precision(merged),
        "patches": np.array([_in_turn(patches[family]) for family in families]),
    }


def fit(source: Source, prepared: Arrays, k: int) -> Bank:
    vectors = prepared["vectors"]
    projection, facts = Pursuit(Dictionary(vectors), k), {"dictionary": float(len(vectors))}
    importances = source.readout.weight @ vectors.T
    if source.examples:
        scores, logits = source.examples(partial(pursuit_scores, projection, vectors))
        importances, _ = ridge(scores, logits - source.readout.bias, intercept=False)
    usage = np.zeros_like(importances)
    for group in source.groups:
        if len(group.images):
            presence = projection.dictionary.codes(group.pooled(), k).mean(axis=0)
            usage[group.target] = presence * np.abs(importances[group.target])
    return shared_bank(projection, vectors, importances, usage, prepared["patches"], k, facts)


def duplicates(vectors: Array, cosine: float) -> list[Array]:
    """The (M, D) unit vectors' indices, in families that lie within `cosine` of one member.

    The vector with the most neighbours founds a family first. Families keep the vectors' order.
    """
    near = (vectors @ vectors.T > cosine) | np.eye(len(vectors), dtype=bool)
    free, families = np.ones(len(vectors), dtype=bool), []
    for founder in np.argsort(-near.sum(axis=1), kind="stable"):
        if free[founder]:
            families.append(np.flatnonzero(free & near[founder]))
            free[families[-1]] = False
    return sorted(families, key=min)


def _in_turn(patches: Array) -> Array:
    """(PATCH_COUNT, 4) from (members, PATCH_COUNT, 4): each one's best, then each one's next."""
    offered = patches.transpose(1, 0, 2).reshape(-1, 4)
    offered = offered[offered[:, 0] >= 0]
    _, first_in_image = np.unique(offered[:, 0], return_index=True)
    chosen, (kept,) = offered[np.sort(first_in_image)[:PATCH_COUNT]], no_patches(1)
    kept[: len(chosen)] = chosen
    return kept


PURSUIT = Method(
    name="pursuit",
    title="Pursuit",
    summary="This project's own method: pools every class's concepts, and describes an image by "
    "the K that best rebuild it. Its scores never see the head.",
    revision=1,
    scope="shared",
    prepare=prepare,
    fit=fit,
    prepare_seconds=0.3,
    fit_seconds=lambda k: 0.01,
    one_dictionary=True,
)
