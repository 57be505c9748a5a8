"""One test of the real model on altered photos: the answers that changed, and the concepts."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.atlas.atlas import atlas_of
from explorer.concepts.explanation import Embedding, explain
from explorer.concepts.solvers.matching_pursuit import SparseCodes
from explorer.data.alterations import Alteration
from explorer.errors import UserError
from explorer.measures.paired import LEVEL, sign_flip_p
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.storage.kinds import Kind
from explorer.storage.progress import Track, silently
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace.altered_photos import ALTERED, Altered, AlteredPhotos, Outcome
from explorer.workspace.kinds import BANK, Input
from explorer.workspace.workspace import Workspace

TESTED = Kind(name="tested", path="audit/test-{}.safetensors", needs=(BANK, Input.OTHER_OUTPUTS))
NO_OBJECT = "no-object"
_CONCEPTS_KEPT = 5
_FEWEST_PHOTOS, _LEAST_PART = 3, 0.1
_SHUFFLES = 2000
# A model is caught if it keeps this share of its lead over chance.
_LEAST_KEPT = 0.25


class MovedBar(NamedTuple):
    """A concept's mean bar `before` and `after`, and on how many photos it had one each time."""

    concept: int
    before: float
    after: float
    photos_before: int
    photos_after: int


class Reasons(NamedTuple):
    """The bars that moved most on some `images`, and the mean move of all `bars` and the `model`.

    Where answers changed, these are those images, and a bar counts for the new answer over the
    old. Otherwise they are all the images, and a bar counts against the answer.
    """

    moved: list[MovedBar]
    images: int
    bars: float
    model: float
    of_changes: bool

    @property
    def chief(self) -> MovedBar | None:
        """Return the bar that moved most, if several photos have it and it moved enough."""
        for bar in self.moved[:1]:
            is_common = max(bar.photos_before, bar.photos_after) >= _FEWEST_PHOTOS
            if is_common and bar.after - bar.before >= _LEAST_PART * self.model:
                return bar
        return None


class WithoutObject(NamedTuple):
    """Whether the answers still follow the labels once the object is erased.

    Attributes:
        verdict: "caught" if they do, and "cleared" if they do not but do under the control.
        chance: How well the same answers would agree with shuffled labels.
        kept: The share of the model's lead over chance that is left.
        p: How often shuffled labels agree as well as the true ones.
    """

    verdict: Literal["caught", "cleared", "unclear"]
    chance: float
    kept: float
    p: float


def without_object(truth: Array, before: Array, after: Array, control: Array) -> WithoutObject:
    """Judge answers against the truth, all as (N,) classes or (N, C) outputs.

    A model that sees nothing may give one answer to everything, and so be right about a whole
    class. Shuffling the labels shows how far that alone goes. Classes agree by being equal, and
    other outputs by their correlation.
    """
    if truth.ndim > 1:
        truth, before, after, control = map(_standardised, (truth, before, after, control))

    def agreement(answers: Array, labels: Array) -> Array:
        return 1.0 * (answers == labels) if labels.ndim == 1 else (answers * labels).mean(axis=1)

    random = np.random.default_rng(0)
    orders = (random.permutation(len(truth)) for _ in range(_SHUFFLES))
    shuffled = np.array([agreement(after, truth[order]).mean() for order in orders])
    plain, erased, elsewhere = (agreement(each, truth) for each in (before, after, control))
    chance = float(shuffled.mean())
    p = (1 + int((shuffled >= erased.mean() - 1e-9).sum())) / (1 + _SHUFFLES)
    kept = float(np.clip((erased.mean() - chance) / max(plain.mean() - chance, 1e-9), 0, 1))
    if p < LEVEL and kept >= _LEAST_KEPT:
        return WithoutObject("caught", chance, kept, p)
    is_needed = elsewhere.mean() > erased.mean() and sign_flip_p(elsewhere - erased) < LEVEL
    return WithoutObject("cleared" if is_needed and kept < 0.5 else "unclear", chance, kept, p)


def _standardised(values: Array) -> Array:
    """(N, C) with a mean of 0 and a deviation of 1 in each column, and 0 for the unknown."""
    known = np.ma.masked_invalid(values.astype(float))
    return np.ma.filled((known - known.mean(axis=0)) / (known.std(axis=0) + 1e-6), 0)


