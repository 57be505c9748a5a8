"""The numbers of pasting, transplanting and the checks against the paper."""

import numpy as np
import pytest

from explorer.atlas.atlas import Atlas
from explorer.atlas.editing.pasting import paste
from explorer.atlas.editing.removal import transplant
from explorer.benchmark import paper
from explorer.benchmark.checks.paper_checks import paper_checks_task, stored_paper_checks
from explorer.measures.surf import emd
from explorer.methods.craft import CRAFT
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec


def test_a_transplant_by_hand():
    """On a 4 × 4 grid a corner's region is 4 cells, so h moves by a quarter of their change."""
    cells, maps = np.ones((2, 4, 4, 1)), np.zeros((2, 4, 4))
    cells[0, :2, :2], maps[0, 0, 0] = 9, 1
    had, changes = transplant(cells, maps, 5 * np.ones((1, 4, 4, 1)), maps[:1])
    assert (had.tolist(), changes.tolist()) == ([True, False], [[(1 - 9) / 4], [(5 - 1) / 4]])


def test_pasting_gives_the_models_logits_on_pixels_pasted_by_hand(tiny):
    pasted = paste(Atlas(tiny, BankSpec(PURSUIT)), 0, count=3)
    views = []
    for host, (image, left, top, side) in zip(pasted.images, pasted.patches, strict=True):
        photo, source = tiny.photos.open(host), tiny.photos.open(image)
        # The view is the middle 224 of a photo whose shorter side is scaled to 235.
        corners = (np.array([left, top, left + side, top + side]) - 112) * min(photo.size) / 235
        box = np.round(corners + np.array(photo.size * 2) / 2).astype(int).tolist()
        photo.paste(source.crop(box), box)
        views.append(tiny.model.pixels(photo))
    logits = tiny.head.logits(tiny.model.embedder().embed(views)["pooled"])
    np.testing.assert_allclose(pasted.pasted, logits, atol=1e-4)
    change = logits - tiny.head.logits(tiny.embeddings.pooled(pasted.images))
    expected = (change[:, 1] - change.mean(axis=1)).mean()
    assert pasted.shift(pasted.pasted, 1).mean == pytest.approx(expected, abs=1e-3)


def test_the_papers_checks_move_the_logits_as_they_say(tiny):
    paper_checks_task(tiny).run()
    checks, pooled = stored_paper_checks(tiny), tiny.embeddings.pooled(tiny.images.scored)
    logits, bias = tiny.head.logits(pooled), tiny.head.bias
    common = (logits - bias).mean(axis=1, keepdims=True)
    moved = logits + common * (paper.MEAN_LOGIT - logits.mean()) / common.mean()
    assert moved.mean() == pytest.approx(paper.MEAN_LOGIT)
    found = checks.at_papers_offset["bias-only"]
    assert found["mae"] == pytest.approx(np.abs(moved - bias).mean(), rel=1e-3)
    assert found["emd"] == pytest.approx(emd(logits, bias).mean(), abs=1e-3)
    bars = tiny.banks.get(BankSpec(CRAFT)).contributions(pooled).sum(axis=2)
    assert checks.without_bias["craft"]["emd"] == pytest.approx(emd(logits - bias, bars).mean())
