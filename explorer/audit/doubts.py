"""Every image's label in order of doubt, by a classifier that never saw that image."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from explorer.arrays import Array, Arrays, unit_rows
from explorer.data.labels.photo_table import table_csv
from explorer.errors import Inapplicable
from explorer.measures.rates import Rate, rate
from explorer.processors import in_threads
from explorer.storage.tasks import Result, Task, one_blas_thread, remaining
from explorer.workspace import kinds
from explorer.workspace.label_decisions import read_decisions, write_decision
from explorer.workspace.workspace import Workspace

FOLDS = 5
_WIDTH = 256
# Short rows make a strong penalty, so that the wrong labels are not learnt.
_LENGTH = 2
_MOST_FITTED = 20_000
# In benchmarks/label_errors.py, half of the first suggestions are wrong at a kappa of about 0.6.
LEAST_KAPPA = 2 / 3
REVIEWED, NEIGHBOURS = 500, 6


class Doubts(NamedTuple):
    """How doubtful N labels are, as `scores` from 0 to 1.

    `suggested` is the likeliest other class, which is `preferred` where it is likelier than the
    label.
    """

    scores: Array
    suggested: Array
    preferred: Array


def out_of_fold_doubts(embeddings: Array, labels: Array) -> Doubts:
    """Judge (N,) labels by logistic regression on the leading components of (N, D) embeddings.

    A score is 1 - p(label), which ranks as cleanlab's self-confidence does. It is 0 where the
    image's class is in no other fold.
    """
    from sklearn.decomposition import PCA
    from sklearn.linear_model import LogisticRegression

    random, count = np.random.default_rng(0), len(labels)
    order = random.permutation(count)
    folds = np.empty(count, int)
    folds[order[np.argsort(labels[order], kind="stable")]] = np.arange(count) % FOLDS
    scores, suggested = np.zeros(count, np.float32), labels.astype(np.int32)
    preferred = np.zeros(count, bool)

    def judge(fold: int) -> None:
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

    # NumPy and SciPy each have threads of their own, which fight for the cores in turn.
    with one_blas_thread():
        components = PCA(min(_WIDTH, *embeddings.shape), random_state=0)
        rows = _LENGTH * unit_rows(components.fit_transform(unit_rows(embeddings)))
        list(in_threads(judge, range(FOLDS)))
    return Doubts(scores, suggested, preferred)


class ProbeWorth(NamedTuple):
    """How often the classifier that judges the labels `agrees` with them.

    `chance` is the share that it would agree with if it dealt its answers out at random.
    """

    agrees: Rate
    chance: float

    @property
    def kappa(self) -> float:
        """Return Cohen's kappa, which is 0 for guessing and 1 for full agreement."""
        share = self.agrees.share
        return (share - self.chance) / (1 - self.chance) if share and self.chance < 1 else 0.0

    @property
    def may_suggest(self) -> bool:
        """Return whether it is right often enough for its corrections to be worth showing."""
        return self.kappa >= LEAST_KAPPA

    @property
    def text(self) -> str:
        """Return how often it is right, and what follows if that is too seldom."""
        right, count = self.agrees
        if not (interval := self.agrees.interval):
            return "There are too few photos to judge any label, so no correction is suggested."
        said = (
            f"A classifier that never saw the photo agrees with {right:,} of {count:,} labels "
            f"({right / count:.0%}; guessing would get {self.chance:.0%})."
        )
        if self.may_suggest:
            return said
        if interval[0] <= self.chance:
            return (
                f"{said} That may be mere guessing, so no correction is suggested, and the order "
                "tells little."
            )
        needed = self.chance + LEAST_KAPPA * (1 - self.chance)
        return (
            f"{said} Below {needed:.0%} its doubts tend to be its own mistakes, so no correction "
            "is suggested."
        )

    def as_record(self) -> dict[str, Any]:
        """Return it as plain data, for JSON and Python."""
        return {
            "agrees": self.agrees.right,
            "images": self.agrees.images,
            "accuracy": self.agrees.share,
            "chance": self.chance,
            "kappa": self.kappa,
            "suggests": self.may_suggest,
            "text": self.text,
        }


def probe_worth(doubts: Doubts, labels: Array) -> ProbeWorth:
    """Count how often the classifier behind these doubts agrees with the (N,) labels it judged."""
    judged = doubts.suggested != labels
    answers, labels = np.where(doubts.preferred, doubts.suggested, labels)[judged], labels[judged]
    pairs = np.bincount(answers, minlength=labels.max(initial=0) + 1)[labels].sum()
    return ProbeWorth(rate(answers == labels), float(pairs / max(1, len(labels)) ** 2))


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

    @cached_property
    def worth(self) -> ProbeWorth:
        """Return how far the ranking can be trusted."""
        doubts = Doubts(*(self.ranked[name] for name in Doubts._fields))
        return probe_worth(doubts, self._images.labels[self.ranked["images"]])

    def suggestion(self, place: int) -> int | None:
        """Return the class to offer at this place in the ranking, or None if none deserves it."""
        image, suggested = (int(self.ranked[name][place]) for name in ("images", "suggested"))
        is_judged = suggested != self._images.labels[image]
        return suggested if is_judged and self.worth.may_suggest else None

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
