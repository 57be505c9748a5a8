"""Beyond faithfulness: whether concepts look different from each other, and whether they recur."""

import numpy as np

from explorer.arrays import Array
from explorer.concepts.solvers.subspaces import unit_rows

PATCHES_A_CONCEPT = 6


def distinctness(embeddings: Array, concepts: Array, images: Array) -> float | None:
    """Mean cosine between patches of one concept, minus that between patches of different ones.

    From n patches' (n, E) embeddings by an independent model, and the (n,) concept and image of
    each. Pairs from one image are left out. None if either kind of pair is lacking, as it is below
    two concepts.
    """
    cosines = unit_rows(embeddings) @ unit_rows(embeddings).T
    apart, alike = images[:, None] != images, concepts[:, None] == concepts
    within, between = cosines[apart & alike], cosines[apart & ~alike]
    return float(within.mean() - between.mean()) if len(within) and len(between) else None


def matched_cosine(first: Array, second: Array) -> float | None:
    """Mean |cosine| under the best one-to-one matching of two sets of concepts (rows).

    A concept without a partner counts as zero. None if both sets are empty.
    """
    from scipy.optimize import linear_sum_assignment

    cosines = np.abs(unit_rows(first) @ unit_rows(second).T)
    matched = cosines[linear_sum_assignment(cosines, maximize=True)]
    return float(matched.sum() / max(cosines.shape)) if max(cosines.shape) else None
