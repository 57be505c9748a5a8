"""CRAFT (Fel et al., 2023): NMF of crop embeddings, with Sobol importances.

This is Xplique's variant, whose penalty applies in the fit and in the projection:
A ≈ UV minimises ½‖A - UV‖² + ½·0.01·(D‖U‖² + n‖V‖²), and V is never normalised. α_k is the
mean, over the class's images, of the concept's total Sobol index.

Departures: crops come from the first few images of a class, not all of them; the Sobol
indices are computed in closed form, not sampled; NMF is solved by HALS; and a concept's
example crops come from distinct images.
"""

import numpy as np

from explorer.arrays import Arrays
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.explanation import sobol_indices
from explorer.concepts.patches import best_boxes
from explorer.concepts.projections import NonNegative
from explorer.concepts.solvers.nmf import factorise, svd_start
from explorer.data.decoding.framing import VIEW_SIZE
from explorer.methods.base import Method, Source, empty_bank

PENALTY = 0.01
_CROP_SIDE = 64
_STARTS = range(0, VIEW_SIZE - _CROP_SIDE + 1, 51)
CROP_BOXES = np.array([(left, top, _CROP_SIDE) for top in _STARTS for left in _STARTS])


def prepare(source: Source) -> Arrays:
    """Embed crops of a class's first images, and find where their NMF starts."""
    if not len(source.group.images):
        return {}
    crops = source.group.crops(CROP_BOXES)
    return crops._asdict() | svd_start(crops.embeddings, source.seed)


def fit(source: Source, prepared: Arrays, k: int) -> Bank:
    """Factorise one class's crops into up to K concepts, weighed by their Sobol indices."""
    penalty = source.options.get("penalty", PENALTY)
    group, width = source.group, source.layer.width
    projection = NonNegative(ridge=penalty * width)
    if not prepared:
        return empty_bank(source, k, projection)
    codes, vectors = factorise(prepared["embeddings"], prepared, k, penalty)
    if not len(vectors):
        return empty_bank(source, k, projection)
    vectors = to_half_precision(vectors)

    cell_codes = projection.scores(group.cells().reshape(-1, width), vectors[None])
    mean_codes = cell_codes.reshape(len(group.images), -1, len(vectors)).mean(axis=1)
    effects = mean_codes * (vectors @ source.readout.weight[group.target])
    importances = sobol_indices(effects).mean(axis=0)

    order = np.argsort(-importances, kind="stable")
    patches = best_boxes(prepared["images"], prepared["boxes"][:, None], codes[:, order])
    return Bank.for_class(group.target, k, projection, vectors[order], importances[order], patches)


CRAFT = Method(
    name="craft",
    title="CRAFT",
    summary="Factorises embeddings of small crops, and weighs concepts by Sobol indices, "
    "which have no sign and add up to 1.",
    revision=1,
    scope="class",
    prepare=prepare,
    fit=fit,
    prepare_seconds=0.1,
    fit_seconds=lambda k: 0.05 + 0.008 * k,
    pieces="crops",
    needs_nonnegative_features=True,
    has_sobol_indices=True,
)
