"""The model's held-out mistakes: the classes that it confuses, their concepts, and slices."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.atlas.atlas import atlas_of
from explorer.atlas.concept_amounts import AMOUNTS
from explorer.concepts.projections import Pursuit
from explorer.concepts.solvers.matching_pursuit import SparseCodes
from explorer.measures.paired import LEVEL, holm
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.storage.kinds import Kind
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace.kinds import BANK, PREDICTIONS
from explorer.workspace.workspace import Workspace

MISTAKES = Kind(
    name="mistakes",
    path="mistakes/concepts-{}.safetensors",
    needs=(BANK, AMOUNTS, PREDICTIONS),
    revision=1,
)
_SMALLEST_SLICE = 5
_PUSHES = 5


class SliceTest(NamedTuple):
    """The `expected` number of errors in a slice, and the chance `p` of as many as it has."""

    expected: float
    p: float


class Push(NamedTuple):
    """A concept's mean bar for the wrong class over the true one, on mistakes and right answers."""

    concept: int
    on_mistakes: float
    on_right: float | None


class HeadStart(NamedTuple):
    """What the `constant` gives the wrong class over the true one, and all the mistakes' `bars`."""

    constant: float
    bars: float

    @property
    def decided(self) -> bool:
        """Return whether the constant favours the wrong class, and more than the bars do."""
        return self.constant > max(0, self.bars) and self.constant + self.bars > 0


class Confusion(NamedTuple):
    """The held-out `images` of one `true` class that the model gives one wrong answer.

    `predicted` is among all the model's outputs. The images are most confident first.
    """

    true: int
    predicted: int
    images: list[int]


class Slice(NamedTuple):
    """The held-out images that have a concept. `p` is corrected by Holm's method."""

    concept: int
    images: int
    errors: int
    expected: float
    p: float


def confusions(workspace: Workspace) -> list[Confusion]:
    """Return the pairs of classes that the model confuses when held out, commonest first."""
    predictions, found = workspace.predictions, defaultdict(list)
    for image in predictions.mistakes.tolist() if workspace.images.has_true_classes else ():
        found[int(workspace.images.labels[image]), int(predictions.answers[image])].append(image)
    return [
        Confusion(*pair, found[pair]) for pair in sorted(found, key=lambda p: (-len(found[p]), p))
    ]


def outcomes(workspace: Workspace, images: Array) -> dict[int, Array]:
    """Return, for each output, whether the model is right on each of its held-out `images`.

    In a regression, return the absolute errors instead.
    """
    everyone, predictions = workspace.images, workspace.predictions
    if everyone.outputs.exclusive:
        right, labels = ~predictions.wrong[images], everyone.labels[images]
        return {target: right[labels == target] for target in np.unique(labels).tolist()}
    logits = predictions.held_out_logits[np.searchsorted(everyone.held_out, images)]
    truth = everyone.targets[images]
    values = (logits > 0) == truth if everyone.outputs.discrete else np.abs(logits - truth)
    return {c: values[known, c] for c, known in enumerate(~np.isnan(truth.T)) if known.any()}


