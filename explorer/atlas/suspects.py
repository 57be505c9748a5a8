"""Where the evidence lies, by the user's masks, and the concepts that may be shortcuts."""

from collections import Counter
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from explorer.arrays import Array, Arrays
from explorer.atlas.atlas import Atlas
from explorer.atlas.concept_amounts import AMOUNTS
from explorer.atlas.concept_evidence import RELIED_SHARE, reliance_shares
from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import VIEW_SIZE
from explorer.figures.wording import counted, percent
from explorer.storage.kinds import Kind
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace.kinds import BANK

ON_OBJECT = Kind(name="on-object", path="atlas/on-object-{}.safetensors", needs=(BANK, AMOUNTS))
CAVEAT = "A suspect is a lead and no verdict: look at its images, and try removing it."
FEWEST_MASKS = 5
_FEWEST_IN_CORNER = 3
_SECONDS_A_MASK = 0.02
# Stands for the concept in a row that is about a class's whole evidence.
_WHOLE_CLASS = -1


class Shares(NamedTuple):
    """The share of some evidence that lies on the object, beside the object's share of the view.

    Each is a mean over the `images`. A small object fills only part of a cell, so the figures for
    `near` count the whole of every cell that touches it.
    """

    evidence_inside: float
    area_inside: float
    evidence_near: float
    area_near: float
    images: int

    @property
    def avoids_object(self) -> bool:
        """Return whether under half as much of it is near the object as chance would put there."""
        return self.images >= FEWEST_MASKS and self.evidence_near < self.area_near / 2

    @property
    def text(self) -> str:
        """Return the shares as a sentence."""
        return (
            f"On {counted(self.images, 'held-out photo')}, {percent(self.evidence_near)} of its "
            f"evidence lies on or beside the object, in {percent(self.area_near)} of the area."
        )


def shares_of(maps: Array, mask: Array) -> Array:
    """Return (n, 4) figures of `Shares` for (G, G, n) maps and an (H, W) mask of the same view.

    Only a map's positive part counts, and a map that has none gets NaN.
    """
    grid = Image.fromarray(mask.astype(np.float32)).resize(maps.shape[1::-1], Image.Resampling.BOX)
    maps, figures = maps.clip(min=0).astype(float), []
    totals = np.where(maps.any(axis=(0, 1)), maps.sum(axis=(0, 1)), np.nan)
    for cover in (np.asarray(grid), np.asarray(grid) > 0):
        figures += [np.tensordot(cover, maps, 2) / totals, cover.mean() * totals / totals]
    return np.column_stack(figures)


