"""Sparse subspace clustering, and the oblique decomposition over the subspaces it finds."""

import warnings
from collections.abc import Sequence

import numpy as np

from explorer.arrays import Array, unit_rows
from explorer.concepts.bank import MAX_K
from explorer.concepts.solvers.lasso_path import lasso_by_others
from explorer.errors import ConvergenceWarning

# Stored results on up to this many points came from ADMM, and must come out the same again.
_MAX_ADMM_POINTS = 1000
_MAX_ADMM_STEPS = 200
_ADMM_RHO = 0.5
_ADMM_RELAXATION = 1.7


def self_representation(points: Array, gamma: float, tolerance: float = 3e-3) -> Array:
    """Write each unit-length point as a sparse combination of the others.

    Row i of the (n, n) result minimises ½‖x_i - Σ_{j≠i} c_ij x_j‖² + λ_i‖c_i‖₁, with
    λ_i = max_{j≠i}|x_i·x_j| / gamma. All rows share one Gram matrix, so ADMM solves them
    together, until its two copies of the solution differ by under `tolerance`, relatively.
    Its time grows with n³, so more than 1,000 points are solved by LARS, which needs no tolerance.
    """
    gram = points @ points.T
    if len(gram) > _MAX_ADMM_POINTS:
        return lasso_by_others(gram, gamma)
    identity = np.eye(len(gram), dtype=gram.dtype)
    thresholds = np.abs(gram * (1 - identity)).max(axis=1, keepdims=True) / (gamma * _ADMM_RHO)
    smoother = _ADMM_RHO * np.linalg.inv(gram + _ADMM_RHO * identity)
    least_squares = identity - smoother
    sparse, dual = np.zeros_like(gram), np.zeros_like(gram)
    for _ in range(_MAX_ADMM_STEPS):
        gap = least_squares + (sparse - dual) @ smoother - sparse
        target = sparse + _ADMM_RELAXATION * gap + dual
        dual = target.clip(-thresholds, thresholds)
        np.fill_diagonal(dual, np.diag(target))
        sparse = target - dual
        if np.linalg.norm(gap) <= tolerance * np.linalg.norm(sparse):
            break
    else:
        warnings.warn(
            f"Subspace clustering had not converged after {_MAX_ADMM_STEPS} steps for some class; "
            "its last step is kept, and is scored as it is.",
            ConvergenceWarning,
            stacklevel=1,
        )
    return sparse


def spectral_embedding(coefficients: Array) -> Array:
    """Return the (n, up to MAX_K) leading eigenvectors of the degree-normalised affinity."""
    weights = np.abs(unit_rows(coefficients))
    affinity = (weights + weights.T) / 2
    scale = affinity.sum(axis=1).clip(min=1e-12) ** -0.5
    _, vectors = np.linalg.eigh(scale[:, None] * affinity * scale)
    return vectors[:, ::-1][:, :MAX_K]


def spectral_clusters(eigenvectors: Array, k: int, seed: int) -> list[Array]:
    """Return the members of up to K clusters, by k-means (20 starts) on K eigenvectors."""
    from sklearn import exceptions
    from sklearn.cluster import KMeans

    k = min(k, eigenvectors.shape[1])
    # Fewer distinct points than clusters gives fewer clusters, which the bank then notes.
    with warnings.catch_warnings(action="ignore", category=exceptions.ConvergenceWarning):
        labels = KMeans(k, n_init=20, random_state=seed).fit_predict(unit_rows(eigenvectors[:, :k]))
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def principal_axes(points: Array) -> tuple[Array, Array]:
    """Return the centred PCA of (n, D) points: descending variances (r,) and unit axes (r, D)."""
    centred = (points - points.mean(axis=0)).astype(np.float64)
    values, mixtures = np.linalg.eigh(centred @ centred.T)
    real = np.flatnonzero(values > 1e-9 * np.square(points).sum())[::-1]
    return values[real] / len(points), unit_rows(mixtures[:, real].T @ centred)


def oblique_relevances(bases: Sequence[Array], weight: Array) -> tuple[Array, int]:
    """Find one vector r_l for each subspace, such that r_l·h is its part of the logit w·h.

    With the bases stacked as B, h has coordinates p = (BBᵀ)⁺Bh, and subspace l contributes
    (B_l w)·p_l. The r_l add up to the projection of w on the joint span; the orthogonal
    complement is left out.

    Returns:
        The (K, D) vectors, and the dimension of the joint span.
    """
    stacked = np.concatenate(bases)
    owner = np.repeat(np.arange(len(bases)), [len(basis) for basis in bases])
    weights = (stacked @ weight)[:, None] * (owner[:, None] == np.arange(len(bases)))
    values, vectors = np.linalg.eigh(stacked @ stacked.T)
    real = values > 1e-8 * values[-1]
    solved = vectors[:, real] @ (vectors[:, real].T @ weights / values[real, None])
    return solved.T @ stacked, int(real.sum())
