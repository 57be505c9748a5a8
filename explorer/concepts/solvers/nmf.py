"""Non-negative matrix factorisation: data A (n, D) ≈ codes U (n, K) times concepts V (K, D)."""

import warnings
from typing import Any

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import MAX_K
from explorer.errors import ConvergenceWarning

_MAX_PASSES = 200
_TOLERANCE = 1e-5
_MOMENTUM = 0.5
_SWEEPS_A_PASS = 2
_SPARSE_BELOW = 0.25


def svd_start(data: Array, seed: int = 0) -> Arrays:
    """Return the leading singular vectors of A, from which `factorise` starts at every K."""
    from sklearn.utils.extmath import randomized_svd

    left, values, right = randomized_svd(data, min(MAX_K, *data.shape), n_iter=3, random_state=seed)
    rank = int((values > 1e-5 * values[0]).sum())
    scale = np.sqrt(values[:rank])[:, None]
    return {"left": left.T[:rank] * scale, "right": right[:rank] * scale}


def factorise(data: Array, start: Arrays, k: int, penalty: float = 0.0) -> tuple[Array, Array]:
    """Minimise ½‖A - UV‖² + ½·penalty·(D‖U‖² + n‖V‖²) over U, V >= 0.

    Hierarchical alternating least squares from an NNDSVDa start, until a pass improves the
    objective by under 1e-5 of its value. Each step is carried half as far again, unless that makes
    things worse. K is capped at the rank of A, and concepts that end up unused are dropped. If A
    has negative entries, so may V: that is semi-NMF.

    Returns:
        U (n, K) and V (K, D).
    """
    code_ridge, concept_ridge = penalty * data.shape[1], penalty * len(data)
    floor = -np.inf if data.min() < 0 else 0
    codes, concepts = _nndsvda(start["left"][:k], start["right"][:k], float(data.mean()), floor < 0)
    energy = float(np.einsum("nd,nd->n", data, data).sum(dtype=np.float64))
    matrix = _sparse_if_faster(data)

    best, lowest = (codes, concepts), np.inf
    plain_codes, ahead, momentum = codes, concepts, 0.0
    for _ in range(_MAX_PASSES):
        stepped = _improved(codes, ahead @ ahead.T, ahead @ matrix.T, code_ridge)
        codes, plain_codes = (stepped + momentum * (stepped - plain_codes)).clip(min=0), stepped
        code_gram, products = codes @ codes.T, codes @ matrix
        stepped = _improved(ahead, code_gram, products, concept_ridge, floor)
        ahead, concepts = (stepped + momentum * (stepped - concepts)).clip(min=floor), stepped

        concept_gram = concepts @ concepts.T
        code_costs = code_ridge * np.diag(code_gram).astype(np.float64)
        concept_costs = concept_ridge * np.diag(concept_gram).astype(np.float64)
        objective = (
            energy
            - 2 * (products * concepts).sum(dtype=np.float64)
            + (code_gram * concept_gram).sum(dtype=np.float64)
            + 2 * np.sqrt(code_costs * concept_costs).sum()
        )
        if penalty:
            # Trading scale between u_k and v_k leaves UV alone and has a closed-form optimum,
            # which alternating updates would only creep towards.
            balance = ((concept_costs + 1e-30) / (code_costs + 1e-30))[:, None] ** 0.25
            balance = balance.astype(codes.dtype)
            codes, plain_codes = codes * balance, plain_codes * balance
            concepts, ahead = concepts / balance, ahead / balance
        if objective > lowest and momentum:
            codes, concepts = best
            plain_codes, ahead, momentum = codes, concepts, 0.0
            continue
        best, gain, lowest = (codes, concepts), lowest - objective, objective
        if gain <= _TOLERANCE * objective:
            break
        momentum = _MOMENTUM
    else:
        warnings.warn(
            f"NMF at K = {k} was still improving after {_MAX_PASSES} passes for some class; its "
            "best pass is kept, and is scored as it is. A smaller K converges sooner.",
            ConvergenceWarning,
            stacklevel=1,
        )
    codes, concepts = best
    alive = np.linalg.norm(codes, axis=1) * np.linalg.norm(concepts, axis=1) > 1e-4 * np.sqrt(
        energy
    )
    return codes[alive].T, concepts[alive]


def _sparse_if_faster(data: Array) -> Any:
    from scipy.sparse import csr_array

    used = data != 0
    if np.count_nonzero(used) / used.size > _SPARSE_BELOW:
        return data
    row_starts = np.concatenate([[0], used.sum(axis=1).cumsum()]).astype(np.int32)
    entries = np.flatnonzero(used)
    columns = (entries % data.shape[1]).astype(np.int32)
    return csr_array((data.ravel()[entries], columns, row_starts), data.shape)


def _improved(factor: Array, gram: Array, products: Array, ridge: float, floor: float = 0) -> Array:
    """The factor with each row in turn set to its best value above the floor."""
    factor, gram = factor.copy(), gram + ridge * np.eye(len(gram), dtype=gram.dtype)
    diagonal = np.diag(gram)
    scale = 1 / np.where(diagonal > 0, diagonal, 1)[:, None]
    others, products = (gram - np.diag(diagonal)) * scale, np.multiply(products, scale, order="C")
    for row in _SWEEPS_A_PASS * np.flatnonzero(diagonal > 0).tolist():
        np.maximum(products[row] - others[row] @ factor, floor, out=factor[row])
    return factor


def _nndsvda(left: Array, right: Array, fill: float, signed: bool) -> tuple[Array, Array]:
    """Keep the larger one-signed half of each singular pair, and fill the zeros. Gives Uᵀ, V."""

    def size(sign: int) -> Array:
        return np.prod([np.linalg.norm((sign * x).clip(min=0), axis=1) for x in (left, right)], 0)

    signs = np.where(size(1) >= size(-1), 1, -1).astype(left.dtype)[:, None]
    if signed:
        return np.ascontiguousarray((signs * left).clip(min=0)), signs * right
    codes, concepts = (np.where(signs * x > 0, signs * x, fill) for x in (left, right))
    return np.ascontiguousarray(codes), np.ascontiguousarray(concepts)
