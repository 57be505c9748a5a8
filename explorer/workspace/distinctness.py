"""Each bank's distinctness, from patches that are cut in the same way for every method."""

from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank, Patch
from explorer.concepts.patches import peak_patches
from explorer.errors import UserError
from explorer.measures.distinctness import PATCHES_A_CONCEPT, distinctness
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.methods.base import Method
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace import kinds

if TYPE_CHECKING:
    from explorer.models.judge import Judge
    from explorer.workspace.workspace import Workspace

# Raise this whenever the measure would change.
REVISION = 1
_IMAGES_A_CLASS = 20
_SECONDS_A_PATCH = 0.015
_PATCHES_REMEMBERED = 50_000


class Distinctness:
    def __init__(self, workspace: "Workspace") -> None:
        self._workspace = workspace
        # Methods often peak at the same places.
        self._embedded: dict[Patch, Array] = {}

    def stored(self, method: Method, k: int) -> Estimate | None:
        """None until it is measured, and where it is undefined."""
        found = (task := self.task(method, k)).done and task.details()["distinctness"]
        return Estimate(*found) if found else None

    def plan(self, method: Method, k: int) -> list[Task]:
        if method.valid_k(k) < 2 or (task := self.task(method, k)).done:
            return []
        if not find_spec("transformers"):
            raise UserError(
                "Distinctness needs DINOv2, from the distinctness extra; install it with "
                "pip install transformers."
            )
        workspace = self._workspace
        images = np.concatenate([self.images(c) for c in range(len(workspace.images.classes))])
        embedding = workspace.embeddings.tasks(images)
        return remaining([*workspace.banks.plan(method, k), *embedding, task])

    def task(self, method: Method, k: int) -> Task:
        workspace, k = self._workspace, method.valid_k(k)
        targets = range(len(workspace.images.classes))

        def measure() -> Result:
            bank = workspace.banks.get(method, k)
            values = (self.of_class(bank, target, k, self.images(target)) for target in targets)
            defined = np.array([value for value in values if value is not None])
            return {}, {"distinctness": bootstrap_mean(defined) if len(defined) else None}

        key = make_key(workspace.banks.key(method), REVISION)
        name = kinds.DISTINCTNESS.file(f"{method.name}-{k}-{key}")
        seconds = 8 + len(targets) * k * PATCHES_A_CONCEPT * _SECONDS_A_PATCH
        return Task(workspace.store, name, "Comparing patches", seconds, measure)

    def images(self, target: int) -> Array:
        """Held-out images of the class, and training images only as far as those are too few."""
        predictions = self._workspace.predictions
        held_out = predictions.held_out_examples(target)[:_IMAGES_A_CLASS]
        lacking = max(0, PATCHES_A_CONCEPT - len(held_out))
        return np.concatenate([held_out, predictions.training_images(target)[:lacking]])

    def of_class(self, bank: Bank, target: int, k: int, images: Array) -> float | None:
        embeddings, concepts = self._workspace.embeddings, bank.leading_concepts(target, k)
        if not len(images):
            return None
        if bank.shared:
            scores = bank.scores(embeddings.pooled(images))[:, 0]
            sizes = np.abs(scores * bank.importances[bank.row(target)]).mean(axis=0)
            concepts = [int(c) for c in np.argsort(-sizes, kind="stable")[:k] if sizes[c] > 0]
        if len(concepts) < 2:
            return None
        maps = bank.heatmaps(embeddings.cells(images), target)[..., concepts]
        rows = peak_patches(images, maps)[:, :PATCHES_A_CONCEPT]
        owners, places = np.nonzero(rows[..., 0] >= 0)
        patches = [Patch(*row) for row in rows[owners, places].tolist()]
        return (
            distinctness(self.embed(patches), owners, rows[owners, places, 0]) if patches else None
        )

    @cached_property
    def _judge(self) -> "Judge":
        from explorer.models.judge import Judge

        return Judge()

    def embed(self, patches: list[Patch]) -> Array:
        """(n, 384), by DINOv2."""
        from explorer.models.judge import INPUT_SIZE

        if len(self._embedded) > _PATCHES_REMEMBERED:
            self._embedded.clear()
        if new := sorted(set(patches) - self._embedded.keys()):
            pixels = np.array([self._workspace.photos.patch(p, INPUT_SIZE) for p in new])
            self._embedded.update(zip(new, self._judge.embed(pixels), strict=True))
        return np.stack([self._embedded[patch] for patch in patches])
