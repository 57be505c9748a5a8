"""Choosing what a static site holds, and the work that stands before it."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from explorer.app.fragments.controls import MAX_SLIDER_K
from explorer.app.fragments.scene import Excerpt
from explorer.errors import UserError
from explorer.methods.base import Method
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import CURVE_KS, BankSpec
from explorer.storage.tasks import Task
from explorer.views.cards.withholding import face_classes
from explorer.workspace.puzzles import opening_classes, puzzle_images
from explorer.workspace.workspace import Workspace

_PUZZLES, _CLASSES = 6, 12


def choose_excerpt(workspace: Workspace, methods: Sequence[Method], count: int) -> Excerpt:
    """The opening image, then mistakes and other held-out images in turn. None is of a face."""
    images, predicted = workspace.images, workspace.predictions.classes
    faces = face_classes(images.classes)

    def shown(image: int) -> bool:
        return not faces & {int(images.labels[image]), int(predicted[image])}

    others = list(filter(shown, np.random.default_rng(0).permutation(images.held_out).tolist()))
    if not others:
        raise UserError("Every held-out image is of a face, and a site shows none; use a report.")
    first, *mistakes = list(filter(shown, puzzle_images(workspace))) or others[:1]
    in_turn = (image for pair in zip_longest(mistakes, others) for image in pair)
    chosen = [image for image in dict.fromkeys([first, *in_turn]) if image is not None][:count]
    classes = [
        c for c in (*opening_classes(workspace), *predicted[chosen].tolist()) if c not in faces
    ]
    return Excerpt(
        methods=[method.name for method in methods],
        images=chosen,
        classes=list(dict.fromkeys(classes))[:_CLASSES],
        puzzles=[image for image in (first, *mistakes) if image in chosen][:_PUZZLES],
    )


def slider_plan(workspace: Workspace, methods: Sequence[Method]) -> dict[str, list[Task]]:
    """The opening classes at every K, unless each K would mean fitting every class."""
    banks, targets = workspace.banks, opening_classes(workspace)
    plan = {"Fitting Pursuit": banks.plan(BankSpec(PURSUIT))}
    for method in methods:
        specs = [BankSpec(method, k) for k in range(1, MAX_SLIDER_K + 1)]
        tasks = banks.plan(BankSpec(method))
        if method.one_dictionary:
            # The curve needs only a few K, and the slider's cards need no scores.
            tasks += [task for k in CURVE_KS for task in workspace.scores.plan(BankSpec(method, k))]
        elif method.fits_in_parts and not banks.obstacle(method):
            tasks += [task for spec in specs for task in banks.plan(spec, targets)]
        plan[f"Fitting {method.title} for the K slider"] = tasks
    return plan
