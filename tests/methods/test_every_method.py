"""What every registered method must do."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from planted import CLASSES, CONCEPTS, cells_under, embedded, planted_source

from explorer.benchmark.provenance import departures
from explorer.cards.card import shortfall_note
from explorer.concepts.bank import Bank
from explorer.concepts.explanation import explain
from explorer.methods.exact import EXACT
from explorer.methods.registry import METHODS
from explorer.storage.store import Store

pytestmark = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
SOURCE = planted_source()
EMBEDDINGS = np.concatenate([group.pooled() for group in SOURCE.groups])
CELLS = np.concatenate([group.cells() for group in SOURCE.groups])


def fit(method, source, k=CONCEPTS):
    if method.scope == "shared":
        return method.fit(source, method.prepare(source), k)
    parts = [replace(source, groups=[group]) for group in source.groups]
    return Bank.join([method.fit(part, method.prepare(part), k) for part in parts])


@cache
def fitted(method):
    return fit(method, SOURCE)


def test_contributions_and_bias_add_up_to_the_surrogate(method):
    bank, cells = fitted(method), SOURCE.groups[1].cells()[0]
    embedding = embedded(SOURCE, cells)
    surrogate = bank.surrogate_logits(
        embedding.pooled[None], SOURCE.readout.bias, bank.presence(cells[None])
    )[0]
    for target in range(CLASSES):
        explanation = explain(bank, SOURCE.readout, embedding, target)
        total = (
            explanation.contributions.sum()
            + SOURCE.readout.bias[target]
            + (explanation.offset or 0)
        )
        assert total == pytest.approx(surrogate[target], abs=1e-6)
        assert (
            1
            <= len(explanation.concepts)
            <= (CONCEPTS * CLASSES if method.name == "batch-topk" else CONCEPTS)
        )
        assert explanation.heatmaps.shape == (len(explanation.concepts), 7, 7)
    assert not np.allclose(
        bank.surrogate_logits(EMBEDDINGS, SOURCE.readout.bias, bank.presence(CELLS)),
        bank.constants(SOURCE.readout.bias),
    )


def test_the_same_seed_gives_the_same_bank(method):
    first, second = fitted(method).to_stored()[0], fit(method, SOURCE).to_stored()[0]
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)


def test_saving_and_loading_changes_nothing(method, tmp_path):
    bank, store = fitted(method), Store(tmp_path)
    store.write_arrays("bank", *bank.to_stored())
    loaded = Bank.from_stored(store.read_arrays("bank"), store.read_details("bank"))
    assert store.read_arrays("bank")["pictured" if method == EXACT else "vectors"].dtype == "f2"
    np.testing.assert_array_equal(
        *(each.contributions(EMBEDDINGS, each.presence(CELLS)) for each in (loaded, bank))
    )
    np.testing.assert_array_equal(loaded.patches, bank.patches)
    assert loaded.facts == bank.facts


def test_patches_lie_where_their_concept_fires(method):
    bank = fitted(method)
    grids = {i: grid for g in SOURCE.groups for i, grid in zip(g.images, g.cells(), strict=True)}
    lifts = []
    for target in range(CLASSES):
        for concept in bank.leading_concepts(target, CONCEPTS):
            patches = bank.patches_of(target, concept)
            assert len({patch.image for patch in patches}) == len(patches)
            for image, left, top, side in patches[:3]:
                heatmap = bank.heatmaps(grids[image], target)[..., concept]
                assert 0 <= min(left, top) <= max(left, top) <= 224 - side
                inside = cells_under(heatmap, left, top, side)
                assert inside.max() > max(0, heatmap.mean() + heatmap.std() / 2)
                lifts.append((inside.mean() - heatmap.mean()) / heatmap.std())
    assert len(lifts) >= 3 * CLASSES
    assert np.mean(lifts) > 0.25


def test_a_class_never_predicted_or_with_one_image_gets_a_note_and_no_crash(method):
    source = planted_source(image_counts=(12, 0, 1))
    bank = fit(method, source, k=20)
    assert np.isfinite(
        bank.surrogate_logits(EMBEDDINGS, source.readout.bias, bank.presence(CELLS))
    ).all()
    assert bank.leading_concepts(1, 20) == [0] * (method == EXACT)
    assert "not 20" in shortfall_note(bank, 1, 20)
    cells = source.groups[0].cells()[0]
    explanation = explain(bank, source.readout, embedded(source, cells), 1)
    assert np.isfinite(explanation.surrogate_logit)


def test_a_report_can_quote_its_departures(method):
    quoted = departures(method)
    assert len(quoted.split()) > 5
    assert quoted.endswith(".")
    assert quoted not in [departures(other) for other in METHODS if other != method]
