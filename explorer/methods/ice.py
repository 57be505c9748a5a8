"""ICE (Zhang et al., 2021): NMF of the feature map's cells.

α_k = w·v_k, the derivative of the logit along the concept, so the surrogate is the head
applied to the reconstruction of h.

Departures: the derivative is exact, not a finite difference; NMF is full-batch HALS; and, as
SURF defines it, the projection codes the pooled embedding, not each cell.
"""

import numpy as np

from explorer.arrays import Arrays
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.projections import NonNegative
from explorer.methods.base import Method, Source
from explorer.methods.class_factors import class_factors, starting_point


def prepare(source: Source) -> Arrays:
    """Return the singular vectors of a class's cells, from which its NMF starts at every K."""
    return starting_point(source, source.group)


def fit(source: Source, prepared: Arrays, k: int) -> Bank:
    """Factorise one class's cells into up to K concepts, weighed by α = w·v."""
    # The surrogate ignores V's scale, so unit length makes the importances comparable.
    vectors, patches = class_factors(source, source.group, prepared, k)
    vectors, target = to_half_precision(vectors), source.group.target
    importances = vectors @ source.readout.weight[target]
    order = np.argsort(-importances, kind="stable")
    return Bank.for_class(
        target, k, NonNegative(), vectors[order], importances[order], patches[order]
    )


ICE = Method(
    name="ice",
    title="ICE",
    summary="Factorises the cells of the feature map, and weighs each concept by how fast the "
    "logit rises along it.",
    revision=1,
    scope="class",
    prepare=prepare,
    fit=fit,
    prepare_seconds=0.15,
    fit_seconds=lambda k: 0.06 + 0.015 * k,
    needs_nonnegative_features=True,
)
