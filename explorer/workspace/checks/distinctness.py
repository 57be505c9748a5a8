"""Each bank's distinctness, from patches that are cut in the same way for every method."""

from collections.abc import Callable
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank, Patch
from explorer.concepts.patches import FIXED_BOXES, peak_patches
from explorer.errors import UserError
from explorer.measures.distinctness import PATCHES_A_CONCEPT, distinctness
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.methods.spec import BankSpec
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace import kinds
from explorer.workspace.banks.banks import Banks
from explorer.workspace.embedded_set import EmbeddedSet

if TYPE_CHECKING:
    from explorer.models.helpers.dinov2 import Judge

# Raise this whenever the measure would change.
REVISION = 1
_IMAGES_A_CLASS = 20
_SECONDS_A_PATCH = 0.015
_PATCHES_REMEMBERED = 50_000


class Distinctness:
    def __init__(self, embedded: EmbeddedSet, banks: Banks) -> None:
        self._embedded, self._banks = embedded, banks
        self._targets = range(len(embedded.images.classes))
        # Methods often peak at the same places.
        self._judged: dict[Patch, Array] = {}

    def stored(self, spec: BankSpec) -> Estimate | None:
        """None until it is measured, and where it is undefined."""
        found = (task := self.task(spec)).done and task.details()["distinctness"]
        return Estimate(*found) if found else None

    def fixed_positions(self) -> Estimate | None:
        """The control's value: no concepts, only patches from five fixed places of the images."""
        found = (task := self.fixed_positions_task()).done and task.details()["distinctness"]
        return Estimate(*found) if found else None

    def plan(self, spec: BankSpec) -> list[Task]:
        """The work for this bank, and for the control that its value is read against."""
        if spec.k < 2 or (task := self.task(spec)).done:
            return []
        if not find_spec("transformers"):
            raise UserError(
                "Distinctness needs DINOv2, from the transformers extra; install it with "
                "pip install transformers."
            )
        images = np.concatenate([self.images(target) for target in self._targets])
        embedding = self._embedded.embeddings.tasks(images)
        return remaining([*self._banks.plan(spec), *embedding, task, self.fixed_positions_task()])

    def task(self, spec: BankSpec) -> Task:
        def of_class(target: int) -> float | None:
            return self.of_class(self._banks.get(spec), target, spec.k, self.images(target))

        key = make_key(self._banks.key(spec), REVISION)
        return self._task(f"{spec.method.name}-{spec.k}-{key}", spec.k, of_class)

    def fixed_positions_task(self) -> Task:
        def of_class(target: int) -> float | None:
            images = self.images(target)[:PATCHES_A_CONCEPT].tolist()
            patches = [Patch(image, *box) for box in FIXED_BOXES for image in images]
            if not patches:
                return None
            places = np.arange(len(FIXED_BOXES)).repeat(len(images))
            return distinctness(self.embed(patches), places, np.array(patches)[:, 0])

        name = f"fixed-positions-{make_key(self._embedded.key, REVISION)}"
        return self._task(name, len(FIXED_BOXES), of_class)

    def _task(self, name: str, k: int, of_class: Callable[[int], float | None]) -> Task:
        def measure() -> Result:
            defined = [value for value in map(of_class, self._targets) if value is not None]
            return {}, {"distinctness": bootstrap_mean(np.array(defined)) if defined else None}

        seconds = 8 + len(self._targets) * k * PATCHES_A_CONCEPT * _SECONDS_A_PATCH
        file = kinds.DISTINCTNESS.file(name)
        return Task(self._embedded.store, file, "Comparing patches", seconds, measure)

    def images(self, target: int) -> Array:
        """Held-out images of the class, and training images only as far as those are too few."""
        predictions = self._embedded.predictions
        held_out = predictions.held_out_examples(target)[:_IMAGES_A_CLASS]
        lacking = max(0, PATCHES_A_CONCEPT - len(held_out))
        return np.concatenate([held_out, predictions.training_images(target)[:lacking]])

    def of_class(self, bank: Bank, target: int, k: int, images: Array) -> float | None:
        embeddings, concepts = self._embedded.embeddings, bank.leading_concepts(target, k)
        if not len(images):
            return None
        if bank.shared:
            scores = bank.scores(embeddings.pooled(images))[:, 0]
            sizes = np.abs(scores * bank.importances[bank.row(target)]).mean(axis=0)
            concepts = [int(c) for c in np.argsort(-sizes, kind="stable")[:k] if sizes[c] > 0]
        if len(concepts) < 2:
            return None
        maps = bank.heatmaps(embeddings.cells(images), target, np.array(concepts))
        rows = peak_patches(images, maps)[:, :PATCHES_A_CONCEPT]
        owners, places = np.nonzero(rows[..., 0] >= 0)
        patches = [Patch(*row) for row in rows[owners, places].tolist()]
        return (
            distinctness(self.embed(patches), owners, rows[owners, places, 0]) if patches else None
        )

    @cached_property
    def _judge(self) -> "Judge":
        from explorer.models.helpers.dinov2 import Judge

        return Judge()

    def embed(self, patches: list[Patch]) -> Array:
        """(n, 384), by DINOv2."""
        from explorer.models.helpers.dinov2 import INPUT_SIZE

        if len(self._judged) > _PATCHES_REMEMBERED:
            self._judged.clear()
        if new := sorted(set(patches) - self._judged.keys()):
            pixels = np.array([self._embedded.photos.patch(p, INPUT_SIZE) for p in new])
            self._judged.update(zip(new, self._judge.embed(pixels), strict=True))
        return np.stack([self._judged[patch] for patch in patches])
