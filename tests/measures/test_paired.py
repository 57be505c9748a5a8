import re

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

from explorer.audit.comparison_text import difference_text
from explorer.measures import paired
from explorer.measures.intervals import bootstrap_mean
from explorer.measures.paired import holm, paired_difference, sign_flip_difference, sign_flip_p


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


@given(st.integers(0, 14), st.integers(0, 6), st.integers(1, 40), st.booleans())
@example(5, 0, 10, True)
@example(6, 0, 9, True)
@example(3, 0, 1, False)
@settings(max_examples=60)
def test_the_interval_and_the_verdict_always_agree(fixed, broken, same, in_points):
    differences = np.repeat([1.0, -1, 0], [fixed, broken, same])
    if not in_points:
        differences *= np.random.default_rng(same).exponential(0.001, len(differences))
    found = sign_flip_difference(differences)
    assert (found.p < 0.05) == (found.low > 0 or found.high < 0)
    assert found.low <= found.mean <= found.high
    text = difference_text(found, in_points).replace("−", "-")
    ends = re.search(r"interval (\S+) to (\S+)\)", text)
    assert ("chance" in text) == (not ends or float(ends[1]) <= 0 <= float(ends[2]))
    if in_points and fixed + broken:
        assert found.p == pytest.approx(stats.binomtest(fixed, fixed + broken).pvalue, abs=0.02)


def test_the_interval_covers_the_true_difference(monkeypatch):
    monkeypatch.setattr(paired, "FLIPS", 999)
    draws = np.random.default_rng(0).choice([1, -1, 0], (400, 100), p=[0.12, 0.04, 0.84])
    found = [sign_flip_difference(each, seed) for seed, each in enumerate(draws)]
    assert 0.93 <= np.mean([each.low <= 0.08 <= each.high for each in found]) <= 0.98


def test_holm_steps_down_and_never_reorders():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([]) == []
