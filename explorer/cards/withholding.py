"""Keeping some classes' patches, such as people's faces, out of what is shown to others."""

from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import compress

from explorer.cards.card import Bar, Card
from explorer.workspace.workspace import Workspace

# Caltech-101's folders of portraits.
_FACES = ("Faces", "Faces_easy")


def face_classes(classes: Sequence[str]) -> set[int]:
    return {classes.index(name) for name in _FACES if name in classes}


def without_classes(workspace: Workspace, card: Card, excluded: Set[int]) -> Card:
    """The card without patches of these classes. An anonymous one names no patch's class."""

    def censored(bar: Bar) -> Bar:
        if (concept := bar.concept) is None:
            return replace(bar, folded=list(map(censored, bar.folded)))
        kept = [workspace.images.labels[patch.image] not in excluded for patch in concept.patches]
        classes = () if card.anonymous else concept.patch_classes
        concept = replace(
            concept,
            patches=list(compress(concept.patches, kept)),
            patch_classes=list(compress(classes, kept)),
        )
        return replace(bar, concept=concept)

    remainder = card.remainder
    if remainder and any(
        workspace.images.labels[patch.image] in excluded for patch in remainder.patches
    ):
        remainder = remainder._replace(patches=[], patch_classes=[])
    return replace(card, bars=list(map(censored, card.bars)), remainder=remainder)


def without_faces(workspace: Workspace, card: Card, image: int) -> Card:
    """Unless the image is itself of a face, in which case somebody has chosen to show them."""
    faces = face_classes(workspace.images.classes)
    return (
        card if workspace.images.labels[image] in faces else without_classes(workspace, card, faces)
    )
