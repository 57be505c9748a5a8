"""The figures behind masks and suspects, on photos whose object and concepts are known."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from explorer.atlas.atlas import Atlas
from explorer.atlas.suspects import ObjectEvidence, object_evidence, shares_of, suspects
from explorer.concepts.bank import Patch
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.workspace.photos import Photos

MIDDLE, CORNER = Patch(0, 64, 64, 64), Patch(0, 0, 160, 64)
# The first class's concepts: the share of each one's evidence that is off the object, its
# patches, and the class's reliance on it.
CONCEPTS = [
    (0.9, [MIDDLE] * 4, 20),
    (0.1, [CORNER] * 3 + [MIDDLE], 30),
    (0.2, [CORNER] * 2 + [MIDDLE] * 2, 27),
    (0.55, [MIDDLE] * 4, 20),
    (1.0, [MIDDLE] * 4, 3),
]


@pytest.fixture
def atlas(tiny):
    atlas = Atlas(tiny, BankSpec(ICE))
    assert atlas.places[:5].tolist() == [[0, place] for place in range(5)]
    atlas.reliance = np.zeros((len(tiny.titles), len(atlas)))
    atlas.reliance[0, :6] = [*(reliance for *_, reliance in CONCEPTS), -50]
    atlas.patches = lambda concept: CONCEPTS[concept][1]
    return atlas


@pytest.fixture
def masked(atlas, tiny, monkeypatch):
    """In every photo the object fills the left four of seven columns."""
    maps = np.zeros((len(CONCEPTS), 7, 7))
    for concept, (off, *_) in enumerate(CONCEPTS):
        # What speaks against a concept is no evidence for it.
        maps[concept, 0, [0, 1, 6]] = 1 - off, -5, off
    pooled = tiny.embeddings.pooled(np.concatenate([group.images for group in tiny.banks.groups]))
    gains = np.tile(np.where(np.arange(7) < 4, 1, 4), (7, 1))[..., None]
    cells = pooled.mean(axis=0) + gains * (tiny.head.weight[0] - tiny.head.weight.mean(axis=0))
    monkeypatch.setattr(tiny.embeddings, "of_image", lambda image: SimpleNamespace(cells=cells))
    monkeypatch.setattr(Photos, "mask_in_view", lambda *_: np.tile(np.arange(14) < 8, (14, 1)))
    monkeypatch.setattr(ObjectEvidence, "concept_map", lambda self, cells, concept: maps[concept])
    monkeypatch.setattr("explorer.atlas.suspects.FEWEST_MASKS", 3)
    tiny.images = replace(tiny.images, masks=["mask.png"] * len(tiny.images.names))
    return atlas


def test_a_small_object_has_its_part_of_a_cell_and_touches_all_of_it():
    maps, mask = np.zeros((2, 4, 2)), np.zeros((8, 16), bool)
    maps[0, :2, 0], maps[..., 1], mask[:2, :2] = (3, 1), -1, True
    known, unknown = shares_of(maps, mask)
    assert known == pytest.approx([3 / 4 / 4, 4 / 128, 3 / 4, 1 / 8])
    assert np.isnan(unknown).all()


def test_the_shares_and_the_suspects_are_those_that_were_planted(masked):
    measured = object_evidence(masked)
    for concept, (off, _, _) in enumerate(CONCEPTS):
        assert measured.of_concept(concept, 0) == pytest.approx((1 - off, 4 / 7) * 2 + (3,))
    assert measured.of_concept(5, 0) is None
    assert measured.of_class(0)[:2] == pytest.approx((4 / (4 + 3 * 4), 4 / 7), abs=1e-4)
    corner, backdrop = suspects(masked)
    assert (corner[:3], backdrop[:3]) == ((1, 0, pytest.approx(0.3)), (0, 0, pytest.approx(0.2)))
    assert backdrop.reasons == [
        "On 3 held-out photos, 10% of its evidence lies on or beside the object, in 57% of the "
        "area."
    ]
    assert suspects(masked, target=1) == []


def test_without_masks_only_a_corner_makes_a_suspect(atlas):
    assert object_evidence(atlas).plan() == []
    assert object_evidence(atlas).of_class(0) is None
    (corner,) = suspects(atlas)
    assert corner.reasons == ["3 of its 4 patches are the bottom left corner of their photo."]
