"""Each method finds what was planted, and weighs it as its paper says."""

from dataclasses import replace

import numpy as np
import pytest
from planted import CONCEPTS, SUPPORT, SUPPORTS, VECTORS, WIDTH, planted_source
from scipy.stats import qmc

from explorer.arrays import unit_rows
from explorer.concepts.explanation import sobol_indices
from explorer.measures.surf import mae
from explorer.methods.registry import method_named

SOURCE = planted_source()
GROUP, WEIGHT = SOURCE.groups[0], SOURCE.readout.weight


def fit(name, source=SOURCE, k=CONCEPTS):
    method = method_named(name)
    if method.scope == "class":
        source = replace(source, groups=source.groups[:1])
    return method.fit(source, method.prepare(source), k)


@pytest.mark.parametrize("name", ["ice", "craft"])
def test_planted_directions_are_recovered(name):
    cosines = VECTORS[0] @ unit_rows(fit(name).vectors[0]).T
    assert cosines.max(axis=1).min() > 0.95


def test_sae_recovers_a_dictionary_from_cells_that_mix_k_of_its_atoms():
    random, atoms = np.random.default_rng(0), VECTORS[:2].reshape(6, WIDTH)
    chosen = random.permuted(np.broadcast_to(np.arange(6) < 2, (3, 12, 7, 7, 6)), axis=-1)
    cells = (chosen * random.uniform(1, 5, chosen.shape) @ atoms).astype(np.float32)
    groups = [replace(g, grids=grids) for g, grids in zip(SOURCE.groups, cells, strict=True)]
    vectors = fit("sae", replace(SOURCE, groups=groups), k=2).vectors[0]
    assert (atoms @ vectors.T).max(axis=1).min() > 0.95


@pytest.mark.parametrize("name", ["mcd", "humcd"])
def test_planted_subspaces_are_recovered(name):
    bank = fit(name, planted_source(subspaces=True))
    share_in_subspace = np.square(bank.vectors[0]) @ SUPPORTS[0].T
    assert sorted(share_in_subspace.argmax(axis=1)) == [0, 1, 2]
    assert share_in_subspace.max(axis=1).min() > 0.999
    assert (bank.directions >= SUPPORT - 1).all()
    assert bank.spans[0] == bank.directions.sum()


def test_mcd_is_exact_within_its_span_and_leaves_out_the_complement():
    source = planted_source(subspaces=True)
    bank, inside, outside = fit("mcd", source), source.groups[0].pooled(), source.groups[1].pooled()
    surrogate = bank.surrogate_logits(inside, source.readout.bias)[:, 0]
    np.testing.assert_allclose(surrogate, source.readout.logits(inside)[:, 0], atol=1e-3)
    np.testing.assert_allclose(bank.contributions(outside), 0, atol=1e-6)


def test_cdisco_spans_the_planted_directions_and_ranks_by_the_gradient_score():
    bank = fit("cdisco", k=12)
    vectors = bank.vectors[0]
    assert np.linalg.norm(VECTORS[0] @ vectors.T, axis=1).min() > 0.99
    expected = ((WEIGHT[0].clip(min=0) * GROUP.pooled()) @ vectors.T).mean(axis=0)
    np.testing.assert_allclose(bank.importances[0], expected, atol=1e-5)
    assert (np.diff(bank.importances[0]) <= 0).all()


def test_cshap_concepts_are_complete_and_a_class_keeps_its_k_largest():
    everything, few = fit("cshap", k=100), fit("cshap", k=2)
    assert everything.facts["recovered_share"] == 1
    # Efficiency: a class's values add up to its share of the images.
    np.testing.assert_allclose(everything.importances.sum(axis=1), 1 / 3, atol=1e-5)
    for kept, values in zip(few.importances, everything.importances, strict=True):
        assert set(np.flatnonzero(kept)) == set(np.argsort(-np.abs(values))[:2])


def test_ice_importance_is_the_central_difference_of_the_logit():
    bank, pooled = fit("ice"), GROUP.pooled()[0].astype(np.float64)
    up, down = (
        SOURCE.readout.logits(pooled + step * bank.vectors[0])[:, 0] for step in (1e-2, -1e-2)
    )
    np.testing.assert_allclose(bank.importances[0], (up - down) / 2e-2, rtol=1e-4)


def test_sae_has_k_latents_a_class_with_k_active_and_counts_the_dead():
    bank = fit("sae", k=8)
    assert bank.vectors.shape == (1, 24, WIDTH)
    assert (bank.scores(GROUP.pooled()) > 0).sum(axis=-1).max() <= 8
    cells = np.concatenate([group.cells() for group in SOURCE.groups]).reshape(-1, WIDTH)
    alive = bank.scores(cells.astype(np.float16)).any(axis=(0, 1))
    assert bank.facts == {"latents": 24, "dead_latents": (~alive).sum()}


def sampled_sobol(logit_of_masks, k):
    """Jansen's estimator of total indices on a Halton design, as CRAFT samples them."""
    first, second = np.split(qmc.Halton(2 * k, scramble=False).random(8192), 2, axis=1)
    outputs = logit_of_masks(first)
    swapped = [logit_of_masks(np.where(np.arange(k) == i, second, first)) for i in range(k)]
    return np.square(outputs - swapped).mean(axis=1) / (2 * outputs.var())


def test_craft_importances_match_a_sampled_sobol_estimate():
    bank = fit("craft")
    estimates = []
    for codes in bank.heatmaps(GROUP.cells(), 0):

        def logit(masks, codes=codes):
            rebuilt = (codes.reshape(-1, CONCEPTS) * masks[:, None]).mean(axis=1) @ bank.vectors[0]
            return SOURCE.readout.logits(rebuilt)[:, 0]

        estimates.append(sampled_sobol(logit, CONCEPTS))
    np.testing.assert_allclose(bank.importances[0], np.mean(estimates, axis=0), atol=0.005)
    assert bank.projection.ridge == pytest.approx(0.01 * WIDTH)


def test_sobol_indices_by_hand():
    np.testing.assert_allclose(sobol_indices(np.array([[3, -4], [0, 0]])), [[0.36, 0.64], [0, 0]])


def test_the_controls():
    embeddings, head = GROUP.pooled(), SOURCE.readout

    def surrogate(name, seed=0):
        method = method_named(name)
        bank = method.fit(replace(SOURCE, seed=seed), {}, method.valid_k(5))
        return bank.surrogate_logits(embeddings, head.bias)

    assert mae(head.logits(embeddings), surrogate("perfect")).max() < 1e-5
    assert (surrogate("bias-only") == head.bias).all()
    assert mae(head.logits(embeddings), surrogate("random-importance")).min() > 0.1
    assert not np.allclose(surrogate("random"), surrogate("random", seed=1))
