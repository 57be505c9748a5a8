"""Fitting a dictionary to the embeddings that pursuit has to rebuild with it."""

from itertools import pairwise

import numpy as np

from explorer.arrays import Array, unit_rows
from explorer.concepts.solvers.matching_pursuit import Dictionary

ROUNDS = 6
_SHRINKAGE = 0.5
_PLAIN_SHARE = 0.3
_MOST_DIRECTIONS = 128


def refit(
    start: Array, rows: Array, active: int, hold: float, metric: Array | None = None
) -> Array:
    """(M, D) unit vectors for (N, D) rows, from the `start`, as in the method of optimal
    directions.

    Each round codes the rows by pursuit, and then moves one concept after another to the least of
    ‖H - UV‖² + λ‖V - V₀‖², where λ is `hold` times the codes' mean energy. A concept that no row
    uses stays as it was.
    """
    from scipy.sparse import csc_array

    vectors = start.astype(np.float32)
    for _ in range(ROUNDS):
        codes = Dictionary(vectors, metric).pursue(rows, active)
        residual = (rows - codes.rebuilt(vectors)).astype(np.float32)
        owners = np.arange(len(rows)).repeat(codes.concepts.shape[1])
        columns = csc_array(
            (codes.amounts.ravel(), (owners, codes.concepts.ravel())), (len(rows), len(start))
        )
        ridge = hold * np.square(codes.amounts).sum() / len(start)
        for concept, (first, last) in enumerate(pairwise(columns.indptr)):
            users, amounts = (
                columns.indices[first:last],
                columns.data[first:last].astype(np.float32),
            )
            if amounts.any():
                without = residual[users] + amounts[:, None] * vectors[concept]
                vectors[concept] = unit_rows(amounts @ without + ridge * start[concept])
                residual[users] = without - amounts[:, None] * vectors[concept]
    return vectors


def discriminant_metric(rows: Array, labels: Array) -> Array:
    """(R, D) the shrunken linear discriminants of (N, D) rows with (N,) labels.

    They are scaled so that the rows' own variance is 0.3 of their variance along these.
    """
    _, members = np.unique(labels, return_inverse=True)
    centred = rows - rows.mean(axis=0)
    means = np.array([centred[members == each].mean(axis=0) for each in range(members.max() + 1)])
    within = centred - means[members]
    scatter = (within.T @ within).astype(np.float64) / len(rows)
    spread = _SHRINKAGE * np.trace(scatter) / len(scatter) + 1e-12
    lower = np.linalg.cholesky((1 - _SHRINKAGE) * scatter + spread * np.eye(len(scatter)))
    whitened = np.linalg.solve(lower, means.T)
    axes = np.linalg.svd(whitened, full_matrices=False)[0][
        :, : min(len(means) - 1, _MOST_DIRECTIONS)
    ]
    directions = np.linalg.solve(lower.T, axes).T.astype(np.float32)
    along = np.square(centred @ directions.T).sum(dtype=np.float64)
    return directions * np.sqrt(
        np.square(centred).sum(dtype=np.float64) / (_PLAIN_SHARE * along or 1)
    ).astype(np.float32)
