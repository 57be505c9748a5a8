"""The lasso by least-angle regression (Efron et al., 2004), for many fits on one Gram matrix.

scikit-learn's copies the Gram matrix for every fit, which costs far more than the fit.
"""

import numpy as np

from explorer.arrays import Array

_POINTS_AT_ONCE = 128
# Copies of a point, or more points than dimensions, would otherwise leave the path undefined.
_RIDGE = 1e-5
_TINY = 1e-12


def lasso_by_others(gram: Array, gamma: float) -> Array:
    """Write each of n points as a sparse combination of the others, from their (n, n) products.

    Row i minimises ½‖x_i - Σ_{j≠i} c_j x_j‖² + λ_i‖c‖₁, with λ_i = max_{j≠i}|x_i·x_j| / gamma.
    """
    precise, points = gram + _RIDGE * np.eye(len(gram)), np.arange(len(gram))
    coefficients = np.zeros_like(gram)
    for some in np.split(points, points[_POINTS_AT_ONCE::_POINTS_AT_ONCE]):
        _follow_paths(precise, some, gamma, coefficients)
    return coefficients


def _follow_paths(gram: Array, points: Array, gamma: float, coefficients: Array) -> None:
    """Fill these m points' rows, by lowering each one's penalty from where its c is zero.

    c is linear in the penalty until another point joins or leaves, so each step goes to the next
    such event. `used`, `signs` and `held` gain a column a step, whose sign is 0 while it is idle.
    """
    correlations = gram[points]
    np.put_along_axis(correlations, points[:, None], 0, axis=1)
    penalty, used = _largest(np.abs(correlations))
    signs, held = np.sign(np.take_along_axis(correlations, used, axis=1)), np.zeros(used.shape)
    last = penalty / gamma
    while len(points):
        direction, slopes = _direction(gram, used, signs)
        # Rates are one over the fall in the penalty that would bring the event.
        rates = np.maximum(
            (1 - slopes) / np.maximum(penalty - correlations, _TINY),
            (1 + slopes) / np.maximum(penalty + correlations, _TINY),
        )
        np.put_along_axis(rates, np.c_[points, np.where(signs, used, points[:, None])], 0, axis=1)
        joining, joiner = _largest(rates)
        leaving, leaver = _largest(-signs * direction / np.maximum(np.abs(held), _TINY))
        step = np.minimum(1 / np.maximum(joining, leaving).clip(min=_TINY), penalty - last)
        going = (step < penalty - last)[:, 0]
        held, penalty = held + step * direction, penalty - step
        correlations -= step * slopes

        rows, columns = np.nonzero(signs * ~going[:, None])
        coefficients[points[rows], used[rows, columns]] = held[rows, columns]
        joins = joining > leaving
        signs = np.where(~joins & (np.arange(used.shape[1]) == leaver), 0, signs)
        new_signs = joins * np.sign(np.take_along_axis(correlations, joiner, axis=1))
        used, signs = np.c_[used, joiner][going], np.c_[signs, new_signs][going]
        held = np.c_[held, np.zeros(len(held))][going]
        points, correlations = points[going], correlations[going]
        penalty, last = penalty[going], last[going]


def _direction(gram: Array, used: Array, signs: Array) -> tuple[Array, Array]:
    """As the penalty falls by 1: how the (m, S) coefficients rise, and (m, n) correlations fall."""
    from scipy.sparse import csr_array

    live = signs != 0
    both = live[:, :, None] & live[:, None, :]
    pairs = np.where(both, gram[used[:, :, None], used[:, None, :]], np.eye(used.shape[1]))
    direction = np.linalg.solve(pairs, signs[..., None])[..., 0]
    starts = np.r_[0, live.sum(axis=1).cumsum()]
    spread = csr_array((direction[live], used[live], starts), shape=(len(used), len(gram)))
    return direction, spread @ gram


def _largest(values: Array) -> tuple[Array, Array]:
    """Each row's largest value and its place, both (m, 1)."""
    places = values.argmax(axis=1, keepdims=True)
    return np.take_along_axis(values, places, axis=1), places
