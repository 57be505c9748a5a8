"""Pasting a concept's patches onto other photos, to see what the real model does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from explorer.arrays import Array, Arrays
from explorer.atlas.atlas import Atlas
from explorer.concepts.bank import Patch
from explorer.data.alterations import Alteration, Original
from explorer.errors import UserError
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.storage.cache import cached_arrays
from explorer.storage.store import make_key
from explorer.workspace.altered_photos import ALTERED, AlteredPhotos

PHOTO_COUNT = 32


@dataclass(frozen=True, kw_only=True)
class Pasted:
    """The logits of N `images`, before and after one of the `patches` is pasted into each.

    A patch goes where it lies in its own photo.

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
        """Return the (N, C) change from `plain`, less its mean where the outputs compete."""
        shifts = logits - self.plain
        return shifts - shifts.mean(axis=1, keepdims=True) if self.exclusive else shifts

    def shift(self, logits: Array, target: int) -> Estimate:
        """Return the mean of one output's `shifts`, with its interval."""
        return bootstrap_mean(self.shifts(logits)[:, target])

    def flipped(self, logits: Array) -> int:
        """Count the photos whose highest output is now another."""
        return int((logits.argmax(axis=1) != self.plain.argmax(axis=1)).sum())


def with_patch(host: Original, source: Original, patch: Patch) -> Image.Image:
    """Return the host's photo with a square of the source's view in that place of its own view."""
    square, photo = (patch.left, patch.top, patch.side, patch.side), host.photo.copy()
    left, top, right, bottom = host.box(*square)
    cut = source.photo.crop(source.box(*square))
    # A square may lie wholly in the border that pads a photo.
    if min(right - left, bottom - top, *cut.size) > 0:
        photo.paste(cut.resize((right - left, bottom - top)), (left, top))
    return photo


def paste(atlas: Atlas, concept: int, count: int = PHOTO_COUNT) -> Pasted:
    """Paste a concept onto held-out photos, drawn by a fixed seed from outside its classes."""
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

    altered = AlteredPhotos(workspace)

    def logits(squares: Sequence[Patch]) -> Array:
        def apply(host: Original) -> Image.Image:
            if not squares:
                return host.photo
            square = squares[hosts.tolist().index(host.image)]
            return with_patch(host, altered.original(square.image), square)

        def embed() -> Arrays:
            pasting = Alteration("pasting", "a patch pasted on", apply, is_stored=False)
            return {"pooled": altered.embedded(pasting, hosts).pooled}

        # Any visitor may paste any concept, so this goes to the cache, whose size is bounded.
        shown = workspace.photos.key([*hosts, *(square.image for square in squares)])
        key = make_key("pasted", ALTERED.revision, workspace.model.embedding_key, shown, squares)
        return workspace.head.logits(cached_arrays(key, embed)["pooled"])

    return Pasted(
        images=hosts,
        patches=given,
        plain=logits(()),
        pasted=logits(given),
        control=logits(controls),
        exclusive=images.outputs.exclusive,
    )


def _outside(images: Array, labels: Array, classes: Array) -> Array:
    """Those of other classes, or all of them if there is no other."""
    kept = images[~np.isin(labels[images], classes)]
    return kept if len(kept) else images
