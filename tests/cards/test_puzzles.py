import numpy as np
import pytest

from explorer.cards.explained_image import ExplainedImage
from explorer.cards.puzzles import make_puzzle, opening_image, puzzle_images
from explorer.cards.verdicts import view_note
from explorer.concepts.explanation import Embedding
from explorer.data.datasets.caltech101 import HELICOPTER
from explorer.data.decoding.framing import VIEWS
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec

AIRPLANE, HELI = 0, 4


def puzzle_when(tiny, monkeypatch, airplane_logits):
    """The helicopter's logit is 5 in every view, and the airplane's is as given."""

    def embed(image, view):
        logits = np.zeros(6)
        logits[[HELI, AIRPLANE]] = 5, airplane_logits[VIEWS.index(view)]
        return Embedding(np.linalg.pinv(tiny.head.weight) @ (logits - tiny.head.bias), None, logits)

    monkeypatch.setattr(tiny.embeddings, "of_image", embed)
    puzzle = make_puzzle(tiny, opening_image(tiny))
    return puzzle, ExplainedImage(tiny, puzzle.embedding, BankSpec(ICE, 5))


@pytest.mark.parametrize(
    ("airplane_logits", "view", "note"),
    [
        ((6, 9, 9, 9), "plain", None),
        ((4, 3, 6, 9), "zoomed", "This zoomed view is the first"),
        ((2, 4.5, 3, 1), "mirrored", "an airplane; this mirrored one comes closest."),
    ],
)
def test_the_helicopter_is_the_first_view_called_an_airplane_or_the_closest(
    tiny, monkeypatch, airplane_logits, view, note
):
    puzzle, explained = puzzle_when(tiny, monkeypatch, airplane_logits)
    assert (puzzle.view, set(puzzle.candidates)) == (view, {AIRPLANE, HELI})
    assert note in view_note(explained, puzzle) if note else view_note(explained, puzzle) == ""


def test_the_other_puzzles_are_real_mistakes_between_truth_and_prediction(tiny):
    _, *others = puzzle_images(tiny)
    assert others
    for image in others:
        truth, predicted = tiny.images.labels[image], tiny.predictions.classes[image]
        assert truth != predicted
        assert set(make_puzzle(tiny, image).candidates) == {truth, predicted}


def test_caltech_opens_on_the_authors_photo(caltech):
    puzzle = make_puzzle(caltech, puzzle_images(caltech)[0])
    assert caltech.images.names[puzzle.image] == HELICOPTER
    assert {caltech.titles[target] for target in puzzle.candidates} == {"Helicopter", "Airplane"}
