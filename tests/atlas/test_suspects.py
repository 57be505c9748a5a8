"""The figures behind suspects, on an image whose object and concepts are known."""

import numpy as np
import pytest

from explorer.atlas.atlas import Atlas
from explorer.atlas.background import Background, background_of
from explorer.atlas.suspects import suspects
from explorer.concepts.bank import Patch
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec

ON_OBJECT, OFF_OBJECT = Patch(0, 0, 64, 64), Patch(0, 150, 64, 64)
CORNER = Patch(0, 0, 160, 64)
# The first class's concepts: the share of each one's evidence that is off the object, its
# patches, and the class's reliance on it.
CONCEPTS = [
    (0.9, [OFF_OBJECT] * 3 + [ON_OBJECT], 20),
    (0.1, [CORNER] * 3 + [ON_OBJECT], 30),
    (0.9, [OFF_OBJECT] * 2 + [ON_OBJECT] * 2, 27),
    (0.55, [OFF_OBJECT] * 4, 20),
    (1.0, [OFF_OBJECT] * 4, 3),
]


@pytest.fixture
def atlas(tiny, monkeypatch):
    """In every photo the object fills the left four of seven columns."""
    monkeypatch.setattr(Background, "_mask", lambda *_: np.tile(np.arange(7) < 4, (7, 1)))
    cells = np.zeros((7, 7, tiny.head.weight.shape[1]))
    cells[:] = tiny.head.weight[0] - tiny.head.weight.mean(axis=0)
    cells[:, 4:] *= 4
    atlas = Atlas(tiny, BankSpec(ICE))
    assert atlas.places[:5].tolist() == [[0, place] for place in range(5)]
    monkeypatch.setattr(tiny.embeddings, "cells", lambda images: [cells] * len(images))
    maps = np.zeros((7, 7, len(atlas)))
    atlas.reliance = np.zeros((len(tiny.titles), len(atlas)))
    for concept, (off, _, reliance) in enumerate(CONCEPTS):
        # What speaks against a concept is no evidence for it.
        maps[0, [0, 1, 6], concept] = 1 - off, -5, off
        atlas.reliance[0, concept] = reliance
    atlas.reliance[0, 5] = -50
    atlas.maps = lambda cells, concepts: maps[..., concepts]
    atlas.patches = lambda concept: CONCEPTS[concept][1]
    return atlas


def test_the_shares_off_the_object_are_those_that_were_planted(atlas):
    measured = background_of(atlas)
    for concept, (off, _, _) in enumerate(CONCEPTS):
        assert measured.of_concept(concept) == pytest.approx((off, 3 / 7))
    assert measured.of_concept(5) is None
    assert measured.of_class(0) == pytest.approx((3 * 4 / (4 + 3 * 4), 3 / 7))


def test_a_suspect_is_relied_on_and_lies_off_the_object_or_in_a_corner(atlas):
    corner, backdrop = suspects(atlas)
    assert corner[:3] == (1, 0, pytest.approx(0.3))
    assert corner.reasons == ["3 of its 4 patches are the bottom left corner of their photo."]
    assert backdrop[:3] == (0, 0, pytest.approx(0.2))
    assert backdrop.reasons == [
        "90% of its evidence lies off the object, in 43% of the area. 3 of these patches are "
        "mostly background."
    ]
    assert suspects(atlas, target=1) == []
