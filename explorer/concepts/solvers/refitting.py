"""Fitting a dictionary to the embeddings that pursuit has to rebuild with it."""

from itertools import pairwise

import numpy as np

from explorer.arrays import Array, unit_rows
from explorer.concepts.solvers.matching_pursuit import Dictionary

ROUNDS = 6
_SHRINKAGE = 0.5
_PLAIN_SHARE = 0.3
_MOST_DIRECTIONS = 128
_MOST_LOGISTIC_CLASSES = 50
# Rows are scaled to this root-mean-square length, so that one penalty suits any network.
_LOGISTIC_LENGTH = 10


def refit(
    start: Array, rows: Array, active: int, hold: float, metric: Array | None = None
) -> Array:
    """Refit (M, D) unit vectors to (N, D) rows, as in the method of optimal directions.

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
    """Return (R, D) directions that tell apart the (N,) labels of (N, D) rows.

    They are the linear discriminants and, up to 50 classes, the logistic ones too, with the same
    weight. They are scaled so that the rows' own variance is 0.3 of their variance along these.
    """
    centred = rows - rows.mean(axis=0)
    kinds = [linear_discriminants(centred, labels)]
    if len(np.unique(labels)) <= _MOST_LOGISTIC_CLASSES:
        kinds.append(_logistic_discriminants(centred, labels))
    wanted = np.square(centred).sum(dtype=np.float64) / (_PLAIN_SHARE * len(kinds))
    along = (np.square(centred @ each.T).sum(dtype=np.float64) or 1 for each in kinds)
    scaled = [each * np.sqrt(wanted / found) for each, found in zip(kinds, along, strict=True)]
    return np.vstack(scaled).astype(np.float32)


def linear_discriminants(centred: Array, labels: Array) -> Array:
    """Return the (R, D) shrunken linear discriminants of (N, D) rows whose mean is zero."""
    _, members = np.unique(labels, return_inverse=True)
    means = np.array([centred[members == each].mean(axis=0) for each in range(members.max() + 1)])
    within = centred - means[members]
    scatter = (within.T @ within).astype(np.float64) / len(centred)
    spread = _SHRINKAGE * np.trace(scatter) / len(scatter) + 1e-12
    lower = np.linalg.cholesky((1 - _SHRINKAGE) * scatter + spread * np.eye(len(scatter)))
    whitened = np.linalg.solve(lower, means.T)
    axes = np.linalg.svd(whitened, full_matrices=False)[0][
        :, : min(len(means) - 1, _MOST_DIRECTIONS)
    ]
    return np.linalg.solve(lower.T, axes).T.astype(np.float32)


def _logistic_discriminants(centred: Array, labels: Array) -> Array:
    from sklearn.linear_model import LogisticRegression

    scale = _LOGISTIC_LENGTH / (np.sqrt(np.square(centred).sum(axis=1).mean()) or 1)
    regression = LogisticRegression(class_weight="balanced", max_iter=500)
    return regression.fit(centred.astype(np.float64) * scale, labels).coef_
