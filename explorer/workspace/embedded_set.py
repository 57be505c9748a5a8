"""One model on one image set: the part of a workspace that knows nothing of concepts."""

from dataclasses import asdict
from functools import cached_property

import numpy as np

from explorer.data.image_set import ImageSet
from explorer.storage.kinds import Need
from explorer.storage.store import Store, make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace.banks.segments import Segments
from explorer.workspace.embeddings import Embeddings
from explorer.workspace.kinds import PREDICTIONS, Input
from explorer.workspace.manifest import Manifest
from explorer.workspace.model import Model
from explorer.workspace.photos import Photos
from explorer.workspace.predictions import Predictions, predict


class EmbeddedSet:
    """One model with one set of images, which banks are fitted on and scored against."""

    def __init__(self, store: Store, manifest: Manifest, images: ImageSet) -> None:
        self.store, self.manifest, self.images = store, manifest, images
        self.model = Model(store, manifest.model)
        self.photos = Photos(
            store.root / manifest.photos, images, manifest.model.preprocessing, self.model.pixels
        )
        self.embeddings = Embeddings(store, self.photos, self.model)
        self.segments = Segments(store, self.photos, manifest.settings.segment_images)

    @cached_property
    def key(self) -> str:
        """Return a hash of the weights, the images, their split and the settings."""
        settings = asdict(self.manifest.settings)
        return make_key(self.manifest.model.key, self.images.contents, settings)

    @cached_property
    def inputs(self) -> dict[Need, object]:
        """Return the present value of all that a kind of result may need from the workspace."""
        labelling = self.manifest.labelling
        return {
            Input.NETWORK: self.model.embedding_key,
            Input.IMAGES: self.images.contents,
            Input.HEAD: self.key,
            Input.OTHER_OUTPUTS: self.manifest.model.covered,
            Input.TITLES: labelling and labelling.titles,
        }

    @cached_property
    def predictions(self) -> Predictions:
        """Return what the model says about every image, computing it if it is not stored."""
        return Predictions(
            self.images, caveats=self.manifest.model.caveats, **self.predictions_task().arrays()
        )

    def predictions_task(self) -> Task:
        """Return the task that stores what the model says about every image."""
        name = PREDICTIONS.file(PREDICTIONS.key(self.inputs))
        return Task(self.store, name, "Predicting", 1, self._predict)

    def predictions_plan(self) -> list[Task]:
        """Return the work that is left before `predictions` can be read."""
        if (task := self.predictions_task()).done:
            return []
        return remaining([*self.embeddings.tasks(range(len(self.images.names))), task])

    def _predict(self) -> Result:
        batches = self.embeddings.pooled_batches(np.arange(len(self.images.names)))
        return predict(self.images, map(self.model.all_logits, batches)), {}
