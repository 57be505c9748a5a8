"""What the last layer hands to a method: the stored embeddings, and the head that reads them."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from explorer.arrays import Array
from explorer.methods.base import Group, Method, Source
from explorer.methods.spec import BankSpec
from explorer.models.layers import Layer
from explorer.storage.tasks import Task
from explorer.workspace.banks.stored_group import StoredGroup
from explorer.workspace.embedded_set import EmbeddedSet

_MOST_VALIDATION_IMAGES = 2000
# Where classes are few, a fit to whole images takes more of each, up to this many in all.
_WHOLE_IMAGES = 4000


class LastFeatures:
    """`InnerFeatures` offers the same for any other layer."""

    key = None

    def __init__(self, embedded: EmbeddedSet) -> None:
        self._embedded = embedded

    @property
    def layer(self) -> Layer:
        return self._embedded.model.last_layer

    def group(self, target: int, seed: int) -> StoredGroup:
        return StoredGroup(self._embedded, target, seed)

    def obstacle(self, method: Method) -> str | None:
        """Why this method can't be fitted on such a model, if it can't."""
        outputs = self._embedded.images.outputs
        if method.needs_nonnegative_features and not self.layer.nonnegative:
            return f"{method.title} needs non-negative features, and this model's are signed."
        if method.needs_classes and not outputs.exclusive:
            return f"{method.title} sets one class against the others, so it needs classes."
        if method.needs_discrete_outputs and not outputs.discrete:
            return f"{method.title} is defined by accuracy, so it needs classes or attributes."
        if method.pieces == "segments" and not self._embedded.model.maskable:
            return f"{method.title} masks every layer, which works here only on plain ResNets."
        return None

    def groundwork(self, method: Method, groups: Sequence[StoredGroup]) -> list[Task]:
        """The work that stands before these groups' cells."""
        tasks = self._embedded.embeddings.tasks(self._validation if method.validates else [])
        for group in groups:
            if method.pieces == "segments":
                tasks += self._embedded.segments.tasks_of(group.target)
            else:
                tasks += self._embedded.embeddings.tasks(group.images)
            if method.validates:
                tasks += self._embedded.embeddings.tasks(self._further(group.target))
            if method.uses_rivals:
                tasks += self._embedded.embeddings.tasks(group.rivals())
        return tasks

    def source(self, spec: BankSpec, groups: Sequence[Group]) -> Source:
        """The layer and the readout, as far as these groups need it."""
        validation = partial(self._embedded.embeddings.pooled, self._validation)
        return Source(
            layer=self.layer,
            readout=self._embedded.model.head,
            validation=validation if len(self._validation) else None,
            further=lambda target: self._embedded.embeddings.pooled(self._further(target)),
        )

    @property
    def _validation(self) -> Array:
        images = self._embedded.images.having("validation")
        return images[:: max(1, math.ceil(len(images) / _MOST_VALIDATION_IMAGES))]

    def _further(self, target: int) -> Array:
        embedded = self._embedded
        first, last = (
            embedded.manifest.settings.fit_images,
            _WHOLE_IMAGES // len(embedded.images.classes),
        )
        return (
            embedded.predictions.training_images(target)[first:last]
            if first < last
            else np.empty(0, int)
        )
