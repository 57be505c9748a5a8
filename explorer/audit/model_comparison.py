"""Two workspaces' models, on the photos that both hold out."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array, unit_rows
from explorer.atlas.atlas import Atlas, atlas_of
from explorer.atlas.concept_evidence import reliance_shares
from explorer.atlas.editing.report import Change
from explorer.audit.confusions import MistakeConcepts
from explorer.data.image_set import ImageSet, file_part
from explorer.data.labels.spelling import label_key
from explorer.data.output_types import Answer
from explorer.errors import Inapplicable
from explorer.measures.paired import Difference, sign_flip_difference
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.storage.tasks import Task
from explorer.workspace.manifest import Caveat
from explorer.workspace.names.earlier_banks import SAME_CONCEPT_COSINE
from explorer.workspace.workspace import Workspace

# Two concepts are alike if their amounts on the same photos correlate this well, overall and within
# classes. Without the second, a mark on one class's photos would be like any part of that class.
ALIKE, ALIKE_WITHIN = 0.45, 0.2
# Of all that speaks for a class.
_NOTABLE_SHARE = 0.1
_RARE_SHARE = 0.5
_FEWEST_FOR_CONCEPTS = 10


class ConceptChange(NamedTuple):
    """A concept that a class, numbered as in the first workspace, has `gained` or else lost.

    Attributes:
        concept: Its number in the workspace that relies on it.
        share: Its part of the class's reliance there.
        other_share: That of all the concepts like it in the other workspace.
        correlation: With the concept of the other that is most like it.
        rare: The class's shared photos have far less of it than its training photos do.
    """

    target: int
    gained: bool
    concept: int
    share: float
    other_share: float
    correlation: float
    rare: bool

    @property
    def size(self) -> float:
        """Return how much more the class relies on it than on its like in the other model."""
        return self.share - self.other_share


class ModelComparison:
    """Two models, judged by one set of labels and on the outputs that both have.

    Photos are joined by their contents, and outputs by their names. The labels are the second
    workspace's, since corrections come later, or the first's if the second has none.

    Attributes:
        targets: The second workspace's number for each class that both have.
        narrowed: The models' outputs differ, so each answers only among those `targets`.
        labels_side: 0 or 1 for the workspace whose labels are used, or None if neither has any.
        images: (n,) the photos that are compared, as each workspace numbers them.
        left_out: How many more both hold out, whose labels say nothing of the shared outputs.
        relabelled: On how many of the photos that both hold out their labels differ.
    """

    def __init__(self, before: Workspace, after: Workspace) -> None:
        self.workspaces = Change(before, after)
        first, second = before.images, after.images
        if first.task != second.task:
            raise Inapplicable(
                f"One model predicts {first.outputs.plural} and the other "
                f"{second.outputs.plural}, so they cannot be compared."
            )
        self.outputs, self.images = first.outputs, _held_out_by_both(first, second)
        theirs = {label_key(name): n for n, name in enumerate(second.classes)}
        self.targets = {
            n: theirs[label_key(name)]
            for n, name in enumerate(first.classes)
            if label_key(name) in theirs
        }
        ours, its = (set(map(label_key, each.all_names)) for each in self.workspaces)
        self.narrowed = ours != its
        has_no_choice = self.narrowed and self.outputs.exclusive and len(self.targets) == 1
        if has_no_choice or not self.targets:
            raise Inapplicable(
                f"These workspaces have {'only one' if self.targets else 'no'} "
                f"{self.outputs.noun} of the same name, so they cannot be compared."
            )
        self.labels_side = 1 if second.labelled else 0 if first.labelled else None
        self.relabelled = self._count_relabelled() if first.labelled and second.labelled else 0
        usable = self._usable()
        if not usable.any():
            raise Inapplicable(
                f"No photo that both hold out is labelled with one of the {self.outputs.plural} "
                "that both have, so they cannot be compared."
            )
        self.left_out = int((~usable).sum())
        self.images = Change(*(each[usable] for each in self.images))

    def __len__(self) -> int:
        return len(self.images.before)

    @property
    def names(self) -> Change[str]:
        """Return what to call the two: their folders' names, told apart if those are the same."""
        first, second = (workspace.folder.name for workspace in self.workspaces)
        if first == second:
            return Change(f"{first} (this one)", f"{second} (the other)")
        return Change(first, second)

    @property
    def caveats(self) -> list[Caveat]:
        """Return how the two were put on one footing, and then each workspace's own caveats."""
        found, plural = [], self.outputs.plural
        if self.labels_side is not None:
            used = f"Both are judged by the labels of {self.names[self.labels_side]}"
            if self.relabelled:
                text = (
                    f"{used}, which differ from the other's on {self.relabelled:,} of the photos."
                )
                found.append(Caveat("labels-differ", text))
            elif not all(workspace.images.labelled for workspace in self.workspaces):
                found.append(Caveat("one-unlabelled", f"{used}, since the other has none."))
        if self.narrowed:
            text = (
                f"Their {plural} differ, so each answers among the {len(self.targets):,} in both."
            )
            found.append(Caveat("outputs-differ", text))
        if self.left_out:
            text = (
                f"Photos with no label among the shared {plural} are left out: {self.left_out:,}."
            )
            found.append(Caveat("left-out", text))
        own = [workspace.predictions.caveats for workspace in self.workspaces]
        for caveat in dict.fromkeys([*own[0], *own[1]]):
            sides = [name for name, its in zip(self.names, own, strict=True) if caveat in its]
            found.append(Caveat(caveat.kind, f"In {' and '.join(sides)}: {caveat.text}"))
        return found

    @cached_property
    def labels(self) -> list[object]:
        """Return each photo's label, by which both are judged, or "" if there are none."""
        side = self.labels_side or 0
        return [self.workspaces[side].images.label_of(n) for n in self.images[side].tolist()]

    @cached_property
    def answers(self) -> Change[list[Answer]]:
        """Return what each model says of each photo."""
        return Change(self._answers(0), self._answers(1))

    @cached_property
    def changed(self) -> Array:
        """Return (n,) whether the two answer differently."""
        if self.outputs.exclusive:
            return np.not_equal(*map(_keys, self.answers))
        return np.asarray((self._values(0) != self._values(1)).any(axis=1))

    @cached_property
    def merits(self) -> Change[Array] | None:
        """Return (n,) whether each model is right, or its absolute error. None without labels."""
        if self.labels_side is None:
            return None
        if self.outputs.exclusive:
            truth = self._labels(self.labels_side)
            return Change(*(_keys(answers) == truth for answers in self.answers))
        if self.outputs.discrete:
            return Change(*(np.nansum(each, axis=1) == 0 for each in self._errors))
        return Change(*(np.nanmean(each, axis=1) for each in self._errors))

    @cached_property
    def difference(self) -> Difference | None:
        """Return the second's mean merit less the first's, paired photo by photo."""
        if not self.merits:
            return None
        found = sign_flip_difference(self.merits.after.astype(float) - self.merits.before)
        if self.outputs.discrete:
            return found._replace(low=max(found.low, -1.0), high=min(found.high, 1.0))
        return found

    def turned(self, right: bool) -> Array:
        """Return the places of the photos that the second has fixed, or else has broken."""
        if not (self.merits and self.outputs.discrete):
            return np.empty(0, int)
        return np.flatnonzero((self.merits.after == right) & (self.merits.before != right))

    @cached_property
    def by_class(self) -> dict[int, Change[Array]]:
        """Return, for each shared output, whether each model is right on its photos.

        In a regression, return their errors. They run from the largest loss to the largest gain.
        """
        if self.labels_side is None or not self.merits:
            return {}
        truth, classes = self._labels(self.labels_side), self.workspaces.before.images.classes
        found = {}
        for column, target in enumerate(self.targets):
            if self.outputs.exclusive:
                pair = [each[truth == label_key(classes[target])] for each in self.merits]
            else:
                errors = [each[~np.isnan(truth[:, column]), column] for each in self._errors]
                pair = [each == 0 for each in errors] if self.outputs.discrete else errors
            if len(pair[0]):
                found[target] = Change(*pair)
        sign = 1 if self.outputs.discrete else -1
        gains = {c: sign * (now.mean() - was.mean()) for c, (was, now) in found.items()}
        return {target: found[target] for target in sorted(found, key=gains.__getitem__)}

    @cached_property
    def atlases(self) -> Change[Atlas]:
        """Return each workspace's atlas of Pursuit's concepts."""
        return Change(*(atlas_of(each, BankSpec(PURSUIT)) for each in self.workspaces))

    def plan(self) -> list[Task]:
        """Return the work that is left before `concepts` can be read."""
        return [task for workspace in self.workspaces for task in MistakeConcepts(workspace).plan()]

    @cached_property
    def concepts(self) -> list[ConceptChange]:
        """Return the concepts that classes have gained or lost.

        Rare ones come first, and the rest by how much their class has gained or lost in all. A
        shortcut is often split among several concepts, and is often only in the training photos.
        Concepts are matched by their amounts, so the networks may differ.
        """
        if len(self) < _FEWEST_FOR_CONCEPTS:
            return []
        labels = self.workspaces.before.images.labels[self.images.before]
        pairs = list(zip(self.atlases, self.images, strict=True))
        amounts, within = (
            [_standardised(*pair, groups) for pair in pairs] for groups in (0 * labels, labels)
        )
        shares, found = list(map(reliance_shares, self.atlases)), []
        for targets, (side, other) in product(self.targets.items(), ((1, 0), (0, 1))):
            own, theirs = shares[side][targets[side]], shares[other][targets[other]]
            for concept in np.flatnonzero(own >= _NOTABLE_SHARE).tolist():
                correlations = amounts[other] @ amounts[side][concept]
                rare = self._is_rare(side, targets[side], concept, labels == targets[0])
                alike = self._same_direction(side, concept)
                # Amounts that are only noise say nothing of likeness.
                if not rare:
                    varies_alike = within[other] @ within[side][concept] >= ALIKE_WITHIN
                    alike |= (correlations >= ALIKE) & varies_alike
                change = ConceptChange(
                    target=targets[0],
                    gained=bool(side),
                    concept=concept,
                    share=float(own[concept]),
                    other_share=float(theirs[alike].sum()),
                    correlation=float(correlations.max()),
                    rare=rare,
                )
                if change.size >= _NOTABLE_SHARE:
                    found.append(change)
        totals = defaultdict[tuple[int, bool], float](float)
        for each in found:
            totals[each.target, each.gained] += each.size
        return sorted(found, key=lambda c: (not c.rare, -totals[c.target, c.gained], -c.size))

    def _columns(self, side: int) -> list[int]:
        return list(self.targets.values() if side else self.targets)

    def _logits(self, side: int) -> Array:
        """(n, S) one model's shared outputs."""
        workspace = self.workspaces[side]
        rows = np.searchsorted(workspace.images.held_out, self.images[side])
        return workspace.predictions.held_out_logits[rows][:, self._columns(side)]

    def _values(self, side: int) -> Array:
        """(n, S) the attributes that one model finds, or its amounts."""
        return self._logits(side) > 0 if self.outputs.discrete else self._logits(side)

    def _answers(self, side: int) -> list[Answer]:
        workspace = self.workspaces[side]
        if self.outputs.exclusive and not self.narrowed:
            answers = workspace.predictions.answers[self.images[side]]
            return [workspace.all_names[each] for each in answers]
        names = [workspace.images.classes[column] for column in self._columns(side)]
        return [self.outputs.answer(names, row) for row in self._logits(side)]

    def _labels(self, side: int) -> Array:
        """One workspace's (n,) classes by `label_key`, or its (n, S) values, NaN if unknown."""
        images = self.workspaces[side].images
        targets = images.targets[self.images[side]]
        if self.outputs.exclusive:
            return _keys(images.classes)[targets]
        return targets[:, self._columns(side)]

    @cached_property
    def _errors(self) -> Change[Array]:
        """(n, S) how far each model's `_values` are from the labels, or NaN without one."""
        assert self.labels_side is not None
        truth = self._labels(self.labels_side)
        return Change(*(np.abs(self._values(side) - truth) for side in (0, 1)))

    def _count_relabelled(self) -> int:
        first, second = self._labels(0), self._labels(1)
        if self.outputs.exclusive:
            return int((first != second).sum())
        return int((~np.isclose(first, second, atol=0, equal_nan=True)).any(axis=1).sum())

    def _usable(self) -> Array:
        """(n,) whether both models could be right or wrong about each photo."""
        if self.labels_side is None or (self.outputs.exclusive and not self.narrowed):
            return np.ones(len(self), bool)
        truth = self._labels(self.labels_side)
        if self.outputs.exclusive:
            return np.isin(truth, _keys(self.workspaces.before.images.classes)[self._columns(0)])
        return np.asarray(~np.isnan(truth).all(axis=1))

    def _is_rare(self, side: int, target: int, concept: int, of_class: Array) -> bool:
        atlas, images = self.atlases[side], self.images[side][of_class]
        if not len(images):
            return False
        surplus = atlas.amounts(images, concept).mean() - atlas.usual_amounts[target, concept]
        here = surplus * atlas.effects[target, concept]
        return bool(here < _RARE_SHARE * atlas.reliance[target, concept])

    def _same_direction(self, side: int, concept: int) -> Array:
        """(M,) which of the other's concepts have its vector. Different networks have none."""
        own, other = self.atlases[side], self.atlases[1 - side]
        if len({each.manifest.model.network for each in self.workspaces}) > 1:
            return np.zeros(len(other), bool)
        return other.directions @ own.directions[concept] >= SAME_CONCEPT_COSINE


def _standardised(atlas: Atlas, images: Array, groups: Array) -> Array:
    """(M, n) amounts less their (n,) groups' means, at unit length, so that products are
    correlations."""
    # The image's own scores miss a small mark, and the cells' say little of a ViT's class token.
    scores = MistakeConcepts(atlas.workspace).codes(images).dense(len(atlas)).T
    amounts = unit_rows(atlas.measured.table(images).astype(np.float32)) + unit_rows(scores)
    for group in np.unique(groups):
        amounts[:, groups == group] -= amounts[:, groups == group].mean(axis=1, keepdims=True)
    return unit_rows(amounts)


def _held_out_by_both(first: ImageSet, second: ImageSet) -> Change[Array]:
    held = [
        {file_part(each.digests[n]): n for n in each.held_out.tolist()} for each in (first, second)
    ]
    if not (shared := [file for file in held[0] if file in held[1]]):
        raise Inapplicable(
            "These workspaces hold out no photo in common; build both on the same images and split."
        )
    return Change(*(np.array([numbers[file] for file in shared]) for numbers in held))


def _keys(classes: Sequence[Answer]) -> Array:
    return np.array([label_key(str(name)) for name in classes])
