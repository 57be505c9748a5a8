"""Concepts that may be shortcuts: relied on, and not plainly part of the object."""

from typing import NamedTuple

import numpy as np

from explorer.arrays import unit_rows
from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import VIEW_SIZE
from explorer.workspace.atlas.atlas import Atlas
from explorer.workspace.atlas.concept_evidence import RELIED_SHARE, reliance_shares

CAVEAT = "A suspect is a lead and no verdict: look at its images, and try removing it."
_AT_EDGE_SHARE = 0.75
# Of two classes' rows of the head, once the mean row is taken off.
_UNRELATED_COSINE = 0.05
_LOOKS_LIKE = {"artefact": "a border, text or other artefact", "scene": "background"}


class Suspect(NamedTuple):
    """`share` is the concept's part of all that speaks for the `target` class."""

    concept: int
    target: int
    share: float
    reasons: list[str]


def suspects(atlas: Atlas, target: int | None = None) -> list[Suspect]:
    """Those with the most reasons first, and among them the most relied on."""
    shares, found = reliance_shares(atlas), []
    users = shares.argmax(axis=0) if target is None else np.full(len(atlas), target)
    weight = atlas.workspace.head.weight
    rows = unit_rows(weight - weight.mean(axis=0))
    for concept, user in enumerate(users.tolist()):
        if (share := float(shares[user, concept])) < RELIED_SHARE:
            continue
        unrelated = (shares[:, concept] >= RELIED_SHARE) & (rows @ rows[user] < _UNRELATED_COSINE)
        reasons = [
            _by_name(atlas, concept),
            _by_place(atlas.patches(concept)),
            _by_sharing(atlas, np.flatnonzero(unrelated).tolist()),
        ]
        if reasons := list(filter(None, reasons)):
            found.append(Suspect(concept, user, share, reasons))
    return sorted(found, key=lambda each: (-len(each.reasons), -each.share))


def _by_name(atlas: Atlas, concept: int) -> str:
    labels, place = atlas.labels(concept)
    proposal = labels.proposals().get(place)
    if not (proposal and proposal.sure and (kind := _LOOKS_LIKE.get(proposal.phrases[0].kind))):
        return ""
    return f"Its patches look like {kind}: “{proposal.name}”."


def _by_place(patches: list[Patch]) -> str:
    at_edge = sum(
        min(p.left, p.top) == 0 or max(p.left, p.top) + p.side == VIEW_SIZE for p in patches
    )
    if len(patches) < 3 or at_edge < _AT_EDGE_SHARE * len(patches):
        return ""
    return f"{at_edge} of its {len(patches)} patches touch the edge of their photo."


def _by_sharing(atlas: Atlas, others: list[int]) -> str:
    if not others:
        return ""
    titles = ", ".join(atlas.workspace.titles[other] for other in others[:3])
    return f"Classes that the head treats as unrelated rely on it too: {titles}."
