"""Linear probes that stand for non-negative codes, and that add up to the head's weights."""

import numpy as np

from explorer.arrays import Array


def ridge_probes(
    cells: Array, targets: Array, ridge: float, background: Array | float = 0
) -> Array:
    """(K, D) probes r with r_k·a ≈ T_k, from (n, D) cells A and their (n, K) targets T.

    They solve (M + λI) r_k = Aᵀ T_k / n, where M = AᵀA / n + background and λ is `ridge` times
    M's mean diagonal. `background` is a (D, D) second moment of cells on which to be quiet.
    """
    from scipy.linalg import cho_factor, cho_solve

    moment = cells.T @ cells
    moment += len(cells) * background
    moment[np.diag_indices_from(moment)] += ridge * np.trace(moment) / len(moment)
    factor = cho_factor(moment.T, overwrite_a=True, check_finite=False)
    return cho_solve(factor, cells.T @ targets, check_finite=False).T


def complete(
    probes: Array, importances: Array, variances: Array, weight: Array
) -> tuple[Array, Array]:
    """Unit vectors (K, D) and importances (K,) whose weighted sum is exactly w.

    With e = w - Σ α_k r_k, probe k gains s_k e, for s_k = α_k var_k / Σ_l α_l² var_l. The sum is
    formed as α_k r_k + (α_k s_k) e, so nothing is divided by a small α. If no concept has any
    effect, they share e equally.
    """
    probes, importances = probes.astype(np.float64), importances.astype(np.float64)
    effects = importances**2 * variances
    shares = effects / effects.sum() if effects.sum() > 0 else np.full(len(probes), 1 / len(probes))
    terms = importances[:, None] * probes + np.outer(shares, weight - importances @ probes)
    scales = np.where(importances < 0, -1, 1) * np.linalg.norm(terms, axis=1)
    directions = np.where(scales[:, None] != 0, terms * np.sign(scales)[:, None], probes)
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    return directions / np.where(lengths > 0, lengths, 1), scales
