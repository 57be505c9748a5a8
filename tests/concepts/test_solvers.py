import warnings
from itertools import permutations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls
from sklearn.decomposition import NMF

from explorer.arrays import unit_rows
from explorer.concepts.projections import NonNegative, TopK
from explorer.concepts.solvers.autoencoder import backpropagate
from explorer.concepts.solvers.nmf import factorise, svd_start
from explorer.concepts.solvers.nnls import nonnegative_codes
from explorer.concepts.solvers.subspaces import self_representation
from explorer.errors import ConvergenceWarning
from explorer.methods.cshap import kernel_shap

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(1, 30), st.sampled_from([0.0, 20.48]))
def test_nonnegative_codes_match_scipy(seed, k, ridge):
    random = np.random.default_rng(seed)
    vectors, embeddings = random.random((2, k, 40)) ** 3, random.random((5, 40)) - 0.2
    codes = NonNegative(ridge).scores(embeddings, vectors)
    for image, concepts in np.ndindex(5, 2):
        system = np.vstack([vectors[concepts].T, np.sqrt(ridge) * np.eye(k)])
        expected, _ = nnls(system, np.pad(embeddings[image], (0, k)))
        np.testing.assert_allclose(codes[image, concepts], expected, atol=1e-6)


def test_duplicate_and_empty_concepts_still_rebuild_the_embedding():
    vectors = np.array([[[1.0, 0], [1, 0], [0, 0], [0, 2]]])
    codes = NonNegative().scores(np.array([[3.0, 4]]), vectors)[0, 0]
    np.testing.assert_allclose(codes @ vectors[0], [3, 4], atol=1e-6)
    assert codes[2] == 0


def test_top_k_keeps_the_largest_positive_activations():
    projection = TopK(np.eye(4), np.array([0, 0, 0, -9.0]), active=2)
    embeddings, vectors = np.array([[3.0, 1, 2, 8], [-1, 5, -1, 0]]), np.eye(4)[None]
    assert projection.scores(embeddings, vectors)[:, 0].tolist() == [[3, 0, 2, 0], [0, 5, 0, 0]]
    assert projection.activations(embeddings, vectors)[0, 0].tolist() == [3, 1, 2, 0]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("penalty", [0, 0.01])
@pytest.mark.parametrize("density", [0.1, 1.0])
def test_nmf_reaches_scikit_learns_objective(penalty, density):
    random = np.random.default_rng(0)
    concepts = random.random((6, 120)) * (random.random((6, 120)) < density)
    data = ((random.random((200, 6)) ** 4 * (random.random((200, 6)) < 0.3)) @ concepts) * 20
    data = data.astype(np.float32)

    def objective(codes, vectors):
        ridge = 120 * np.square(codes).sum() + 200 * np.square(vectors).sum()
        return np.square(data - codes @ vectors).sum() + penalty * ridge

    reference = NMF(4, init="nndsvda", alpha_W=penalty, max_iter=1000, tol=1e-6, random_state=0)
    theirs = reference.fit_transform(data), reference.components_
    ours = factorise(data, svd_start(data), 4, penalty)
    assert min(ours[0].min(), ours[1].min()) >= 0
    assert objective(*ours) <= 1.005 * objective(*theirs)
    if penalty:
        # CRAFT's score depends on the split of scale between U and V.
        assert np.linalg.norm(ours[1]) == pytest.approx(np.linalg.norm(theirs[1]), rel=0.02)


def test_nmf_gives_no_more_concepts_than_the_rank():
    data = np.outer([1, 2, 3, 4], [1, 0, 2]).astype(np.float32)
    codes, vectors = factorise(data, svd_start(data), 3)
    assert len(vectors) == 1
    np.testing.assert_allclose(codes @ vectors, data, atol=1e-4)


def test_kernel_shap_matches_shapley_values_by_enumeration():
    table = np.random.default_rng(0).random((32, 2))

    def value(coalition):
        return table[coalition @ 2 ** np.arange(5)]

    exact = np.zeros((5, 2))
    for order in permutations(range(5)):
        joined = np.zeros(5, dtype=bool)
        for player in order:
            before = value(joined)
            joined[player] = True
            exact[player] += (value(joined) - before) / 120
    np.testing.assert_allclose(kernel_shap(value, 5, 60000, seed=0), exact, atol=0.01)


def test_the_autoencoders_sparse_gradients_equal_dense_autograd():
    torch.manual_seed(0)
    batch = torch.randn(16, 6)
    sparse = [torch.randn(shape, requires_grad=True) for shape in ((9, 6), (9,), (9, 6))]
    encoder, bias, decoder = dense = [p.detach().clone().requires_grad_() for p in sparse]
    backpropagate(batch, *sparse, active=5)
    before = (batch @ encoder.T + bias).relu()
    codes = before * (before >= before.topk(5).values[:, -1:])
    (codes @ decoder - batch).square().sum(dim=1).mean().backward()
    for ours, reference in zip(sparse, dense, strict=True):
        torch.testing.assert_close(ours.grad, reference.grad, atol=1e-4, rtol=1e-4)


def test_a_solver_that_runs_out_of_steps_says_so(monkeypatch):
    data = np.random.default_rng(0).random((40, 12), dtype=np.float32)
    with warnings.catch_warnings(action="error"):
        factorise(data, svd_start(data), 2)
    monkeypatch.setattr("explorer.concepts.solvers.nmf._MAX_PASSES", 2)
    with pytest.warns(ConvergenceWarning, match="NMF at K = 2"):
        factorise(data, svd_start(data), 2)
    monkeypatch.setattr("explorer.concepts.solvers.nnls._MAX_ROUNDS", 1)
    with pytest.warns(ConvergenceWarning, match="approximate"):
        nonnegative_codes(np.array([[[1, 0.9], [0.9, 1]]]), np.array([[[1, 0.1]]]))
    monkeypatch.setattr("explorer.concepts.solvers.subspaces._MAX_ADMM_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="Subspace"):
        self_representation(unit_rows(data), gamma=10)
