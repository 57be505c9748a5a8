import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LassoLars

from explorer.arrays import unit_rows
from explorer.concepts.solvers.lasso_path import lasso_by_others
from explorer.concepts.solvers.subspaces import self_representation


def assert_optimal(points, coefficients, gamma):
    """No residual correlation exceeds the penalty, and those in use equal it."""
    gram, others = points @ points.T, 1 - np.eye(len(points))
    penalties = np.abs(gram * others).max(axis=1, keepdims=True) / gamma
    pulls = (gram - coefficients @ gram) * others / penalties
    used = coefficients != 0
    assert not np.diag(used).any()
    assert np.abs(pulls).max() < 1 + 1e-3
    np.testing.assert_allclose(pulls[used], np.sign(coefficients[used]), atol=1e-3)


def test_by_hand():
    """The third point is 0.6 and 0.8 of two orthogonal ones, each shrunk by 0.8 / 10."""
    points = np.array([[1, 0, 0], [0, 1, 0], [0.6, 0.8, 0], [0, 0, 1]])
    coefficients = lasso_by_others(points @ points.T, gamma=10)
    assert coefficients[2] == pytest.approx([0.52, 0.72, 0, 0], abs=1e-4)
    assert not coefficients[3].any()


def test_it_is_scikit_learns_lars():
    points = unit_rows(np.random.default_rng(0).random((30, 50)) ** 4)
    for index, row in enumerate(lasso_by_others(points @ points.T, gamma=10)):
        others = np.delete(points, index, axis=0)
        penalty = np.abs(others @ points[index]).max() / 10
        lasso = LassoLars(penalty / 50, fit_intercept=False).fit(others.T, points[index])
        np.testing.assert_allclose(np.delete(row, index), lasso.coef_, atol=1e-4)


@given(st.integers(0, 10**6), st.sampled_from([2, 5, 60]), st.sampled_from([0, 3]))
def test_it_is_optimal_with_copies_and_with_more_points_than_dimensions(seed, width, offset):
    points = unit_rows(np.random.default_rng(seed).normal(offset, size=(40, width)))
    points = np.concatenate([points, points[:2], points[:1]]).astype(np.float32)
    assert_optimal(points, lasso_by_others(points @ points.T, gamma=10), gamma=10)


def test_many_points_are_solved_to_the_optimum():
    points = unit_rows(np.random.default_rng(0).normal(1, size=(1001, 8))).astype(np.float32)
    assert_optimal(points, self_representation(points, gamma=10), gamma=10)
