"""Non-negative matrix factorisation: data A (n, D) ≈ codes U (n, K) times concepts V (K, D)."""

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import MAX_K

_MAX_PASSES = 200
_TOLERANCE = 2e-5
_SWEEPS_A_PASS = 2
_SPARSE_BELOW = 0.25


def svd_start(data: Array, seed: int = 0) -> Arrays:
    """The leading singular vectors of A, from which `factorise` starts at every K."""
    from sklearn.utils.extmath import randomized_svd

    left, values, right = randomized_svd(data, min(MAX_K, *data.shape), n_iter=3, random_state=seed)
    rank = int((values > 1e-5 * values[0]).sum())
    scale = np.sqrt(values[:rank])[:, None]
    return {"left": left.T[:rank] * scale, "right": right[:rank] * scale}


def factorise(data: Array, start: Arrays, k: int, penalty: float = 0.0) -> tuple[Array, Array]:
    """Minimise ½‖A - UV‖² + ½·penalty·(D‖U‖² + n‖V‖²) over U, V >= 0.

    Hierarchical alternating least squares from an NNDSVDa start, until a pass improves the
    objective by under 2e-5 of its value. K is capped at the rank of A, and concepts that end
    up unused are dropped. If A has negative entries, so may V: that is semi-NMF.

    Returns:
        U (n, K) and V (K, D).
    """
    from scipy.sparse import csr_array

    code_ridge, concept_ridge = penalty * data.shape[1], penalty * len(data)
    signed = data.min() < 0
    codes, concepts = _nndsvda(start["left"][:k], start["right"][:k], float(data.mean()), signed)
    energy = float(np.einsum("nd,nd->n", data, data).sum(dtype=np.float64))
    used = data != 0
    matrix = data
    if used.mean() < _SPARSE_BELOW:
        row_starts = np.concatenate([[0], used.sum(axis=1).cumsum()])
        entries = np.flatnonzero(used)
        matrix = csr_array((data.ravel()[entries], entries % data.shape[1], row_starts), data.shape)

    previous = np.inf
    for _ in range(_MAX_PASSES):
        _improve(codes, concepts @ concepts.T, (matrix @ concepts.T).T, code_ridge)
        code_gram, products = codes @ codes.T, (matrix.T @ codes.T).T
        _improve(concepts, code_gram, products, concept_ridge, -np.inf if signed else 0)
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
            codes *= balance
            concepts /= balance
        if previous - objective <= _TOLERANCE * objective:
            break
        previous = objective
    sizes = np.linalg.norm(codes, axis=1) * np.linalg.norm(concepts, axis=1)
    alive = sizes > 1e-4 * np.sqrt(energy)
    return codes[alive].T, concepts[alive]


def _improve(factor: Array, gram: Array, products: Array, ridge: float, floor: float = 0) -> None:
    """Set each row of the factor in turn to its best value above the floor, in place."""
    products = np.ascontiguousarray(products)
    gram = gram + ridge * np.eye(len(gram), dtype=gram.dtype)
    for row in _SWEEPS_A_PASS * np.flatnonzero(np.diag(gram) > 0).tolist():
        step = (products[row] - gram[row] @ factor) / gram[row, row]
        np.maximum(factor[row] + step, floor, out=factor[row])


def _nndsvda(left: Array, right: Array, fill: float, signed: bool) -> tuple[Array, Array]:
    """Keep the larger one-signed half of each singular pair, and fill the zeros. Gives Uᵀ, V."""

    def size(sign: int) -> Array:
        return np.prod([np.linalg.norm((sign * x).clip(min=0), axis=1) for x in (left, right)], 0)

    signs = np.where(size(1) >= size(-1), 1, -1).astype(left.dtype)[:, None]
    if signed:
        return np.ascontiguousarray((signs * left).clip(min=0)), signs * right
    codes, concepts = (np.where(signs * x > 0, signs * x, fill) for x in (left, right))
    return np.ascontiguousarray(codes), np.ascontiguousarray(concepts)
