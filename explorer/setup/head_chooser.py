"""The head that is explained: the model's own where its outputs match by name, or a new one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array
from explorer.data.image_set import ImageSet
from explorer.errors import UserError
from explorer.models.head import Head
from explorer.models.matching import match_outputs, output_names
from explorer.models.new_head import train_head
from explorer.models.recipe import TINY
from explorer.storage.store import Store
from explorer.workspace.embeddings import Embeddings
from explorer.workspace.manifest import Backbone

_TRAINING_IMAGES_A_CLASS = 200
_TRAINING_IMAGES = 20_000


class Chosen(NamedTuple):
    """`note` says what happened. `predicted` (N,) stands in for the labels of unlabelled images."""

    head: Head
    classes: list[str]
    note: str
    predicted: Array | None = None


class HeadChooser:
    """Refuses what cannot work when it is made, before any image is embedded."""

    def __init__(self, store: Store, backbone: Backbone, images: ImageSet) -> None:
        self._images = images
        layer = store.read_arrays(backbone.head_file)
        self._own = Head(layer["weight"], layer["bias"])
        self._aliases = store.read_details(backbone.head_file)["aliases"]
        classes, outputs = images.classes, len(self._own.bias)
        self._matches = match_outputs(classes, self._aliases) if images.labelled else {}
        if not self._aliases and backbone.architecture != TINY and outputs == len(classes):
            raise UserError(
                f"The model has as many outputs as the data has classes ({outputs}), but they are "
                "matched by name; give the outputs' names, in order, with --class-names."
            )
        if not images.labelled and (not self._aliases or outputs < 2):
            raise UserError(
                "These images have no labels and the model's classes are unknown; sort the images "
                "into class folders, or give --class-names."
            )
        if images.has_true_classes and len(classes) == 1 and (not self._matches or outputs < 2):
            raise UserError(
                f"There is only one class, {classes[0]!r}; add another, or point --data at that "
                "folder itself to explain the model's own predictions."
            )

    def choose(self, embeddings: Embeddings) -> Chosen:
        if self._images.labelled and len(self._matches) < len(self._images.classes):
            return self._trained(embeddings)
        images, total = self._images, len(self._own.bias)
        firsts, sums = [], np.zeros(total)
        for batch in embeddings.pooled_batches(np.arange(len(images.names))):
            logits = self._own.logits(batch)
            firsts.append(logits.argmax(axis=1))
            sums += logits.sum(axis=0)
        first = np.concatenate(firsts)

        rows = list(self._matches.values()) or np.unique(first).tolist()
        classes = list(self._matches) or output_names(rows, self._aliases)
        note = "The model's own head is explained as it is; nothing was trained."
        if not images.labelled:
            note += " The images have no labels, so they are grouped by its predictions."
        if len(rows) < total:
            note += f" Of its {total:,} outputs, the {len(rows):,} that have images are scored."
        if images.task == "classes" and len(rows) == 1:
            rows.append(next(row for row in np.argsort(-sums).tolist() if row not in rows))
            classes += output_names(rows[1:], self._aliases)
            note += f" So is {classes[1]}, as a rival."
        if images.task == "classes" and len(rows) < total:
            note += " Predictions and probabilities are among those"
            outside = int((~np.isin(first, rows)).sum())
            note += f"; for {outside:,} of {len(first):,} images it prefers another" * bool(outside)
            note += "."
        head = Head(self._own.weight[rows], self._own.bias[rows])
        predicted = None if images.labelled else np.unique(first, return_inverse=True)[1]
        return Chosen(head, classes, note, predicted)

    def _trained(self, embeddings: Embeddings) -> Chosen:
        images = self._images
        limit = _TRAINING_IMAGES
        if images.task == "classes":
            limit = min(_TRAINING_IMAGES_A_CLASS, max(20, limit // len(images.classes)))
        chosen = images.first_of_each_class(limit, "validation", "train")
        targets = np.array(images.values)[chosen] if images.values else images.labels[chosen]
        if images.task == "classes" and len(set(targets)) < len(images.classes):
            raise UserError("Every class has only one image, too few to train on; add some.")
        head = train_head(embeddings.pooled(chosen), targets, images.task)
        unknown = [name for name in images.classes if name not in self._matches]
        why = f"has no output named {_some(unknown)}" if self._aliases else "has no named outputs"
        note = (
            f"The model {why}, so it was finetuned: a new head was trained on {len(chosen):,} "
            "images, with the rest of the network frozen."
        )
        return Chosen(head, list(images.classes), note)


def _some(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:3])) + f" or {len(names) - 3} more" * (len(names) > 3)
