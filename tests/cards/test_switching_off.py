"""What "Switch off" takes out of an image, for every method."""

from types import SimpleNamespace

import numpy as np
import pytest

from explorer.cards.checked_card import switched_off
from explorer.cards.explained_image import ExplainedImage
from explorer.concepts.bank import Bank
from explorer.concepts.patches import no_patches
from explorer.concepts.presence import taken_out
from explorer.concepts.projections import Linear
from explorer.concepts.solvers.subspaces import oblique_relevances
from explorer.methods.ace import ACE
from explorer.methods.cdisco import CDISCO
from explorer.methods.cdisco_released import CDISCO_RELEASED
from explorer.methods.craft import CRAFT
from explorer.methods.cshap import CSHAP
from explorer.methods.registry import METHODS
from explorer.methods.spec import BankSpec
from explorer.workspace.banks.segments import Segments

# Their importances are not the logit's slopes, so a bar is not a part of the logit.
OWN_IMPORTANCES = (CDISCO, CDISCO_RELEASED, CRAFT, CSHAP, ACE)


def test_a_slanted_subspace_takes_its_own_part_of_the_logit():
    """h = 1·(1, 0, 0) + 2·(1, 1, 0) + (0, 0, 5), so with w = (1, 2, 3) the parts are 1 and 6."""
    weight, embedding = np.array([1.0, 2, 3]), np.array([3.0, 2, 5])
    bases = [np.array([[1.0, 0, 0]]), np.array([[1, 1, 0]]) / np.sqrt(2)]
    relevances, _ = oblique_relevances(bases, weight)
    bank = Bank.for_class(0, 2, Linear(), relevances, np.ones(2), no_patches(2))
    np.testing.assert_allclose(taken_out(embedding, bank, 0, [0], weight), [2, 2, 5], atol=1e-5)
    np.testing.assert_allclose(taken_out(embedding, bank, 0, [1], weight), [1, 0, 5], atol=1e-5)


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_the_concept_is_gone_and_a_bar_that_is_a_part_of_the_logit_goes_with_it(
    tiny, method, monkeypatch
):
    quadrants = np.kron([[1, 2], [3, 4]], np.ones((56, 56))).astype(np.uint8)
    monkeypatch.setattr(Segments, "_segmenter", SimpleNamespace(regions=lambda *_: quadrants))
    embedding = tiny.embeddings.of_image(int(tiny.images.held_out[0]))
    explained = ExplainedImage(tiny, embedding, BankSpec(method))
    target = explained.ranking[0]
    bank, pooled = explained.bank(target), embedding.pooled.astype(float)
    presence, owner = bank.presence(embedding.cells[None]), bank.set_of(target)
    bars = bank.contributions(pooled[None], presence)[0, bank.row(target)]
    places = np.argsort(-np.abs(bars))[:2].tolist()

    left = taken_out(pooled, bank, owner, places, presence=presence)
    before, after = (bank.scores(each[None], presence)[0, owner, places] for each in (pooled, left))
    # A code that was shrunk, or that an encoder gave, leaves a little behind.
    allowed = 1e-3 if isinstance(bank.projection, Linear) else 0.6
    assert np.abs(after).sum() <= allowed * np.abs(before).sum()
    if method not in OWN_IMPORTANCES:
        logits = switched_off(explained, [(target, place) for place in places]).surrogates[0].logits
        fall = embedding.logits[target] - logits[target]
        assert fall == pytest.approx(bars[places].sum(), abs=0.01)
