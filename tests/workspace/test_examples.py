from dataclasses import replace

import numpy as np
import pytest

from explorer.concepts.explanation import explain
from explorer.concepts.likeness import is_copy, layout, likeness, usual_likeness
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.workspace.banks.examples import Examples, examples_of


def test_likeness_by_hand():
    cells = np.array([[[3.0, 4], [1, 0]], [[0, 2], [-1, 0]]])
    np.testing.assert_allclose(likeness(cells, np.array([[2.0, 0], [0, 1]])), [1.6 / 3, 0.6])
    assert usual_likeness([0.9, 0.8, 0.6, 0.1, 0.0]) == pytest.approx(0.7)
    assert np.isnan(usual_likeness([]))
    assert np.isnan(usual_likeness([-0.2]))


def test_photos_that_only_share_their_mean_are_no_copies():
    first, second, noise = np.random.default_rng(0).normal(size=(3, 7, 7, 16))
    assert is_copy(layout(first + 50 + 0.1 * noise), [layout(first + 50)])
    assert not is_copy(layout(second + 50), [layout(first + 50)])


@pytest.mark.parametrize("method", [ICE, PURSUIT])
def test_a_concept_has_one_map_and_its_examples_have_a_presence_of_one(tiny, method):
    spec, examples = BankSpec(method), examples_of(tiny)
    bank = tiny.banks.get(spec)
    (concept,), found = bank.leading_concepts(1, 1), []
    for example in examples.of(spec, 1, concept)[:4]:
        embedding = tiny.embeddings.of_image(example.patch.image)
        card = explain(bank, tiny.head, embedding, 1)
        alone = {
            each: bank.heatmaps(embedding.cells, 1, np.array([each]))[..., 0]
            for each in (concept, *card.concepts)
        }
        np.testing.assert_allclose(card.heatmaps, [alone[c] for c in card.concepts], atol=1e-4)
        np.testing.assert_allclose(
            example.heatmap, alone[concept] / alone[concept].max(), atol=1e-5
        )
        # Examples are chosen before presence can be known, so one may lack the concept's bar.
        asked = replace(card, concepts=np.array([concept]))
        found += examples.with_presence(spec, asked, embedding.cells).presence.tolist()
    assert np.median(found) == pytest.approx(1, abs=1e-4)


def test_stored_examples_are_the_measured_ones(tiny):
    spec = BankSpec(ICE)
    measured = Examples(tiny, tiny.banks).of(spec, 2, 1)
    examples_of(tiny).task(spec, [2]).run()
    stored = Examples(tiny, tiny.banks).of(spec, 2, 1)
    assert [each.patch for each in stored] == [each.patch for each in measured] != []
    np.testing.assert_allclose(stored[0].heatmap, measured[0].heatmap, atol=1 / 500)
    assert Examples(tiny, tiny.banks).of(spec, 1, 1)[0].heatmap.max() == 1


@pytest.mark.parametrize("method", [ICE, PURSUIT])
def test_a_few_examples_are_the_first_of_all_and_read_each_photo_once(tiny, method, monkeypatch):
    spec, examples, read = BankSpec(method), Examples(tiny, tiny.banks), []
    (concept,), of_image = tiny.banks.get(spec).leading_concepts(0, 1), tiny.embeddings.of_image
    monkeypatch.setattr(tiny.embeddings, "of_image", lambda i: read.append(i) or of_image(i))
    (first,) = examples.of(spec, 0, concept, 1)
    assert read == [first.patch.image]
    best, *others = examples.of(spec, 0, concept)
    assert others
    assert (first.patch, first.likeness) == (best.patch, best.likeness)
    assert len(read) == len(set(read))
