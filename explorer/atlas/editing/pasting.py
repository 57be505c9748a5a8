"""Pasting a concept's patches onto other photos, to see what the real model does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.atlas.atlas import Atlas
from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import VIEW_SIZE
from explorer.errors import UserError
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.storage.cache import cached_arrays
from explorer.storage.store import make_key
from explorer.workspace.photos import Photos

PHOTO_COUNT = 32


@dataclass(frozen=True, kw_only=True)
class Pasted:
    """Each of N `images` got one of the `patches`, where that patch lies in its own photo.

    `plain`, `pasted` and `control` are (N, C) logits. The control pastes a random training
    photo's pixels at the same place, which hides as much and has the same edges.
    """

    images: Array
    patches: Sequence[Patch]
    plain: Array
    pasted: Array
    control: Array
    exclusive: bool

    def shifts(self, logits: Array) -> Array:
        """(N, C) the change from `plain`; less the mean change, where the outputs compete."""
        shifts = logits - self.plain
        return shifts - shifts.mean(axis=1, keepdims=True) if self.exclusive else shifts

    def shift(self, logits: Array, target: int) -> Estimate:
        return bootstrap_mean(self.shifts(logits)[:, target])

    def flipped(self, logits: Array) -> int:
        """On how many photos the highest output is now another."""
        return int((logits.argmax(axis=1) != self.plain.argmax(axis=1)).sum())


def with_patch(photos: Photos, image: int, patch: Patch) -> Array:
    """(H, W, 3) the model's view of an image, with a square of another's view in it."""
    view, source = photos.pixels([image, patch.image])
    down, across = (
        slice(start * length // VIEW_SIZE, (start + patch.side) * length // VIEW_SIZE)
        for start, length in zip((patch.top, patch.left), view.shape, strict=False)
    )
    view[down, across] = source[down, across]
    return view


def paste(atlas: Atlas, concept: int, count: int = PHOTO_COUNT) -> Pasted:
    """Onto held-out photos, drawn by a fixed seed from outside the patches' own classes."""
    workspace, images = atlas.workspace, atlas.workspace.images
    if not (patches := atlas.patches(concept)):
        raise UserError(f"Concept {atlas.ids[concept]} has no patches to paste; choose another.")
    hosts, training = images.held_out, images.having("train")
    if images.outputs.exclusive:
        own = images.labels[[patch.image for patch in patches]]
        hosts, training = (_outside(each, images.labels, own) for each in (hosts, training))
    random = np.random.default_rng(0)
    hosts = random.permutation(hosts)[:count]
    given = [patches[place % len(patches)] for place in range(len(hosts))]
    others = random.choice(training, len(hosts)).tolist()
    controls = [patch._replace(image=other) for patch, other in zip(given, others, strict=True)]

    def logits(squares: Sequence[Patch] | None) -> Array:
        def embed() -> Arrays:
            if squares is None:
                views = list(workspace.photos.pixels(hosts))
            else:
                pairs = zip(hosts, squares, strict=True)
                views = [with_patch(workspace.photos, *pair) for pair in pairs]
            return {"pooled": workspace.model.embedder().embed(views)["pooled"]}

        shown = workspace.photos.key([*hosts, *(square.image for square in squares or ())])
        key = make_key("pasted", workspace.model.embedding_key, shown, squares)
        return workspace.head.logits(cached_arrays(key, embed)["pooled"])

    return Pasted(
        images=hosts,
        patches=given,
        plain=logits(None),
        pasted=logits(given),
        control=logits(controls),
        exclusive=images.outputs.exclusive,
    )


def _outside(images: Array, labels: Array, classes: Array) -> Array:
    """Those of other classes, or all of them if there is no other."""
    kept = images[~np.isin(labels[images], classes)]
    return kept if len(kept) else images
