from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import CLASSES, CONCEPTS, VECTORS, WIDTH, embedded, planted_source
from sklearn.linear_model import Ridge

from explorer.benchmark.checks.stability import matched_cosine
from explorer.concepts.bank import Bank
from explorer.concepts.explanation import explain, unillustrated_share
from explorer.methods.exact import EXACT, complete, ridge_probes


def fit(source, k):
    parts = [replace(source, groups=[group]) for group in source.groups]
    return Bank.join([EXACT.fit(part, EXACT.prepare(part), k) for part in parts])


def test_probes_are_scikit_learns_ridge_regression():
    random = np.random.default_rng(0)
    cells, codes = random.random((40, 12)), random.random((40, 3))
    ridge = Ridge(0.01 * np.square(cells).sum() / 12, fit_intercept=False).fit(cells, codes)
    np.testing.assert_allclose(ridge_probes(cells, codes, 0.01), ridge.coef_, atol=1e-9)


def test_completion_by_hand():
    # e = (0, 0, 6) and Σ α² var = 1 + 2 = 3, so the probes gain 1/3 and 1/3 of e.
    vectors, scales = complete(np.eye(3)[:2], np.array([1, 2]), np.array([1, 0.5]), [1, 2, 6])
    np.testing.assert_allclose(scales[:, None] * vectors, [[1, 0, 2], [0, 2, 4]])


@given(st.integers(0, 1000), st.lists(st.sampled_from([0, 1e-30, -1, 3]), min_size=1, max_size=4))
def test_completed_probes_are_unit_vectors_that_add_up_to_the_weights(seed, importances):
    random, count = np.random.default_rng(seed), len(importances)
    probes, weight = random.normal(size=(count, 6)), random.normal(size=6)
    vectors, scales = complete(
        probes, np.array(importances), random.integers(3, size=count), weight
    )
    np.testing.assert_allclose(scales @ vectors, weight, atol=1e-9)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1)


@pytest.mark.parametrize("signed", [False, True], ids=["non-negative", "signed"])
@pytest.mark.parametrize("k", [1, CONCEPTS, 50])
def test_the_surrogate_and_the_heatmaps_give_the_logit_on_any_input(signed, k):
    source = planted_source(image_counts=(12, 0, 1), subspaces=signed)
    bank, cells = fit(source, k), np.random.default_rng(0).normal(size=(7, 7, WIDTH))
    embedding = embedded(source, cells)
    for target in range(CLASSES):
        seen = explain(bank, source.readout, embedding, target)
        assert seen.surrogate_logit == pytest.approx(seen.model_logit, abs=1e-5)
        painted = seen.heatmaps.mean(axis=(1, 2)) @ bank.importances[target, seen.concepts]
        assert painted + seen.bias == pytest.approx(seen.model_logit, abs=1e-5)
        assert seen.pictured.shape == seen.contributions.shape


def test_it_recovers_planted_concepts_and_shows_nearly_all_of_their_evidence():
    source = planted_source()
    bank = fit(source, CONCEPTS + 1)
    for group in source.groups:
        for planted in VECTORS[group.target]:
            assert (bank.pictured[group.target] @ planted).max() > 0.95
        factors, weight = bank.pictured[group.target], source.readout.weight[group.target]
        assert unillustrated_share(factors, weight, group.pooled()[:1]) < 0.05
    assert matched_cosine(bank.vectors[0], source.readout.weight[[0] * (CONCEPTS + 1)]) < 0.7


def test_evidence_against_a_class_has_its_own_concept_with_patches_from_its_rivals():
    source = planted_source()
    bank = fit(source, CONCEPTS + 1)
    assert (np.sign(bank.importances[0]) == [1, 1, 1, -1]).all()
    owners = [{patch.image // 100 for patch in bank.patches_of(0, c)} for c in range(4)]
    assert owners == [{0}, {0}, {0}, {1, 2}]
    rival = source.groups[1].pooled()[:1]
    assert unillustrated_share(bank.pictured[0], source.readout.weight[0], rival) < 0.05
