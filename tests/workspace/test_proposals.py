"""Proposed names, on the real photos with the real SigLIP."""

import numpy as np

from explorer.atlas.atlas import Atlas
from explorer.cards.card import make_card
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.puzzles import opening_image
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.workspace.names.concept_labels import ConceptLabels
from explorer.workspace.names.vocabulary import built_in_phrases, own_phrases


def test_the_vocabulary_is_large_and_can_be_extended(tiny):
    phrases = built_in_phrases()
    assert len({phrase.text for phrase in phrases}) == len(phrases) >= 1000
    lines = f"\ufeffMy  Thing\r\n\r\n{phrases[0].text}\r\nmy thing\r\n"
    (tiny.folder / "vocabulary.txt").write_bytes(lines.encode())
    assert [phrase.text for phrase in own_phrases(tiny.store)] == ["my thing"]


def test_the_shipped_looks_are_what_siglip_sees(caltech):
    atlas = Atlas(caltech, BankSpec(PURSUIT))
    stored = caltech.proposals.task(atlas.spec).arrays()["looks"][0, 7]
    seen = caltech.proposals.embed_patches(atlas.patches(7)[:4])
    np.testing.assert_allclose(stored.sum(axis=0), seen.sum(axis=0), atol=0.02)


def test_a_proposal_looks_like_one_and_gives_way_to_a_person_and_to_anonymity(caltech, monkeypatch):
    spec, image = BankSpec(PURSUIT), opening_image(caltech)
    explained = ExplainedImage(caltech, caltech.embeddings.of_image(image), spec)
    target = explained.ranking[0]

    def labels(**options):
        return {c.index: bar.label for bar, c in make_card(explained, target, **options).concepts}

    concept = next(index for index, label in labels().items() if label.endswith("?"))
    assert labels(alias="Class 1")[concept].startswith("Concept ")
    monkeypatch.setattr(ConceptLabels, "names", lambda self: {concept: "mine"})
    assert labels()[concept] == f"{concept + 1} · mine"
