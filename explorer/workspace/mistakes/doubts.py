"""Every image's label in order of doubt, and what people have decided about each."""

import csv
import io
import os
from functools import cached_property

import numpy as np

from explorer.arrays import Arrays, unit_rows
from explorer.data.image_set import file_part
from explorer.data.labels.spreadsheet_text import as_text
from explorer.errors import Inapplicable
from explorer.measures.label_doubt import out_of_fold_doubts
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace import kinds
from explorer.workspace.workspace import Workspace

# Raise this whenever the ranking would change.
REVISION = 2
REVIEWED, NEIGHBOURS = 500, 6
_DECISIONS = kinds.DECISIONS.file("decisions")
_SPLIT_WORDS = {"train": "train", "validation": "validation"}


class LabelDoubts:
    """A decision is kept under its photo's hash, so it outlasts renaming and building again."""

    def __init__(self, workspace: Workspace) -> None:
        images = workspace.images
        if not images.has_true_classes:
            lacks = (
                "have no labels" if images.outputs.exclusive else f"have {images.outputs.plural}"
            )
            raise Inapplicable(
                f"Doubtful labels are found among classes, and these images {lacks}."
            )
        self._workspace, self._images = workspace, images
        name = kinds.DOUBTS.file(make_key(workspace.model.embedding_key, images.contents, REVISION))
        seconds = 2 + min(len(images.names), 20_000) * len(images.classes) / 100_000
        self.task = Task(workspace.store, name, "Ranking labels", seconds, self._rank)

    def plan(self) -> list[Task]:
        if self.task.done:
            return []
        return remaining(
            [*self._workspace.embeddings.tasks(range(len(self._images.names))), self.task]
        )

    @cached_property
    def ranked(self) -> Arrays:
        """(N,) `images`, most doubtful first, with the arrays of their `Doubts`.

        The first few hundred have their nearest photos, as `neighbours`.
        """
        return self.task.arrays()

    def decisions(self) -> dict[int, str]:
        """The class that was settled on, by image."""
        stored = self._stored()
        files = map(file_part, self._images.digests) if stored else ()
        return {n: stored[file]["class"] for n, file in enumerate(files) if file in stored}

    def decide(self, image: int, target: int | None) -> None:
        """None takes the decision back."""
        store, file = self._workspace.store, file_part(self._images.digests[image])
        with store.holding(_DECISIONS):
            decisions = {each: made for each, made in self._stored().items() if each != file}
            if target is not None:
                decisions[file] = {
                    "image": self._images.names[image],
                    "class": self._images.classes[target],
                }
            store.write_json(_DECISIONS, {"decisions": decisions})

    def corrected_table(self) -> str:
        """A CSV of every image's full path, class and split, which `build` reads from anywhere."""
        images, decided, root = (
            self._images,
            self.decisions(),
            self._workspace.photos.root.resolve(),
        )
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        writer.writerow(("image", "class", "split"))
        for n, name in enumerate(images.names):
            label = decided.get(n, images.classes[images.labels[n]])
            writer.writerow(
                (
                    os.path.normpath(root / name),
                    as_text(label),
                    _SPLIT_WORDS.get(images.roles[n], "test"),
                )
            )
        return text.getvalue()

    def _stored(self) -> dict[str, dict[str, str]]:
        """A damaged file is an error, since writing over it would lose what it holds."""
        store = self._workspace.store
        return store.read_json(_DECISIONS)["decisions"] if store.has(_DECISIONS) else {}

    def _rank(self) -> Result:
        pooled = self._workspace.embeddings.pooled(np.arange(len(self._images.names)))
        scores, suggested, preferred = out_of_fold_doubts(pooled, self._images.labels)
        order, units = np.argsort(-scores, kind="stable"), unit_rows(pooled - pooled.mean(axis=0))
        cosines = units[order[:REVIEWED]] @ units.T
        cosines[np.arange(len(cosines)), order[:REVIEWED]] = -np.inf
        nearest = np.argsort(-cosines, axis=1)[:, : min(NEIGHBOURS, len(units) - 1)]
        arrays = {"images": order, "suggested": suggested[order], "neighbours": nearest}
        numbers = {name: each.astype(np.int32) for name, each in arrays.items()}
        return numbers | {"scores": scores[order], "preferred": preferred[order]}, {}
