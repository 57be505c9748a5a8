"""One embedded image, as one method reads it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank, Patch
from explorer.concepts.explanation import Embedding, Explanation, explain
from explorer.concepts.patches import peak_patches
from explorer.measures import surf
from explorer.methods.base import Method
from explorer.workspace.labels import ConceptLabels
from explorer.workspace.photos import SHARD_SIZE
from explorer.workspace.workspace import Workspace


@dataclass(frozen=True)
class Reading:
    """An explanation needs only its class to be fitted; the surrogate's logits need them all."""

    workspace: Workspace
    embedding: Embedding
    method: Method
    k: int

    @cached_property
    def model_logits(self) -> Array:
        return self.workspace.head.logits(self.embedding.pooled)

    @cached_property
    def surrogate_logits(self) -> Array:
        bank = self.workspace.banks.get(self.method, self.k)
        return bank.surrogate_logits(self.embedding.pooled[None], self.workspace.head.bias)[0]

    @property
    def ranking(self) -> list[int]:
        """Classes, from the model's first choice to its last."""
        return np.argsort(-self.model_logits, kind="stable").tolist()

    @property
    def mae(self) -> float:
        return float(surf.mae(self.model_logits, self.surrogate_logits))

    @property
    def emd(self) -> float:
        return float(surf.emd(self.model_logits, self.surrogate_logits))

    def bank(self, target: int) -> Bank:
        return self.workspace.banks.get(self.method, self.k, [target])

    def explanation(self, target: int) -> Explanation:
        return explain(self.bank(target), self.workspace.head, self.embedding, target)

    def patches(self, target: int, concept: int) -> list[Patch]:
        """A control's bank has none, so they are found among a few of the class's images."""
        bank = self.bank(target)
        images = self.workspace.predictions.training_images(target)[:SHARD_SIZE]
        if self.method.scope != "control" or not len(images):
            return bank.patches_of(target, concept)
        heatmaps = bank.heatmaps(self.workspace.embeddings.cells(images), target)
        (rows,) = peak_patches(images, heatmaps[..., [concept]]).tolist()
        return [Patch(*row) for row in rows if row[0] >= 0]

    def labels(self, target: int) -> ConceptLabels:
        return ConceptLabels(self.workspace, self.method, self.k, target)
