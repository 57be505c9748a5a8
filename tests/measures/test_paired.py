import numpy as np
import pytest
from scipy import stats

from explorer.measures import paired
from explorer.measures.intervals import bootstrap_mean
from explorer.measures.paired import holm, paired_difference, sign_flip_p


def test_the_p_value_matches_every_way_of_flipping_the_signs():
    assert sign_flip_p(np.array([1.0, 2, 3])) == pytest.approx(2 / 8, abs=0.01)
    assert sign_flip_p(np.zeros(5)) == 1
    differences = np.random.default_rng(0).normal(0.4, 1, 12)
    exact = stats.permutation_test((differences,), np.mean, permutation_type="samples").pvalue
    assert sign_flip_p(differences) == pytest.approx(exact, abs=0.01)


def test_pairing_finds_a_difference_that_overlapping_intervals_hide():
    random = np.random.default_rng(0)
    hardness = random.random(200)
    worse = hardness + random.normal(0.01, 0.01, 200)
    assert bootstrap_mean(worse).low < bootstrap_mean(hardness).high
    difference = paired_difference(worse, hardness)
    assert 0 < difference.low < 0.01 < difference.high
    assert difference.p < 1e-4


def test_two_equally_good_methods_differ_at_the_stated_level(monkeypatch):
    monkeypatch.setattr(paired, "FLIPS", 199)
    random = np.random.default_rng(0)
    # Skewed, and with a shared part, as errors on the same images are.
    errors = random.exponential(size=(2000, 1, 60)) * random.lognormal(size=(2000, 2, 60))
    p_values = np.array([sign_flip_p(a - b, seed) for seed, (a, b) in enumerate(errors)])
    assert (p_values <= 0.05).mean() == pytest.approx(0.05, abs=0.015)
    families = p_values.reshape(-1, 5)
    assert np.mean([min(holm(family)) <= 0.05 for family in families]) < 0.075


def test_holm_steps_down_and_never_reorders():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([]) == []