class ObjectEvidence:
    """How much of each class's and concept's evidence lies on the object, on held-out photos.

    A cell sees well beyond its own square, so some evidence of the object itself lies off it.
    """

    def __init__(self, atlas: Atlas) -> None:
        self._atlas, self._workspace = atlas, (workspace := atlas.workspace)
        images = workspace.images
        masked = [image for image in images.held_out if images.masks and images.masks[image]]
        self.images = np.array(masked, int)
        name = workspace.file_of(ON_OBJECT, atlas.spec, workspace.photos.masks_key())
        seconds = len(masked) * _SECONDS_A_MASK
        self.task = Task(workspace.store, name, "Reading the masks", seconds, self._measure)

    def plan(self) -> list[Task]:
        """Return the work that stands before its figures, which is none without masks."""
        if not len(self.images) or self.task.done:
            return []
        workspace, atlas = self._workspace, self._atlas
        embedding = workspace.embeddings.tasks([*self._fitting_images, *self.images])
        fitting = [*workspace.banks.plan(atlas.spec), *atlas.measured.summary_plan()]
        return remaining([*fitting, *embedding, self.task])

    def of_class(self, target: int) -> Shares | None:
        """Return the shares of its `class_map`, or None if none of its photos has a mask."""
        return self._rows.get((target, _WHOLE_CLASS))

    def of_concept(self, concept: int, target: int) -> Shares | None:
        """Return the shares of its `concept_map`, on the photos of a class that relies on it."""
        return self._rows.get((target, concept))

    def photos_of(self, target: int) -> Array:
        """Return the images with masks that are of this class, or that have this attribute."""
        images = self._workspace.images
        if images.outputs.exclusive:
            return self.images[images.labels[self.images] == target]
        if not images.outputs.discrete:
            return self.images
        if images.labelled:
            return self.images[images.targets[self.images, target] == 1]
        present = self._workspace.predictions.present
        assert present is not None
        return self.images[present[self.images, target]]

    def class_map(self, cells: Array, target: int) -> Array:
        """Return (G, G): what each of (G, G, D) cells gives a class beyond a typical photo."""
        return self._class_map(cells, target, self._stored["typical"])

    def concept_map(self, cells: Array, concept: int) -> Array:
        """Return the (G, G) map that a card would draw for this concept."""
        owner, place = self._atlas.places[concept].tolist()
        return self._atlas.bank.heatmaps(cells, owner, np.array([place]))[..., 0]

    def _class_map(self, cells: Array, target: int, typical: Array) -> Array:
        weight, outputs = self._workspace.head.weight, self._workspace.images.outputs
        row = weight[target] - weight.mean(axis=0) if outputs.exclusive else weight[target]
        gains = (cells - typical) @ row
        # A regression's evidence is what moves it the way that it went.
        return gains if outputs.discrete or gains.sum() > 0 else -gains

    @property
    def _fitting_images(self) -> Array:
        return np.unique(np.concatenate([group.images for group in self._workspace.banks.groups]))

    @cached_property
    def _stored(self) -> Arrays:
        return self.task.arrays()

    @cached_property
    def _rows(self) -> dict[tuple[int, int], Shares]:
        rows = self._stored["shares"].tolist() if len(self.images) else []
        return {(int(t), int(c)): Shares._make([*rest, int(n)]) for t, c, *rest, n in rows}

    def _measure(self) -> Result:
        workspace, relied, rows = self._workspace, reliance_shares(self._atlas), []
        batches = workspace.embeddings.pooled_batches(fitting := self._fitting_images)
        typical = np.sum([batch.sum(axis=0) for batch in batches], axis=0) / len(fitting)
        for target, own in enumerate(relied):
            is_chief = (relied.argmax(axis=0) == target) & (own > 0)
            concepts = np.flatnonzero(is_chief | (own >= RELIED_SHARE)).tolist()
            found = []
            for image in self.photos_of(target).tolist():
                cells = workspace.embeddings.of_image(image).cells.astype(np.float32)
                mask = workspace.photos.mask_in_view(image)
                assert mask is not None
                maps = [self._class_map(cells, target, typical)]
                maps += [self.concept_map(cells, concept) for concept in concepts]
                found.append(shares_of(np.stack(maps, axis=-1), mask))
            for concept, *shares in zip([_WHOLE_CLASS, *concepts], *found, strict=True):
                if known := [each for each in shares if not np.isnan(each[0])]:
                    rows.append([target, concept, *np.mean(known, axis=0).clip(0, 1), len(known)])
        return {"shares": np.array(rows, float).reshape(-1, 7), "typical": typical}, {}


@lru_cache(maxsize=4)
def object_evidence(atlas: Atlas) -> ObjectEvidence:
    """Return an atlas's evidence on the object, as the same object each time."""
    return ObjectEvidence(atlas)


class Suspect(NamedTuple):
    """A concept that may be a shortcut. `share` is its part of all that speaks for `target`."""

    concept: int
    target: int
    share: float
    reasons: list[str]


def suspects(atlas: Atlas, target: int | None = None) -> list[Suspect]:
    """Return the relied-on concepts that avoid the object or keep to a corner, the chief first."""
    shares, found = reliance_shares(atlas), []
    users = shares.argmax(axis=0) if target is None else np.full(len(atlas), target)
    for concept, user in enumerate(users.tolist()):
        if (share := float(shares[user, concept])) >= RELIED_SHARE:
            place = object_evidence(atlas).of_concept(concept, user)
            reasons = [place.text] if place and place.avoids_object else []
            if reasons := reasons + _by_corner(atlas.patches(concept)):
                found.append(Suspect(concept, user, share, reasons))
    return sorted(found, key=lambda each: -each.share)


def _by_corner(patches: list[Patch]) -> list[str]:
    """A caption or a stamp keeps to one place, which shows without any mask."""
    places = Counter((p.left, p.top) for p in patches if {p.left, p.top} <= {0, VIEW_SIZE - p.side})
    for (left, top), count in places.most_common(1):
        if count >= max(_FEWEST_IN_CORNER, 0.75 * len(patches)):
            corner = f"{'bottom' if top else 'top'} {'right' if left else 'left'}"
            return [
                f"{count} of its {len(patches)} patches are the {corner} corner of their photo."
            ]
    return []
