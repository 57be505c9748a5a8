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
from explorer.methods.spec import BankSpec
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace import kinds
from explorer.workspace.banks import Banks
from explorer.workspace.embedded_set import EmbeddedSet

if TYPE_CHECKING:
    from explorer.models.judge import Judge

# Raise this whenever the measure would change.
REVISION = 1
_IMAGES_A_CLASS = 20
_SECONDS_A_PATCH = 0.015
_PATCHES_REMEMBERED = 50_000


class Distinctness:
    def __init__(self, embedded: EmbeddedSet, banks: Banks) -> None:
        self._embedded, self._banks = embedded, banks
        # Methods often peak at the same places.
        self._judged: dict[Patch, Array] = {}

    def stored(self, spec: BankSpec) -> Estimate | None:
        """None until it is measured, and where it is undefined."""
        found = (task := self.task(spec)).done and task.details()["distinctness"]
        return Estimate(*found) if found else None

    def plan(self, spec: BankSpec) -> list[Task]:
        if spec.k < 2 or (task := self.task(spec)).done:
            return []
        if not find_spec("transformers"):
            raise UserError(
                "Distinctness needs DINOv2, from the distinctness extra; install it with "
                "pip install transformers."
            )
        embedded = self._embedded
        images = np.concatenate([self.images(c) for c in range(len(embedded.images.classes))])
        embedding = embedded.embeddings.tasks(images)
        return remaining([*self._banks.plan(spec), *embedding, task])

    def task(self, spec: BankSpec) -> Task:
        embedded, k = self._embedded, spec.k
        targets = range(len(embedded.images.classes))

        def measure() -> Result:
            bank = self._banks.get(spec)
            values = (self.of_class(bank, target, k, self.images(target)) for target in targets)
            defined = np.array([value for value in values if value is not None])
            return {}, {"distinctness": bootstrap_mean(defined) if len(defined) else None}

        key = make_key(self._banks.key(spec), REVISION)
        name = kinds.DISTINCTNESS.file(f"{spec.method.name}-{spec.k}-{key}")
        seconds = 8 + len(targets) * k * PATCHES_A_CONCEPT * _SECONDS_A_PATCH
        return Task(embedded.store, name, "Comparing patches", seconds, measure)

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

        if len(self._judged) > _PATCHES_REMEMBERED:
            self._judged.clear()
        if new := sorted(set(patches) - self._judged.keys()):
            pixels = np.array([self._embedded.photos.patch(p, INPUT_SIZE) for p in new])
            self._judged.update(zip(new, self._judge.embed(pixels), strict=True))
        return np.stack([self._judged[patch] for patch in patches])
