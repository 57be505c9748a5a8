import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso

from explorer.arrays import unit_rows
from explorer.concepts.solvers.subspaces import (
    oblique_relevances,
    principal_axes,
    self_representation,
    spectral_clusters,
    spectral_embedding,
)


def test_self_representation_is_scikit_learns_lasso():
    points = unit_rows(np.random.default_rng(0).random((30, 50)) ** 4)
    coefficients = self_representation(points, gamma=10, tolerance=1e-4)
    assert not np.diag(coefficients).any()
    for index, point in enumerate(points):
        others = np.delete(points, index, axis=0)
        penalty = np.abs(others @ point).max() / 10
        lasso = Lasso(penalty / 50, fit_intercept=False, tol=1e-10).fit(others.T, point)
        np.testing.assert_allclose(np.delete(coefficients[index], index), lasso.coef_, atol=5e-3)


def test_clustering_separates_subspaces_that_all_pass_through_the_origin():
    """They have the same mean, so k-means could not."""
    random = np.random.default_rng(0)
    points = np.concatenate(
        [random.normal(size=(40, 3)) @ random.normal(size=(3, 20)) for _ in "abc"]
    )
    embedding = spectral_embedding(self_representation(unit_rows(points), gamma=10))
    clusters = sorted(members.tolist() for members in spectral_clusters(embedding, 3, seed=0))
    assert clusters == np.arange(120).reshape(3, 40).tolist()


def test_principal_axes_match_scikit_learn():
    points = np.random.default_rng(0).random((8, 30))
    variances, axes = principal_axes(points)
    reference = PCA(7).fit(points)
    np.testing.assert_allclose(variances * 8 / 7, reference.explained_variance_)
    np.testing.assert_allclose(np.abs((axes * reference.components_).sum(axis=1)), 1)


def test_the_oblique_decomposition_by_hand():
    # h = (3, 1, 7) is 2·(1, 0, 0) + 1·(1, 1, 0), plus 7 in the complement.
    bases = [np.array([[1.0, 0, 0]]), unit_rows(np.array([[1.0, 1, 0]]))]
    relevances, span = oblique_relevances(bases, weight=np.array([10.0, 100, 1000]))
    np.testing.assert_allclose(relevances @ [3, 1, 7], [20, 110])
    assert span == 2


def test_overlapping_subspaces_are_not_counted_twice():
    basis = np.array([[1.0, 0]])
    relevances, span = oblique_relevances([basis, basis], weight=np.array([2.0, 5]))
    np.testing.assert_allclose(relevances.sum(axis=0), [2, 0])
    assert span == 1
