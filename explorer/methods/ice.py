"""ICE (Zhang et al., 2021): NMF of the feature map's cells.

α_k = w·v_k, the derivative of the logit along the concept, so the surrogate is the head
applied to the reconstruction of h.

Departures: the derivative is exact, not a finite difference; NMF is full-batch HALS; and, as
SURF defines it, the projection codes the pooled embedding, not each cell.
"""

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.nmf import factorise, svd_start
from explorer.concepts.patches import peak_patches
from explorer.concepts.projections import NonNegative
from explorer.methods.base import Method, Source
from explorer.methods.empty import empty_bank


def prepare(source: Source) -> Arrays:
    if not len(source.group.images):
        return {}
    return svd_start(_rows(source.group.cells()), source.seed)


def fit(source: Source, prepared: Arrays, k: int) -> Bank:
    if not prepared or not len(prepared["left"]):
        return empty_bank(source, k, NonNegative())
    group = source.group
    cells = group.cells()
    codes, vectors = factorise(_rows(cells), prepared, k)

    # The surrogate ignores V's scale, so unit length makes the importances comparable.
    lengths = np.linalg.norm(vectors, axis=1)
    vectors, codes = to_half_precision(vectors / lengths[:, None]), codes * lengths
    importances = vectors @ source.readout.weight[group.target]
    order = np.argsort(-importances, kind="stable")
    patches = peak_patches(group.images, codes[:, order].reshape(*cells.shape[:3], -1))
    return Bank.for_class(
        group.target, k, NonNegative(), vectors[order], importances[order], patches
    )


def _rows(cells: Array) -> Array:
    return cells.reshape(-1, cells.shape[-1])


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
