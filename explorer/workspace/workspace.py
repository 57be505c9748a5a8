"""A folder for one model and one image set."""

from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import numpy as np

from explorer.data.class_titles import class_title
from explorer.methods.base import Method
from explorer.methods.registry import QUICK_METHODS, STARTING_METHODS
from explorer.models.head import Head
from explorer.storage.store import Store, make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace import kinds
from explorer.workspace.banks import Banks
from explorer.workspace.catalogue import Catalogue
from explorer.workspace.distinctness import Distinctness
from explorer.workspace.embeddings import Embeddings
from explorer.workspace.manifest import Manifest, read_images
from explorer.workspace.model import Model
from explorer.workspace.photos import Photos
from explorer.workspace.predictions import Predictions, predict
from explorer.workspace.scoreboard import Scoreboard
from explorer.workspace.segments import Segments
from explorer.workspace.stability import Stability


class Workspace:
    """Opening one reads two JSON files; everything else is read, or made, on first use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.store = Store(folder)
        self.manifest = Manifest.read(self.store)
        self.images = read_images(self.store)
        # What a link into the app must carry to open this workspace, and not the server's first.
        self.address: dict[str, str] = {}
        self.titles = [class_title(name) for name in self.images.classes]
        self.photos = Photos(
            folder / self.manifest.photos, self.images, self.manifest.model.preprocessing
        )
        self.model = Model(self.store, self.manifest.model)
        self.embeddings = Embeddings(self.store, self.photos, self.model)
        self.segments = Segments(self.store, self.photos, self.manifest.settings.segment_images)
        self.methods = Catalogue(self.store, self.images.classes)
        self.banks = Banks(self)
        self.scores = Scoreboard(self)
        self.distinctness, self.stability = Distinctness(self), Stability(self)

    @cached_property
    def key(self) -> str:
        """Covers the weights, the images, their split and the settings."""
        manifest = self.manifest
        return make_key(manifest.model.key, self.images.contents, asdict(manifest.settings))

    @property
    def starting_methods(self) -> list[Method]:
        """What is fitted before it opens, the default first. Others are fitted when chosen."""
        if not self.model.record.backbone:
            return list(STARTING_METHODS)
        return [method for method in QUICK_METHODS if not self.banks.obstacle(method)]

    def method(self, name: str | None) -> Method:
        """By name, or else the default."""
        return self.starting_methods[0] if name is None else self.methods.named(name)

    @property
    def head(self) -> Head:
        return self.model.head

    @cached_property
    def predictions(self) -> Predictions:
        return Predictions(self.images, **self.predictions_task().arrays())

    def predictions_task(self) -> Task:
        name = kinds.PREDICTIONS.file(self.key)
        return Task(self.store, name, "Predicting", 1, self._predict)

    def predictions_plan(self) -> list[Task]:
        if (task := self.predictions_task()).done:
            return []
        return remaining([*self.embeddings.tasks(range(len(self.images.names))), task])

    def qualities_plan(self, method: Method, k: int) -> list[Task]:
        return remaining([*self.distinctness.plan(method, k), *self.stability.plan(method, k)])

    def _predict(self) -> Result:
        batches = self.embeddings.batches(np.arange(len(self.images.names)))
        return predict(self.images, (batch.logits for batch in batches)), {}