class PhotoTest:
    """An alteration of the evaluation images, with Pursuit's account of what it does.

    Its summary is stored, so that reading it needs neither the model nor any embedding. The result
    of a user's own function is not.
    """

    def __init__(self, workspace: Workspace, alteration: Alteration) -> None:
        self.workspace, self.alteration, self.name = workspace, alteration, alteration.name
        self.atlas, self.altered = atlas_of(workspace, BankSpec(PURSUIT)), AlteredPhotos(workspace)
        masks = workspace.photos.masks_key() if alteration.needs_mask else ""
        name = workspace.file_of(TESTED, self.atlas.spec, self.name, ALTERED.revision, masks)
        seconds = len(workspace.images.scored) / 100
        self.task = Task(workspace.store, name, f"Testing {self.name}", seconds, self._measure)
        self._own_result: Arrays | None = None

    def plan(self) -> list[Task]:
        """Return the work that stands before its results, or before `run_own`."""
        if self.task.done:
            return []
        workspace, images = self.workspace, self.workspace.images.scored
        tasks = [*workspace.banks.plan(self.atlas.spec), *workspace.embeddings.tasks(images)]
        runs = filter(None, (self.alteration, self.alteration.control))
        passes = [task for each in runs for task in self.altered.plan(each, images)]
        if passes and (obstacle := workspace.model.obstacle):
            raise UserError(obstacle)
        return remaining([*tasks, *passes, *([self.task] if self.alteration.is_stored else [])])

    def run_own(self, track: Track) -> None:
        """Run a user's own function, whose result is kept only by this object."""
        self._own_result = self._measure(track)[0]

    @cached_property
    def outcome(self) -> Outcome:
        """Return the answers before and after."""
        return self._outcome("after")

    @cached_property
    def control(self) -> Outcome | None:
        """Return the answers under the control, if this test has one."""
        return self._outcome("control") if self.alteration.control else None

    @property
    def small_controls(self) -> int:
        """Count the photos whose object fills over half of the view, leaving the control less."""
        return int(self._stored.get("small_controls", 0))

    @property
    def reasons(self) -> Reasons:
        """Return the concepts whose bars moved."""
        count, bars, model, of_changes = self._stored["totals"].tolist()
        return Reasons(_bars(self._stored["moved"]), int(count), bars, model, bool(of_changes))

    @property
    def staying(self) -> list[MovedBar]:
        """Return the largest bars that still speak for the answers which did not change."""
        return _bars(self._stored["staying"])

    @cached_property
    def without_object(self) -> WithoutObject | None:
        """Return the verdict of the test "no-object". Without labels, plain answers stand in."""
        outcome, images = self.outcome, self.workspace.images
        if self.name != NO_OBJECT or not self.control or not len(outcome.tested):
            return None
        truth = images.targets[outcome.tested] if images.labelled else outcome.before
        columns = [truth, outcome.before, outcome.after, self.control.after]
        if images.has_true_classes and len(set(truth)) == 1:
            # One class has every object, so the photos without any are what it is told from.
            empty = [n for n in np.setdiff1d(images.scored, outcome.tested) if images.masks[n]]
            rest = [images.labels[empty], *[self.workspace.predictions.answers[empty]] * 3]
            columns = list(map(np.concatenate, zip(columns, rest, strict=True)))
        return without_object(*columns)

    def _outcome(self, after: str) -> Outcome:
        stored = self._stored
        return Outcome(self.workspace.images, stored["images"], stored["before"], stored[after])

    @cached_property
    def _stored(self) -> Arrays:
        if self.alteration.is_stored:
            return self.task.arrays()
        return self._own_result or self._measure()[0]

    def _measure(self, track: Track = silently) -> Result:
        workspace, images, parts = self.workspace, self.workspace.images.scored, []
        for batch, cells in self.altered.batches(self.alteration, images, track):
            plain = workspace.embeddings.pooled(batch.images)
            before = self._codes(plain, workspace.embeddings.cells(batch.images))
            parts.append((*batch, plain, *before, *self._codes(batch.pooled, cells)))
        if not parts:
            empty = dict.fromkeys(("images", "before", "after", "control"), images[:0])
            none = dict.fromkeys(("moved", "staying"), np.empty((0, len(MovedBar._fields))))
            return empty | none | {"totals": np.zeros(4)}, {}
        tested, pooled, plain, *codes = map(np.concatenate, zip(*parts, strict=True))
        outcome = self.altered.outcome(Altered(tested, pooled))
        arrays = {"images": tested, "before": outcome.before, "after": outcome.after}
        if control := self.alteration.control:
            masks = map(workspace.photos.mask_in_view, tested.tolist())
            large = sum(mask is not None and mask.mean() > 0.5 for mask in masks)
            arrays["control"] = self.altered.answers(self.altered.embedded(control, images).pooled)
            arrays["small_controls"] = np.array(large)
        shifts = (pooled - plain) @ workspace.head.weight.T
        pair = SparseCodes(*codes[:2]), SparseCodes(*codes[2:])
        return arrays | self._account(outcome, shifts, pair), {}

    def _codes(self, pooled: Array, cells: Array) -> SparseCodes:
        """The concepts and scores of each image's card, which are the same for every class."""
        head, shape = self.workspace.head, (len(pooled), self.atlas.spec.k)
        codes = SparseCodes(np.zeros(shape, int), np.zeros(shape))
        for row, embedding in enumerate(map(Embedding, pooled, cells, head.logits(pooled))):
            card = explain(self.atlas.bank, head, embedding, 0)
            used = np.s_[row, : len(card.concepts)]
            codes.concepts[used], codes.amounts[used] = card.concepts, card.scores
        return codes

    def _account(self, outcome: Outcome, shifts: Array, codes: tuple[SparseCodes, ...]) -> Arrays:
        """The stored form of `reasons` and `staying`, given the (N, C) shifts of the logits."""
        outputs, changed = outcome.images.outputs, outcome.is_changed
        if outputs.exclusive:
            old, new = (
                each[:, None] == np.arange(shifts.shape[1])
                for each in (outcome.before, outcome.after)
            )
            # An answer that has no images has no bars either.
            explained = changed & old.any(axis=1) & new.any(axis=1)
            to_new, to_old = 1.0 * new - old, old - old.mean(axis=1, keepdims=True)
        else:
            explained, count = changed, outcome.changes.sum(axis=1, keepdims=True).clip(min=1)
            to_new = np.sign(shifts) * outcome.changes / count
            sides = 2 * outcome.before - 1 if outputs.discrete else -np.sign(shifts)
            to_old = sides / shifts.shape[1]
        of_changes = bool(explained.any())
        rows, signs = (explained, to_new) if of_changes else (np.ones_like(changed), -to_old)
        moves, stays = self._mean_bars(codes, signs, rows), self._mean_bars(codes, to_old, ~changed)
        gains = moves[:, 2] - moves[:, 1]
        model = (signs * shifts)[rows].sum(axis=1).mean()
        return {
            "moved": _leading(moves, gains),
            "staying": _leading(stays, stays[:, 2] * outputs.discrete),
            "totals": np.array([rows.sum(), gains.sum(), model, of_changes]),
        }

    def _mean_bars(self, codes: tuple[SparseCodes, ...], signs: Array, rows: Array) -> Array:
        """(M, 5) every concept's `MovedBar` on some rows, for (N, C) signed sums of outputs."""
        importances, places = self.atlas.bank.importances, self.atlas.places[:, 1]
        size, means, counts = importances.shape[1], [], []
        for concepts, amounts in codes:
            concepts, amounts = concepts[rows], amounts[rows]
            bars = amounts * np.einsum("nc,cna->na", signs[rows], importances[:, concepts])
            means.append(SparseCodes(concepts, bars).total(size)[places] / max(1, rows.sum()))
            counts.append(SparseCodes(concepts, amounts > 0).total(size)[places])
        return np.column_stack([np.arange(len(places)), *means, *counts])


def _leading(rows: Array, values: Array) -> Array:
    order = np.argsort(-values, kind="stable")[:_CONCEPTS_KEPT]
    return rows[order[values[order] > 1e-4]]


def _bars(rows: Array) -> list[MovedBar]:
    return [MovedBar(int(c), old, new, int(m), int(n)) for c, old, new, m, n in rows.tolist()]
