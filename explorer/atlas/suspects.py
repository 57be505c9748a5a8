"""Concepts that may be shortcuts: relied on, and found to lie off the object."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from explorer.atlas.atlas import Atlas
from explorer.atlas.background import OffObject, background_of
from explorer.atlas.concept_evidence import RELIED_SHARE, reliance_shares
from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import VIEW_SIZE

CAVEAT = "A suspect is a lead and no verdict: look at its images, and try removing it."
_FEWEST_PATCHES_OFF = 3
# Where an object fills the photo, the mask cuts it about in half.
_LEAST_SHARE_OFF = 0.6


class Suspect(NamedTuple):
    """`share` is the concept's part of all that speaks for the `target` class."""

    concept: int
    target: int
    share: float
    reasons: list[str]


def suspects(atlas: Atlas, target: int | None = None) -> list[Suspect]:
    """The most relied on first. The atlas's background must have been measured."""
    shares, found = reliance_shares(atlas), []
    users = shares.argmax(axis=0) if target is None else np.full(len(atlas), target)
    for concept, user in enumerate(users.tolist()):
        if (share := float(shares[user, concept])) >= RELIED_SHARE:
            reasons = [_by_background(atlas, concept), _by_corner(atlas.patches(concept))]
            if reasons := list(filter(None, reasons)):
                found.append(Suspect(concept, user, share, reasons))
    return sorted(found, key=lambda each: -each.share)


def off_object_text(shares: OffObject) -> str:
    return (
        f"{shares.evidence:.0%} of its evidence lies off the object, in {shares.area:.0%} of the "
        "area."
    )


def _by_background(atlas: Atlas, concept: int) -> str:
    background = background_of(atlas)
    shares, count = background.of_concept(concept), background.patches_off(concept)
    if (
        not shares
        or shares.evidence <= max(shares.area, _LEAST_SHARE_OFF)
        or count < _FEWEST_PATCHES_OFF
    ):
        return ""
    return f"{off_object_text(shares)} {count} of these patches are mostly background."


def _by_corner(patches: list[Patch]) -> str:
    """A caption or a stamp may pass for an object, but keeps to one place."""
    places = Counter((p.left, p.top) for p in patches if {p.left, p.top} <= {0, VIEW_SIZE - p.side})
    for (left, top), count in places.most_common(1):
        if count >= max(_FEWEST_PATCHES_OFF, 0.75 * len(patches)):
            corner = f"{'bottom' if top else 'top'} {'right' if left else 'left'}"
            return f"{count} of its {len(patches)} patches are the {corner} corner of their photo."
    return ""
