import numpy as np
import pytest
import torch

from explorer.benchmark.checks.sanity import norm_l1, sanity_rows
from explorer.benchmark.checks.trained_surrogate import network_output, trained_logits
from explorer.methods.controls import RANDOM_IMPORTANCE


def test_the_polyline_is_the_two_layer_network_in_value_and_gradient():
    torch.manual_seed(0)
    scores = torch.randn(20, 3, dtype=torch.float64) * 3
    shapes = ((40,), (40,), (3, 40))
    layers = slopes, shifts, weights = [torch.randn(s).double().requires_grad_() for s in shapes]
    plain = ((scores[..., None] * slopes + shifts).relu() * weights).sum(dim=-1)
    fast = network_output(scores, *layers)
    torch.testing.assert_close(fast, plain)
    gradients = [torch.autograd.grad(output.square().sum(), layers) for output in (fast, plain)]
    torch.testing.assert_close(*gradients)


def test_the_trained_surrogate_learns_a_curve():
    scores = np.random.default_rng(0).uniform(-2, 2, (1000, 2))
    learned = trained_logits(scores, np.abs(scores), scores[:50], "l1", seed=0)
    assert np.abs(learned - np.abs(scores[:50])).mean() < 0.05


def test_norm_l1_by_hand():
    assert norm_l1(np.array([[1.0, -4]]), np.array([[9.0, -3]]), np.array([1])) == [0.25]


def test_only_surf_sees_random_importances(tiny, monkeypatch):
    monkeypatch.setattr("explorer.benchmark.checks.sanity.TRAINED_SEEDS", 1)
    surf, *older = sanity_rows(tiny)
    # Checked together, banks with the same concepts share a trained network, and so cannot differ.
    monkeypatch.setattr("explorer.benchmark.checks.sanity.SANITY_CONTROLS", [RANDOM_IMPORTANCE])
    _, *checked_alone = sanity_rows(tiny)
    assert surf.results["perfect"]["mae"] == pytest.approx(0, abs=1e-5)
    assert surf.results["random-importance"]["mae"] > 0.1
    assert older[0].results["perfect"]["mae"] == pytest.approx(0, abs=1e-5)
    assert len(older) == 3
    for row, alone in zip(older, checked_alone, strict=True):
        assert alone.results == {"random-importance": pytest.approx(row.results["perfect"])}
        assert alone.results["random-importance"] == pytest.approx(row.results["random-importance"])
        assert row.results["random"] != row.results["perfect"]
    assert (surf.flops, older[0].flops) == (2 * 6, 6 * 128 * 3)
