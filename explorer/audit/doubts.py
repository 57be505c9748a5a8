"""Every image's label in order of doubt, by a classifier that never saw that image."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array, Arrays, unit_rows
from explorer.data.labels.photo_table import table_csv
from explorer.errors import Inapplicable
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace import kinds
from explorer.workspace.label_decisions import read_decisions, write_decision
from explorer.workspace.workspace import Workspace

FOLDS = 5
_WIDTH = 256
# Short rows make a strong penalty, so that the wrong labels are not learnt.
_LENGTH = 2
_MOST_FITTED = 20_000


class Doubts(NamedTuple):
    """For N images: `scores` from 0 to 1, and the likeliest other class, which is `suggested`.

    It is `preferred` where it is likelier than the label.
    """

    scores: Array
    suggested: Array
    preferred: Array


def out_of_fold_doubts(embeddings: Array, labels: Array) -> Doubts:
    """From (N, D) embeddings and (N,) labels, by logistic regression on their leading components.

    A score is 1 - p(label), which ranks as cleanlab's self-confidence does. It is 0 where the
    image's class is in no other fold.
    """
    from sklearn.decomposition import PCA
    from sklearn.linear_model import LogisticRegression

    random, count = np.random.default_rng(0), len(labels)
    rows = PCA(min(_WIDTH, *embeddings.shape), random_state=0).fit_transform(unit_rows(embeddings))
    rows = _LENGTH * unit_rows(rows)
    order = random.permutation(count)
    folds = np.empty(count, int)
    folds[order[np.argsort(labels[order], kind="stable")]] = np.arange(count) % FOLDS
    scores, suggested = np.zeros(count, np.float32), labels.astype(np.int32)
    preferred = np.zeros(count, bool)
    for fold in range(FOLDS):
        fitted = order[folds[order] != fold][:_MOST_FITTED]
        judged = np.flatnonzero((folds == fold) & np.isin(labels, labels[fitted]))
        if len(judged) and len(np.unique(labels[fitted])) > 1:
            model = LogisticRegression(class_weight="balanced", max_iter=200).fit(
                rows[fitted], labels[fitted]
            )
            chances = model.predict_proba(rows[judged])
            own = np.arange(len(judged)), np.searchsorted(model.classes_, labels[judged])
            given, chances[own] = chances[own], -1
            scores[judged], preferred[judged] = 1 - given, chances.max(axis=1) > given
            suggested[judged] = model.classes_[chances.argmax(axis=1)]
    return Doubts(scores, suggested, preferred)


REVIEWED, NEIGHBOURS = 500, 6


class LabelDoubts:
    """A workspace's labels, ranked by how little a classifier that never saw them agrees."""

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
        name = kinds.DOUBTS.file(kinds.DOUBTS.key(workspace.inputs))
        seconds = 2 + min(len(images.names), 20_000) * len(images.classes) / 100_000
        self.task = Task(workspace.store, name, "Ranking labels", seconds, self._rank)

    def plan(self) -> list[Task]:
        """Return the tasks that are left before the ranking can be read."""
        if self.task.done:
            return []
        return remaining(
            [*self._workspace.embeddings.tasks(range(len(self._images.names))), self.task]
        )

    @cached_property
    def ranked(self) -> Arrays:
        """Return (N,) `images`, most doubtful first, with the arrays of their `Doubts`.

        The first few hundred have their nearest photos, as `neighbours`.
        """
        return self.task.arrays()

    def decisions(self) -> dict[int, str]:
        """Return the class that was settled on, by image."""
        return read_decisions(self._workspace.store, self._images)

    def decide(self, image: int, target: int | None) -> None:
        """Settle on a class for an image, or with None take the decision back."""
        write_decision(self._workspace.store, self._images, image, target)

    def corrected_table(self) -> str:
        """Return the table of all the photos with the decided labels, as a CSV for `build`."""
        return table_csv(self._images, self._workspace.photos.root, self.decisions())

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
