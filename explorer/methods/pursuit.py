"""Pursuit: one dictionary for all classes, of which each image uses K concepts.

It is this project's own arrangement of standard parts: ICE's concepts (Zhang et al., 2021), the
method of optimal directions (Engan et al., 1999), and non-negative orthogonal matching pursuit, as
in Overcomplete's OMPSAE. MP-SAE, ITDA, DB-KSVD and SpLiCE are its relatives.

1. The cells of each predicted class are factorised into five concepts, or more where classes are
   few. Signed features get semi-NMF.
2. Near-duplicates, such as many classes' blank backgrounds, are merged into their mean.
3. The dictionary is refitted to what sets each image apart from a typical one, and its examples are
   found again. See `pursuit_refit`.
4. P(h) is the code of h over the K concepts that pursuit chooses among those that are present in
   the photo's cells, and α_ck = w_c·v_k.

Scores never read the head's weights, but fitting does see the model's predictions. The dictionary
does not depend on K. Below the last layer there is no step 3, pursuit chooses among all concepts,
and α is fitted to the logits.

Departures: none, since it is not a published method.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from explorer.arrays import Array, Arrays, unit_rows
from explorer.concepts.bank import MAX_K, PATCH_COUNT, Bank, check_size, to_half_precision
from explorer.concepts.cell_codes import pursuit_scores
from explorer.concepts.patches import no_patches
from explorer.concepts.projections import Pursuit
from explorer.concepts.solvers.matching_pursuit import Dictionary
from explorer.concepts.solvers.ridge import ridge
from explorer.errors import UserError
from explorer.methods.base import Method, Source
from explorer.methods.class_factors import class_factors
from explorer.methods.pursuit_refit import refitted
from explorer.methods.shared_bank import coded_bank

CONCEPTS_A_CLASS = 5
SMALLEST_DICTIONARY = 120
LARGEST_DICTIONARY = 12_000
DUPLICATE_COSINE = 0.9
_ROWS_AT_ONCE = 512


def prepare(source: Source) -> Arrays:
    """Return the dictionary's (M, D) `vectors` and their `patches`, and what `refitted` adds.

    The options "concepts_a_class", "duplicate_cosine" and "centred" replace the defaults.
    """
    check_size(len(source.groups), len(source.groups) * concepts_a_class(len(source.groups)))
    count = int(source.options.get("concepts_a_class", concepts_a_class(len(source.groups))))
    factors = source.each_group(lambda group: class_factors(source, group, None, count))
    found = [(vectors, patches) for vectors, patches in factors if len(vectors)]
    start = merged_dictionary(found, source.options.get("duplicate_cosine", DUPLICATE_COSINE))
    return start if source.examples else refitted(source, start)


def concepts_a_class(classes: int) -> int:
    """Return how many concepts each class brings to the dictionary."""
    wanted = max(CONCEPTS_A_CLASS, math.ceil(SMALLEST_DICTIONARY / classes))
    return min(wanted, MAX_K, max(1, LARGEST_DICTIONARY // classes))


def merged_dictionary(found: Sequence[tuple[Array, Array]], cosine: float) -> Arrays:
    """Return `vectors` and `patches`, from each class's unit vectors and their patches."""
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
    """Return the bank that chooses K of the prepared concepts for each image."""
    vectors, centre = prepared["vectors"], prepared.get("centre")
    dictionary = Dictionary(vectors, prepared.get("metric"))
    projection = Pursuit(dictionary, k, prepared.get("example_likeness"))
    importances = source.readout.weight @ vectors.T
    if source.examples:
        scores, logits = source.examples(partial(pursuit_scores, projection, vectors))
        importances, _ = ridge(scores, logits - source.readout.bias, intercept=False)
    facts = {"dictionary": float(len(vectors))}
    if "example_likeness" in prepared:
        facts["variant"] = float(centre is None)
    bank = coded_bank(source, projection, vectors, importances, prepared["patches"], k, centre)
    return replace(bank, facts=facts)


def duplicates(vectors: Array, cosine: float) -> list[Array]:
    """Return the (M, D) unit vectors' indices, in families within `cosine` of one member.

    The vector with the most neighbours founds a family first. Families keep the vectors' order.
    """
    near = [
        np.union1d(np.flatnonzero(row), [start + place])
        for start in range(0, len(vectors), _ROWS_AT_ONCE)
        for place, row in enumerate(vectors[start : start + _ROWS_AT_ONCE] @ vectors.T > cosine)
    ]
    free, families = np.ones(len(vectors), dtype=bool), []
    for founder in np.argsort([-len(each) for each in near], kind="stable"):
        if free[founder]:
            families.append(near[founder][free[near[founder]]])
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
    "K of those that are present in it. Its scores never read the head's weights.",
    revision=3,
    validates=True,
    scope="shared",
    prepare=prepare,
    fit=fit,
    prepare_seconds=0.6,
    fit_seconds=lambda k: 0.01,
    one_dictionary=True,
)