class MistakeConcepts:
    """The part that Pursuit's concepts play in the model's held-out mistakes.

    It is stored, so that reading it needs no embeddings.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.atlas = workspace, atlas_of(workspace, BankSpec(PURSUIT))
        name = workspace.file_of(MISTAKES, self.atlas.spec)
        self.task = Task(workspace.store, name, "Looking into the mistakes", 3, self._measure)

    def plan(self) -> list[Task]:
        """Return the work that is left before the mistakes' concepts can be read."""
        if self.task.done:
            return []
        embedding = self.workspace.embeddings.tasks(self.workspace.images.held_out)
        return remaining(
            [*self.atlas.amounts_plan(), *self.atlas.measured.summary_plan(), *embedding, self.task]
        )

    def pushes(self, confusion: Confusion) -> list[Push]:
        """Return the concepts that most favour the wrong class, beyond what they usually do.

        The mistakes' mean contrast card is measured against that of the true class's right answers.
        """
        if confusion.predicted >= len(self.workspace.titles):
            return []
        wrong, right = (
            self.mean_bars(confusion, each)
            for each in (confusion.images, self.right_answers(confusion))
        )
        assert wrong is not None
        beyond = np.where(wrong > 0, wrong if right is None else wrong - right, 0)
        leading = [c for c in np.argsort(-beyond)[:_PUSHES].tolist() if beyond[c] > 0]
        return [
            Push(c, float(wrong[c]), None if right is None else float(right[c])) for c in leading
        ]

    def head_start(self, confusion: Confusion) -> HeadStart | None:
        """Return what the constant gives the wrong class, unless that class has no concepts."""
        if confusion.predicted >= len(self.workspace.titles):
            return None
        constants = self.atlas.bank.constants(self.workspace.head.bias)
        bars = self.mean_bars(confusion, confusion.images)
        assert bars is not None
        lead = constants[confusion.predicted] - constants[confusion.true]
        return HeadStart(float(lead), float(bars.sum()))

    def right_answers(self, confusion: Confusion) -> list[int]:
        """Return the held-out images of the true class that the model gets right."""
        images = self.workspace.images
        own = images.held_out[images.labels[images.held_out] == confusion.true]
        return own[~self.workspace.predictions.wrong[own]].tolist()

    def mean_bars(self, confusion: Confusion, images: Sequence[int]) -> Array | None:
        """Return each concept's mean bar for the predicted class less that for the true one.

        The result is (M,), or None without images.
        """
        if not images:
            return None
        importances = self.atlas.bank.importances
        lean = importances[confusion.predicted] - importances[confusion.true]
        return self.codes(np.array(images)).total(len(lean)) / len(images) * lean

    def codes(self, images: Array) -> SparseCodes:
        """Return Pursuit's stored codes of some held-out images."""
        rows = np.searchsorted(self.workspace.images.held_out, images)
        return SparseCodes(self._stored["concepts"][rows], self._stored["amounts"][rows])

    @property
    def tested(self) -> int:
        """Return how many concepts were in enough images to be tested as a slice."""
        return len(self._stored["slices"])

    def slices(self) -> list[Slice]:
        """Return the slices with more errors than their classes predict, surest first."""
        found = (
            Slice(int(c), int(n), int(e), *rest)
            for c, n, e, *rest in self._stored["slices"].tolist()
        )
        return sorted((each for each in found if each.p < LEVEL), key=lambda each: each.p)

    @cached_property
    def _stored(self) -> Arrays:
        return self.task.arrays()

    def _measure(self) -> Result:
        workspace, atlas, bank = self.workspace, self.atlas, self.atlas.bank
        images, held_out = workspace.images, workspace.images.held_out
        assert isinstance(bank.projection, Pursuit)
        pooled = bank.centred(workspace.embeddings.pooled(held_out), 0)
        concepts, amounts = bank.projection.codes(
            pooled, workspace.banks.presence(atlas.spec, held_out)
        )
        present = (atlas.amounts(held_out, c) > atlas.threshold(c) for c in range(len(atlas)))
        slices = tested_slices(
            present, workspace.predictions.wrong[held_out], images.labels[held_out]
        )
        arrays = {"concepts": concepts.astype(np.int32), "amounts": amounts.astype(np.float32)}
        return arrays | {"slices": np.array(slices, float).reshape(-1, len(Slice._fields))}, {}


def tested_slices(present: Iterable[Array], wrong: Array, strata: Array) -> list[Slice]:
    """Test the slice of each concept that enough images have. All arrays are (N,)."""
    found = [
        Slice(
            concept,
            int(inside.sum()),
            int((inside & wrong).sum()),
            *slice_test(inside, wrong, strata),
        )
        for concept, inside in enumerate(present)
        if inside.sum() >= _SMALLEST_SLICE
    ]
    corrected = holm([each.p for each in found])
    return [each._replace(p=p) for each, p in zip(found, corrected, strict=True)]


def slice_test(inside: Array, wrong: Array, strata: Array) -> SliceTest:
    """Test whether a slice has more errors than its strata predict, from three (N,) arrays.

    This is Cochran, Mantel and Haenszel's exact test, one-sided. Within a stratum, the errors of a
    slice that does not matter follow a hypergeometric law.
    """
    sizes = np.bincount(strata)
    errors, drawn = (np.bincount(strata[each], minlength=len(sizes)) for each in (wrong, inside))
    chances = np.ones(1)
    for stratum in np.flatnonzero(errors * drawn):
        chances = np.convolve(
            chances, _hypergeometric(sizes[stratum], errors[stratum], drawn[stratum])
        )
    expected = float((errors * drawn / sizes.clip(min=1)).sum())
    return SliceTest(expected, min(1.0, float(chances[(inside & wrong).sum() :].sum())))


@lru_cache(maxsize=4096)
def _hypergeometric(size: int, errors: int, drawn: int) -> Array:
    """The chance of 0, 1, 2… errors among those drawn. SciPy's takes a second to import."""
    chances = np.zeros(min(errors, drawn) + 1)
    for count in range(max(0, errors + drawn - size), len(chances)):
        ways = _log_choices(errors, count) + _log_choices(size - errors, drawn - count)
        chances[count] = math.exp(ways - _log_choices(size, drawn))
    return chances


def _log_choices(size: int, chosen: int) -> float:
    return math.lgamma(size + 1) - math.lgamma(chosen + 1) - math.lgamma(size - chosen + 1)
