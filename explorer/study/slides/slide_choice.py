"""The images that a talk shows unless others are chosen."""

from collections.abc import Sequence

import numpy as np

from explorer.cards.concept import withheld_classes
from explorer.cards.puzzles import card_order, opening_image
from explorer.study.design.design import example_image
from explorer.study.design.selection import usable_images
from explorer.workspace.workspace import Workspace

# After the opening image: whether the model is wrong, and which card is its answer.
_PATTERN = ((True, 0), (False, 0), (True, 1), (False, 1))


def suggested_images(workspace: Workspace) -> list[int]:
    """Choose a talk's images so that no rule of thumb wins.

    The opening image is followed by mistakes and right answers, on either card.

    Where there are enough images, no class comes twice. None is of a face.
    """
    chosen, offered = [opening_image(workspace)], offered_images(workspace)
    for mistake, place in _PATTERN:
        seen = {target for image in chosen for target in _classes(workspace, image)}
        pairs = [set(_classes(workspace, image)) for image in chosen]
        merits = {
            image: (
                workspace.predictions.wrong[image] == mistake,
                set(pair) not in pairs,
                card_order(workspace, image, *pair)[place] == pair[0],
                seen.isdisjoint(pair),
            )
            for image in offered
            if image not in chosen
            for pair in [_classes(workspace, image)]
        }
        chosen += [max(merits, key=merits.__getitem__)] if merits else []
    return chosen


def offered_images(workspace: Workspace) -> list[int]:
    """List the mistakes, surest first, and then the right answers from rather unsure to sure."""
    predictions = workspace.predictions
    usable = set(usable_images(predictions, withheld_classes(workspace.images.classes)))
    rising = workspace.images.held_out[predictions.confidence.argsort(kind="stable")].tolist()
    right = [image for image in rising if image in usable and not predictions.wrong[image]]
    mistakes = [image for image in predictions.mistakes.tolist() if image in usable]
    return [*mistakes, *np.roll(np.array(right, dtype=int), -(len(right) // 10)).tolist()]


def tour_image(workspace: Workspace, slides: Sequence[int]) -> int:
    """Choose the tour's image, if possible one that is not among the slides."""
    return example_image(workspace, withheld_classes(workspace.images.classes), slides, set())


def _classes(workspace: Workspace, image: int) -> tuple[int, int]:
    """The prediction and its rival, as a puzzle on the plain view has them."""
    images = workspace.images
    logits = workspace.predictions.held_out_logits[np.searchsorted(images.held_out, image)]
    first, second = np.argsort(-logits)[:2].tolist()
    return first, second if images.labels[image] == first else int(images.labels[image])
