"""The question "what did the model predict?", on the SURF authors' helicopter and on mistakes."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Array, softmax
from explorer.concepts.explanation import Embedding
from explorer.data.datasets.caltech101 import HELICOPTER
from explorer.data.decoding.framing import VIEWS, View
from explorer.data.labels.class_titles import find_class
from explorer.errors import UserError
from explorer.workspace.workspace import Workspace

_STAND_INS = 50


@dataclass(frozen=True)
class Puzzle:
    """Two classes, in the order that their cards are shown, one of which the model predicts.

    Attributes:
        plain_probabilities: (C,) the model's answer for the plain view.
        no_view_fooled: No view of the helicopter was called an airplane; this came closest.
    """

    image: int
    view: View
    embedding: Embedding
    candidates: tuple[int, int]
    plain_probabilities: Array
    no_view_fooled: bool = False


def opening_image(workspace: Workspace) -> int:
    """Return the authors' photo, or else the held-out helicopter that is most like an airplane."""
    images = workspace.images
    if HELICOPTER in images.index:
        return images.index[HELICOPTER]
    if pair := _helicopter_and_airplane(workspace):
        as_airplane = softmax(workspace.predictions.held_out_logits)[:, pair[1]]
        is_helicopter = images.labels[images.held_out] == pair[0]
        return int(images.held_out[np.argmax(as_airplane * is_helicopter)])
    return _least_sure(workspace)[0]


def opening_classes(workspace: Workspace) -> list[int]:
    """Return the two classes whose cards the K slider opens on."""
    place = workspace.images.held_out.tolist().index(opening_image(workspace))
    return np.argsort(-workspace.predictions.held_out_logits[place])[:2].tolist()


def puzzle_images(workspace: Workspace) -> list[int]:
    """List the helicopter, and then the model's other held-out mistakes, most confident first.

    Where no mistake is known, the images that the model is least sure of stand in.
    """
    first, predictions = opening_image(workspace), workspace.predictions
    mistakes = list(filter(predictions.is_covered, predictions.mistakes.tolist()))
    others = mistakes or _least_sure(workspace)[:_STAND_INS]
    return [first, *(image for image in others if image != first)]


def _least_sure(workspace: Workspace) -> list[int]:
    """Held-out images by rising confidence: those whose answer has a card, if there are any."""
    predictions = workspace.predictions
    ranked = workspace.images.held_out[predictions.confidence.argsort(kind="stable")].tolist()
    return list(filter(predictions.is_covered, ranked)) or ranked


def make_puzzle(workspace: Workspace, image: int) -> Puzzle:
    """Return an image's puzzle. The helicopter's is the first view that is called an airplane."""
    pair = _helicopter_and_airplane(workspace) if image == opening_image(workspace) else None
    tried: dict[View, tuple[Embedding, Array]] = {}
    for view in VIEWS if pair else VIEWS[:1]:
        embedding = workspace.embeddings.of_image(image, view)
        tried[view] = embedding, softmax(embedding.logits)
        if pair and tried[view][1].argmax() == pair[1]:
            break
    foils = [pair[1]] if pair else []
    view = min(tried, key=lambda each: tried[each][1].max() - tried[each][1][foils].sum())
    embedding, probabilities = tried[view]

    first, second = np.argsort(-probabilities)[:2].tolist()
    rival = next(c for c in (*foils, int(workspace.images.labels[image]), second) if c != first)
    candidates = card_order(workspace, image, first, rival)
    no_view_fooled = bool(pair and first != pair[1])
    return Puzzle(image, view, embedding, candidates, tried["plain"][1], no_view_fooled)


def card_order(workspace: Workspace, image: int, first: int, second: int) -> tuple[int, int]:
    """Order two classes by the file's hash, so that a card's position gives nothing away."""
    low, high = sorted((first, second))
    return (low, high) if int(workspace.images.digests[image], 16) % 2 else (high, low)


def _helicopter_and_airplane(workspace: Workspace) -> tuple[int, int] | None:
    if workspace.manifest.source == "data" or not workspace.images.outputs.exclusive:
        return None
    try:
        classes = workspace.images.classes
        return find_class(classes, "helicopter"), find_class(classes, "airplane")
    except UserError:
        return None
