"""FACE (Faithful Automatic Concept Extraction): NMF of crops that keeps the model's predictions.

With A the pooled embeddings of CRAFT's crops, embedded at their own size, U, V >= 0 minimise

    mean (A - UV)² + λ · mean KL(softmax head(A) ‖ softmax head(UV))

P(h) = (VVᵀ)⁺Vh, so scores can be negative, and α is the mean total Sobol index, as in CRAFT. The
bank's vectors are the rows of (VVᵀ)⁺V, whose dot products with h are those scores.

Departures: a cheap setting. Crops come from the first few images of a class. Adam takes 100 steps
from the converged NMF, not up to 22,000 from the SVD. λ is that of the authors' demo, 1e-5; the
option "weight" replaces it. The Sobol indices are computed in closed form.
"""

import numpy as np

from explorer.arrays import Arrays
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.explanation import sobol_indices
from explorer.concepts.patches import best_boxes
from explorer.concepts.projections import Linear
from explorer.concepts.solvers.nmf import factorise, svd_start
from explorer.methods.base import Method, Source
from explorer.methods.craft import CROP_BOXES
from explorer.methods.empty import empty_bank

DIVERGENCE_WEIGHT = 1e-5


def prepare(source: Source) -> Arrays:
    if not len(source.group.images):
        return {}
    crops = source.group.crops(CROP_BOXES, enlarged=False)
    return crops._asdict() | svd_start(crops.embeddings, source.seed)


def fit(source: Source, prepared: Arrays, k: int) -> Bank:
    from explorer.concepts.solvers.aligned_nmf import align

    if not prepared:
        return empty_bank(source, k, Linear())
    group, crops = source.group, prepared["embeddings"]
    codes, factors = factorise(crops, prepared, k)
    if not len(factors):
        return empty_bank(source, k, Linear())
    weight = source.options.get("weight", DIVERGENCE_WEIGHT)
    codes, factors = align(crops, codes, factors, source.readout, weight)
    vectors = to_half_precision(np.linalg.pinv(factors).T)

    effects = (group.pooled() @ vectors.T) * (factors @ source.readout.weight[group.target])
    importances = sobol_indices(effects).mean(axis=0)
    order = np.argsort(-importances, kind="stable")
    patches = best_boxes(prepared["images"], prepared["boxes"][:, None], codes[:, order])
    return Bank.for_class(group.target, k, Linear(), vectors[order], importances[order], patches)


FACE = Method(
    name="face",
    title="FACE",
    summary="Factorises embeddings of small crops while keeping the model's predictions for them, "
    "and weighs concepts by Sobol indices.",
    revision=1,
    scope="class",
    prepare=prepare,
    fit=fit,
    prepare_seconds=0.1,
    fit_seconds=lambda k: 0.15 + 0.01 * k,
    pieces="small crops",
    needs_nonnegative_features=True,
    needs_classes=True,
    has_sobol_indices=True,
)
