"""MCD (Vielhaben et al., 2023): concepts as subspaces, found by sparse subspace clustering.

Unit-length cells are written as sparse combinations of each other (γ = 10); the quarter with
the largest ℓ₁ norms are dropped as outliers and the rest written again. Spectral clustering
gives K clusters, and centred PCA a basis for each, keeping variances above 5% of the largest.
h is decomposed obliquely over the bases. The complement is left out of the surrogate, so
ŷ = b + w·Πh, with Π the projection on their joint span.

Departures: a class's cells are sampled, 1,000 unless the workspace's settings allow more, where
SURF's benchmark takes up to 10,000; K is given, not raised until a completeness is reached; the
lasso is solved by ADMM, not LARS, for up to 1,000 cells; and heatmaps and patches show a
subspace's relevance to the logit, not the length of its component."""

from collections.abc import Callable, Sequence

import numpy as np

from explorer.arrays import Array, Arrays, unit_rows
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.patches import peak_patches
from explorer.concepts.projections import Linear
from explorer.concepts.solvers.subspaces import (
    oblique_relevances,
    principal_axes,
    self_representation,
    spectral_clusters,
    spectral_embedding,
)
from explorer.methods.base import Method, Source, empty_bank

GAMMA = 10
_INLIER_PERCENTILE = 75
_MIN_VARIANCE_RATIO = 0.05


def subspace_bank(
    source: Source,
    k: int,
    clusters: Sequence[Array],
    basis_of: Callable[[Array], Array],
    patches_of: Callable[[Array], Array],
) -> Bank:
    """Return a class's bank of subspaces, each as a unit vector v and an importance α.

    α v·h is the subspace's part of the logit.

    v is signed so that it scores its own cluster above zero, which leaves α to say whether the
    concept speaks for the class or against it. Clusters without any variance are dropped.

    Args:
        clusters: The (n_l, D) members of each cluster.
        basis_of: A cluster's members to its orthonormal (d_l, D) basis.
        patches_of: (K, D) vectors to their patches.
    """
    found = [(members, basis) for members in clusters if len(basis := basis_of(members))]
    if not found:
        return empty_bank(source, k, Linear())
    target = source.group.target
    bases = [basis for _, basis in found]
    relevances, span = oblique_relevances(bases, source.readout.weight[target])
    centres = np.array([members.mean(axis=0) for members, _ in found])
    on_own_cluster = (relevances * centres).sum(axis=1)
    importances = np.where(on_own_cluster < 0, -1, 1) * np.linalg.norm(relevances, axis=1)
    vectors = to_half_precision(relevances / np.where(importances, importances, 1)[:, None])

    order = np.argsort(-on_own_cluster, kind="stable")
    directions = np.array([len(basis) for basis in bases])[order]
    vectors, importances = vectors[order], importances[order]
    return Bank.for_class(
        target, k, Linear(), vectors, importances, patches_of(vectors), directions, span
    )


def prepare(source: Source) -> Arrays:
    """Sample a class's cells, and return the `inliers` and the `eigenvectors` that cluster them."""
    if not len(source.group.images):
        return {}
    cells = source.group.cells()
    cells = cells.reshape(-1, cells.shape[-1])
    usable = np.flatnonzero(cells.any(axis=1))
    if len(usable) < 2:
        return {}
    sampled = np.random.default_rng(source.seed).permutation(usable)[: source.sampled_cells]
    norms = np.abs(self_representation(unit_rows(cells[sampled]), GAMMA)).sum(axis=1)
    inliers = sampled[norms <= np.percentile(norms, _INLIER_PERCENTILE)]
    coefficients = self_representation(unit_rows(cells[inliers]), GAMMA)
    return {"inliers": inliers, "eigenvectors": spectral_embedding(coefficients)}


def fit(source: Source, prepared: Arrays, k: int) -> Bank:
    """Cluster one class's inlying cells into up to K subspaces."""
    if not prepared:
        return empty_bank(source, k, Linear())
    cells = source.group.cells()
    points = unit_rows(cells.reshape(-1, cells.shape[-1])[prepared["inliers"]])
    clusters = [points[m] for m in spectral_clusters(prepared["eigenvectors"], k, source.seed)]

    def patches_of(vectors: Array) -> Array:
        return peak_patches(source.group.images, np.tensordot(cells, vectors.T, axes=1))

    return subspace_bank(source, k, clusters, _basis, patches_of)


def _basis(members: Array) -> Array:
    variances, axes = principal_axes(members)
    return axes[variances > _MIN_VARIANCE_RATIO * variances.max(initial=0)]


MCD = Method(
    name="mcd",
    title="MCD",
    summary="Clusters the feature map's cells into subspaces, so each concept holds many "
    "directions.",
    revision=1,
    scope="class",
    reads_head=True,
    pairs_cells=True,
    prepare=prepare,
    fit=fit,
    prepare_seconds=1.5,
    fit_seconds=lambda k: 0.2 + 0.01 * k,
)
