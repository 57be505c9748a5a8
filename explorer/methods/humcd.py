"""HU-MCD (Grobrügge et al., 2025): MCD on segments that a person can recognise.

SAM's masks are made disjoint and each is embedded by layer masking. The unit-length embeddings
are clustered as in MCD, without outlier removal. A cluster's basis is the centred PCA of its
raw embeddings, up to 80% of the variance and at most D/K axes. The surrogate is MCD's.

Departures: the segmenter is SAM 2.1 (Hiera-tiny) at 512 px with a 6 x 6 point grid and lower
thresholds, not ViT-H with 32 x 32; it sees the classifier's centre crop of a class's first few
images (15 by default), not 400 whole ones; K is given, and clusters under 50 members are kept; and
heatmaps and patches show a subspace's relevance to the logit.
"""

import numpy as np

from explorer.arrays import Array, Arrays, unit_rows
from explorer.concepts.bank import Bank
from explorer.concepts.patches import best_boxes
from explorer.concepts.projections import Linear
from explorer.concepts.solvers.subspaces import (
    principal_axes,
    self_representation,
    spectral_clusters,
    spectral_embedding,
)
from explorer.methods.base import Method, Pieces, Source, empty_bank
from explorer.methods.mcd import GAMMA, subspace_bank

_VARIANCE_KEPT = 0.8


def prepare(source: Source) -> Arrays:
    """Return a class's embedded segments, and the eigenvectors that they are clustered by."""
    segments = source.group.segments()
    visible = segments.embeddings.any(axis=1)
    if visible.sum() < 2:
        return {}
    segments = Pieces(*(array[visible] for array in segments))
    coefficients = self_representation(unit_rows(segments.embeddings), GAMMA)
    return segments._asdict() | {"eigenvectors": spectral_embedding(coefficients)}


def fit(source: Source, prepared: Arrays, k: int) -> Bank:
    """Cluster one class's segments into up to K subspaces."""
    if not prepared:
        return empty_bank(source, k, Linear())
    embeddings = prepared["embeddings"]
    clusters = [embeddings[m] for m in spectral_clusters(prepared["eigenvectors"], k, source.seed)]

    def basis_of(members: Array) -> Array:
        variances, axes = principal_axes(members)
        before = variances.cumsum() - variances
        return axes[before < _VARIANCE_KEPT * variances.sum()][: max(1, members.shape[1] // k)]

    def patches_of(vectors: Array) -> Array:
        strengths = unit_rows(embeddings) @ vectors.T
        return best_boxes(prepared["images"], prepared["boxes"][:, np.newaxis], strengths)

    return subspace_bank(source, k, clusters, basis_of, patches_of)


HUMCD = Method(
    name="humcd",
    title="HU-MCD",
    summary="Clusters segments cut by Segment Anything into subspaces, so that concepts follow "
    "object parts.",
    revision=1,
    scope="class",
    reads_head=True,
    prepare=prepare,
    fit=fit,
    prepare_seconds=0.1,
    fit_seconds=lambda k: 0.05 + 0.003 * k,
    pieces="segments",
)
