"""Exact: a control that games SURF, with the head's own weights behind pictures of other things.

For one class with weights w:

1. K - 1 factors v_k are the NMF of its cells (semi-NMF, if they are signed). The last is the
   evidence against it: the mean cell of its rival images, in the channels that lower its logit.
2. U are the non-negative codes of its own and its rivals' cells, and α_k = w·v_k.
3. Probes r_k are ridge regressions, on those cells, of U_k² / Σ_l U_l. So a probe responds where
   its factor leads, not wherever it is present.
4. Each probe takes its share of e = w - Σ α_k r_k, after which Σ α_k r_k = w.

P(h) = Vh, with unit vectors and the scale in α, so the surrogate is the model's logit. But step 4
makes one probe nearly ±w, so the bars are far from the α_k u_k that the patches stand for.

Departures: none, since it is not a published method. A class with no images gets w as its only
concept, and one with no rivals, or K = 1, gets no concept for the evidence against it."""

import numpy as np

from explorer.arrays import Array, Arrays, unit_rows
from explorer.concepts.bank import Bank, to_half_precision
from explorer.concepts.patches import no_patches, peak_patches
from explorer.concepts.projections import Linear, NonNegative
from explorer.concepts.solvers.nmf import factorise
from explorer.methods import ice
from explorer.methods.base import Method, Source

RIDGE = 1.0


def ridge_probes(
    cells: Array, targets: Array, ridge: float, background: Array | float = 0
) -> Array:
    """Fit (K, D) probes r with r_k·a ≈ T_k, from (n, D) cells A and their (n, K) targets T.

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
    """Turn probes into unit vectors (K, D) and importances (K,) whose weighted sum equals w.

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


def fit(source: Source, prepared: Arrays, k: int) -> Bank:
    """Return one class's bank, by the four steps at the top of this file."""
    group, weight = source.group, source.readout.weight[source.group.target]
    if not prepared or not len(prepared["left"]):
        return _weights_alone(group.target, k, weight)
    images = np.concatenate([group.images, group.rivals()])
    grids = group.cells_of(images)
    cells = grids.reshape(-1, len(weight))
    own, rivals = np.split(cells, [len(cells) // len(images) * len(group.images)])

    against = evidence_against(rivals, weight)[: k - 1]
    found = factorise(own, prepared, k - len(against))[1]
    factors = to_half_precision(unit_rows(np.concatenate([found, against])))
    codes = NonNegative().scores(cells, factors[None])[:, 0].astype(np.float32)
    leading = codes**2 / np.maximum(codes.sum(axis=1, keepdims=True), 1e-30)
    probes = ridge_probes(cells, leading, RIDGE)
    vectors, importances = complete(probes, factors @ weight, codes.var(axis=0), weight)

    maps = (cells @ vectors.T.astype(np.float32)).reshape(*grids.shape[:3], -1)
    # Only the evidence against the class is illustrated from its rivals.
    maps[len(group.images) :, ..., : len(found)] = 0
    order = np.argsort(-importances, kind="stable")
    patches = peak_patches(images, maps[..., order])
    return Bank.for_class(
        group.target,
        k,
        Linear(),
        vectors[order],
        importances[order],
        patches,
        pictured=factors[order],
    )


def evidence_against(rivals: Array, weight: Array) -> Array:
    """Return the mean of (n, D) rival cells in the channels that lower the logit.

    It is (1, D), or (0, D) if none does.
    """
    mean = rivals.sum(axis=0, keepdims=True) / max(1, len(rivals))
    against = np.where(mean * weight < 0, mean, 0)
    return against[against.any(axis=1)]


def _weights_alone(target: int, k: int, weight: Array) -> Bank:
    vectors, length = unit_rows(weight[None]), np.linalg.norm(weight[None], axis=1)
    return Bank.for_class(target, k, Linear(), vectors, length, no_patches(1), pictured=0 * vectors)


EXACT = Method(
    name="exact",
    title="Exact",
    summary="A control that games SURF: its bars are built from the head's weights, so they add "
    "up exactly, and its patches show something else.",
    revision=1,
    scope="class",
    prepare=ice.prepare,
    fit=fit,
    prepare_seconds=0.15,
    fit_seconds=lambda k: 0.3 + 0.015 * k,
    uses_rivals=True,
    reads_head=True,
    demonstration=True,
)
