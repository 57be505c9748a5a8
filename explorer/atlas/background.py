"""How much of each concept's and each class's evidence lies off the object, by DINOv2's masks."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from importlib.util import find_spec
from itertools import chain
from typing import NamedTuple

import numpy as np
from PIL import Image

from explorer.arrays import Array, Arrays
from explorer.atlas.atlas import Atlas
from explorer.atlas.concept_amounts import AMOUNTS
from explorer.atlas.concept_evidence import RELIED_SHARE, reliance_shares
from explorer.benchmark.checks.picture_match import dinov2
from explorer.concepts.bank import Patch
from explorer.data.decoding.framing import VIEW_SIZE
from explorer.errors import UserError
from explorer.storage.cache import cached_arrays
from explorer.storage.kinds import Kind
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace.kinds import BANK

BACKGROUND = Kind(
    name="background", path="atlas/background-{}.safetensors", needs=(BANK, AMOUNTS), revision=1
)
SHOWN_PATCHES = 4
_IMAGES, _FEWEST_A_CLASS = 300, 6
_SECONDS_A_MASK = 0.11


class OffObject(NamedTuple):
    """The share of some `evidence` that lies off the object, and that region's share of the
    `area`."""

    evidence: float
    area: float


class Background:
    """It is measured on a few training images of each class.

    A cell sees well beyond its own square, so some evidence of the object itself lies off it.
    """

    def __init__(self, atlas: Atlas) -> None:
        self._atlas, self._workspace = atlas, atlas.workspace
        groups = atlas.workspace.banks.groups
        few = max(_FEWEST_A_CLASS, _IMAGES // len(groups))
        self._images = {group.target: group.images[:few] for group in groups if len(group.images)}
        name = atlas.workspace.file_of(BACKGROUND, atlas.spec)
        seconds = 2 * sum(map(len, self._images.values())) * _SECONDS_A_MASK
        self.task = Task(atlas.workspace.store, name, "Finding the objects", seconds, self._measure)

    def plan(self) -> list[Task]:
        if self.task.done:
            return []
        if not find_spec("transformers"):
            raise UserError(
                "Finding the objects needs DINOv2, from the transformers extra; install it "
                "with pip install transformers."
            )
        embedding = self._workspace.embeddings.tasks(chain(*self._images.values()))
        return remaining(
            [
                *self._workspace.banks.plan(self._atlas.spec),
                *self._atlas.measured.summary_plan(),
                *embedding,
                self.task,
            ]
        )

    def of_concept(self, concept: int) -> OffObject | None:
        """None if it is in none of the images."""
        return _shares(self._stored["concepts"][concept])

    def of_class(self, target: int) -> OffObject | None:
        """A class's evidence is what its cells add to its logit beyond the mean, where that is
        positive."""
        return _shares(self._stored["classes"][target])

    def patches_off(self, concept: int) -> int:
        """How many of its first four patches lie mostly off the object. Only leads are counted."""
        return int(self._stored["patches_off"][concept])

    @cached_property
    def _stored(self) -> Arrays:
        return self.task.arrays()

    def _measure(self) -> Result:
        atlas, workspace = self._atlas, self._workspace
        weight = workspace.head.weight
        weight = weight - weight.mean(axis=0) if workspace.images.outputs.exclusive else weight
        concepts, classes = np.zeros((len(atlas), 3)), np.zeros((len(weight), 3))
        for target, images in self._images.items():
            own = np.flatnonzero(atlas.bank.shared | (atlas.places[:, 0] == target))
            for image, cells in zip(
                images.tolist(), workspace.embeddings.cells(images), strict=True
            ):
                off = 1 - _resized(self._mask(image), cells.shape[:2])
                classes[target] += _sums((cells @ weight[target])[..., None], off)[0]
                if len(own):
                    concepts[own] += _sums(atlas.maps(cells, own.tolist()), off)
        counts = np.zeros(len(atlas), np.int8)
        for concept in np.flatnonzero(reliance_shares(atlas).max(axis=0) >= RELIED_SHARE).tolist():
            if (shares := _shares(concepts[concept])) and shares.evidence > 0.5:
                counts[concept] = sum(map(self._is_off, atlas.patches(concept)[:SHOWN_PATCHES]))
        return {
            "concepts": concepts.astype(np.float32),
            "classes": classes,
            "patches_off": counts,
        }, {}

    def _is_off(self, patch: Patch) -> bool:
        mask = _resized(self._mask(patch.image), (VIEW_SIZE, VIEW_SIZE))
        return bool(mask[patch.top :, patch.left :][: patch.side, : patch.side].mean() < 1 / 3)

    def _mask(self, image: int) -> Array:
        photos = self._workspace.photos

        def find() -> Arrays:
            view = photos.view(photos.open(image)).resize((VIEW_SIZE, VIEW_SIZE))
            return {"mask": dinov2().foreground(np.asarray(view)[None])[0]}

        region = photos.preprocessing.framing.region
        key = make_key("foreground", BACKGROUND.revision, photos.key([image]), region)
        return cached_arrays(key, find)["mask"]


def _resized(mask: Array, shape: Sequence[int]) -> Array:
    return np.asarray(
        Image.fromarray(mask.astype(np.float32)).resize((shape[1], shape[0]), Image.Resampling.BOX)
    )


def _sums(maps: Array, off: Array) -> Array:
    """(n, 3): all of each map's positive part, that off the object, and what an even spread puts
    there."""
    maps = maps.clip(min=0)
    total = maps.sum(axis=(0, 1))
    return np.column_stack([total, np.tensordot(off, maps, 2), total * off.mean()])


def _shares(sums: Array) -> OffObject | None:
    return OffObject(float(sums[1] / sums[0]), float(sums[2] / sums[0])) if sums[0] > 0 else None


@lru_cache(maxsize=4)
def background_of(atlas: Atlas) -> Background:
    return Background(atlas)
