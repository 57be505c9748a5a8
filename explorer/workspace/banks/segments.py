"""SAM's regions for the first training images of each class, over the model's view."""

from functools import cached_property, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from explorer.arrays import Array, packed, unpacked
from explorer.errors import UserError, install_hint
from explorer.storage.store import Store, make_key
from explorer.storage.tasks import Result, Task
from explorer.workspace import kinds
from explorer.workspace.photos import Photos

if TYPE_CHECKING:
    from explorer.models.helpers.sam import Segmenter

# Raise this whenever the segmenter or the regions would change.
REVISION = 1
_SECONDS_AN_IMAGE = 1.3
_RUN = 15


class Segments:
    """The regions that SAM finds in each class's first training images, made on demand."""

    def __init__(self, store: Store, photos: Photos, images_a_class: int) -> None:
        self._store, self._photos = store, photos
        self._framing = photos.preprocessing.framing
        self._images = photos.images.first_of_each_class(images_a_class, "train")

    def images(self, label: int) -> Array:
        """Return the images to segment: a class's, or the one stratum that other outputs share."""
        images = self._photos.images
        stratum = label if images.outputs.exclusive else 0
        return self._images[images.labels[self._images] == stratum]

    def runs(self) -> list[Array]:
        """Return the images of each of the `tasks`."""
        classes = map(self.images, range(len(self._photos.images.classes)))
        return [
            each[start : start + _RUN] for each in classes for start in range(0, len(each), _RUN)
        ]

    def key(self, images: Array) -> str:
        """Return the key of these images' regions, which covers the photos and their framing."""
        return make_key(REVISION, self._photos.key(images), *self._framing.region)

    def task(self, label: int, start: int = 0) -> Task:
        """Return the task that segments the run of a class's images that begins at `start`.

        Runs let a larger limit reuse a smaller one's work.
        """
        images = self.images(label)[start : start + _RUN]
        name = kinds.SEGMENTS.file(self.key(images))
        seconds = len(images) * _SECONDS_AN_IMAGE
        make = partial(self._segment, images)
        address = kinds.SEGMENTS.address(label, start)
        return Task(self._store, name, "Segmenting photos", seconds, make, 0, address)

    def tasks_of(self, label: int) -> list[Task]:
        """Return the tasks that segment one class's images."""
        return [self.task(label, start) for start in range(0, len(self.images(label)), _RUN)]

    def tasks(self) -> list[Task]:
        """Return the tasks that segment every class's images."""
        labels = range(len(self._photos.images.classes))
        return [task for label in labels for task in self.tasks_of(label)]

    def regions(self, label: int) -> list[Array]:
        """Return the (side, side) region map of each of `images(label)`."""
        return [
            regions
            for arrays, details in (task.result() for task in self.tasks_of(label))
            for regions in unpacked(arrays["regions"], np.uint8).reshape(details["shape"])
        ]

    def obstacle(self) -> str | None:
        """Return why the regions can't be had, or None if they can."""
        if find_spec("transformers") or all(task.done for task in self.tasks()):
            return None
        return (
            "These photos have to be segmented first, which needs the transformers extra; "
            + install_hint("transformers")
        )

    @cached_property
    def _segmenter(self) -> "Segmenter":
        if obstacle := self.obstacle():
            raise UserError(obstacle)
        from explorer.models.helpers.sam import Segmenter

        return Segmenter()

    def _segment(self, images: Array) -> Result:
        maps = np.array(
            [self._segmenter.regions(self._photos.open(image), self._framing) for image in images]
        )
        return {"regions": packed(maps)}, {"shape": maps.shape}
