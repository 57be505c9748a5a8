"""The head that a workspace's model would have without some concepts. Nothing is saved here."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array
from explorer.atlas.atlas import Atlas
from explorer.atlas.editing.head_edit import RefitData, orthonormal_basis, refitted, without
from explorer.errors import UserError
from explorer.jobs.console import track
from explorer.methods.pursuit import PURSUIT
from explorer.models.head import Head
from explorer.storage.task_runner import run_plan
from explorer.storage.tasks import Task, remaining
from explorer.workspace import kinds
from explorer.workspace.banks.asking import asked_spec
from explorer.workspace.workspace import Workspace

# A cell holds the concept if it has this share of the donors' usual peak.
_PEAK_SHARE = 1 / 3
MAX_REMOVED = 50
_TRAINING_IMAGES = 6000
# Concepts are moved among this many evenly spread images, and as many that lie nearest to them.
_MOVED_IMAGES = 100
_MOVED_WEIGHT = 0.2
_LEAST_KEPT = 1e-3


class Transplants(NamedTuple):
    """What taking a concept out of each image that `had` it, or else putting it in, does to h.

    `had` is (N,), and `changes` is (N, D).
    """

    had: Array
    changes: Array


def transplant(cells: Array, maps: Array, donors: Array, donor_maps: Array) -> Transplants:
    """Move a concept among (N, G, G, D) cells and (n, G, G, D) donors, given its maps on each.

    A region is the cells that hold the concept and their neighbours, since a cell sees well past
    its own square. It is taken out by filling it with the mean of the image's other cells, and
    put in by copying a donor's to the same place. The donors take turns.
    """
    floor = max(0.0, _PEAK_SHARE * float(np.median(donor_maps.max(axis=(1, 2)))))
    regions, given = _regions(maps, floor), _regions(donor_maps, floor)
    had: Array = np.asarray((maps > floor).any(axis=(1, 2)))
    changes = []
    for place, (grid, region) in enumerate(zip(cells, regions, strict=True)):
        if had[place]:
            changed = np.where(region[..., None], grid[~region].mean(axis=0), grid)
        else:
            donor = place % len(donors)
            changed = np.where(given[donor][..., None], donors[donor], grid)
        changes.append((changed - grid).mean(axis=(0, 1)))
    return Transplants(had, np.array(changes))


def _regions(maps: Array, floor: float) -> Array:
    """(N, G, G). One that would be the whole grid is left empty: nothing stands apart there."""
    from scipy.ndimage import binary_dilation

    regions: Array = binary_dilation(maps > floor, np.ones((1, 3, 3)))
    regions[regions.all(axis=(1, 2))] = False
    return regions


def removal_plan(atlas: Atlas) -> list[Task]:
    """Return the work that stands before any new head, and before comparing it with the old."""
    workspace = atlas.workspace
    needed = np.concatenate([_training_images(workspace), workspace.images.held_out])
    embedding, measuring = workspace.embeddings.tasks(needed), atlas.measured.summary_plan()
    return remaining(
        [*workspace.banks.plan(atlas.spec), *embedding, *measuring, *atlas.amounts_plan()]
    )


def _training_images(workspace: Workspace) -> Array:
    """The images that the head is refitted on. None of them is held out."""
    images = workspace.images
    strata = len(np.unique(images.labels))
    limit = max(workspace.manifest.settings.fit_images, _TRAINING_IMAGES // strata)
    if not len(chosen := images.first_of_each_class(limit, "train")):
        raise UserError("There are no training images to refit the head on; add some.")
    return chosen


def earlier_basis(workspace: Workspace) -> Array:
    """Return the (R, D) directions that earlier edits made the head blind to, if there were any."""
    record = workspace.manifest.model
    if not record.edits:
        return np.empty((0, workspace.head.weight.shape[1]))
    return workspace.store.read_arrays(kinds.REMOVED.file(record.key))["basis"]


class Removal:
    """Some of an atlas's concepts, and the head that is blind to them.

    Each concept gives two directions. One is its vector. The other is the mean change that putting
    it into an image makes to h, which also holds what the concept does to the cells around it.
    """

    def __init__(self, atlas: Atlas, concepts: Sequence[int]) -> None:
        if not concepts:
            raise UserError("No concept was named; give the ID of at least one to remove.")
        if len(set(concepts)) == len(atlas):
            raise UserError(
                f"Removing all {len(atlas):,} concepts would leave the model nothing; name fewer."
            )
        if len(concepts) > MAX_REMOVED:
            raise UserError(
                f"That is {len(concepts):,} concepts; remove at most {MAX_REMOVED} in one edit."
            )
        self.atlas, self.concepts, self.workspace = atlas, list(concepts), atlas.workspace
        self.ids = [atlas.ids[concept] for concept in concepts]

    @cached_property
    def training(self) -> Array:
        """Return the (N,) images that the head is refitted on."""
        return _training_images(self.workspace)

    @cached_property
    def basis(self) -> Array:
        """Return the (R, D) directions that the head is blind to, with those of earlier edits."""
        workspace = self.workspace
        directions = list(self.atlas.directions[self.concepts])
        for had, changes in self._transplants:
            if changes[~had].any():
                directions.append(changes[~had].mean(axis=0))
        directions += list(earlier_basis(workspace))
        basis, weight = orthonormal_basis(np.array(directions)), workspace.head.weight
        if np.linalg.norm(without(weight, basis)) <= _LEAST_KEPT * np.linalg.norm(weight):
            raise UserError(
                "These concepts span all that the head reads, so removing them would leave the "
                "model nothing; name fewer."
            )
        return basis

    @cached_property
    def head(self) -> Head:
        """Return the head that is blind to the `basis`, refitted."""
        workspace = self.workspace
        return refitted(workspace.head, self.basis, self._lesson(), workspace.images.outputs)

    def _lesson(self) -> RefitData:
        """Every class weighs the same. Without true labels, the model's own answers stand in."""
        images, pooled = self.workspace.images, self._pooled
        labels = images.labels[self.training]
        weights = 1 / np.bincount(labels)[labels]
        rows, embeddings, shares = [np.arange(len(pooled))], [pooled], [weights / weights.sum()]
        for _, changes in self._transplants:
            rows.append(self._moved)
            embeddings.append(pooled[self._moved] + changes)
            share = _MOVED_WEIGHT / len(self._transplants)
            shares.append(share * weights[self._moved] / weights[self._moved].sum())
        return RefitData(
            embeddings=np.concatenate(embeddings),
            targets=images.targets[self.training[np.concatenate(rows)]],
            weights=np.concatenate(shares) / np.concatenate(shares).sum(),
        )

    @cached_property
    def _pooled(self) -> Array:
        return self.workspace.embeddings.pooled(self.training)

    @cached_property
    def _moved(self) -> Array:
        """The places, in `training`, of the images that concepts are taken out of or put into."""
        spread = np.linspace(0, len(self.training) - 1, _MOVED_IMAGES).astype(int)
        nearness = (self._pooled @ self.atlas.directions[self.concepts].T).max(axis=1)
        return np.union1d(spread, np.argsort(-nearness, kind="stable")[:_MOVED_IMAGES])

    @cached_property
    def _transplants(self) -> list[Transplants]:
        """For each concept that has patches, whose images are its donors."""
        atlas, found = self.atlas, []
        cells = self._cells(self.training[self._moved].tolist())
        maps = atlas.maps(cells, self.concepts)
        for place, concept in enumerate(self.concepts):
            if patches := atlas.patches(concept):
                donors = self._cells([patch.image for patch in patches])
                donor_maps = atlas.maps(donors, [concept])[..., 0]
                found.append(transplant(cells, maps[..., place], donors, donor_maps))
        return found

    def _cells(self, images: Sequence[int]) -> Array:
        grids = [self.workspace.embeddings.of_image(image).cells for image in images]
        return np.array(grids, dtype=np.float32)


def fitted_atlas(
    workspace: Workspace, method: str | None, k: int | None, warn: Callable[[str], None]
) -> Atlas:
    """Return the atlas of Pursuit's dictionary, or of another method's concepts, once fitted."""
    spec = asked_spec(workspace, PURSUIT.name if method is None else method, k, warn)
    atlas = Atlas(workspace, spec)
    run_plan({f"Fitting {spec.method.title}": workspace.banks.plan(atlas.spec)}, track)
    return atlas
