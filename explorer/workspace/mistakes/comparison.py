"""Two workspaces' models, on the photos that both hold out."""

from collections import defaultdict
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array, unit_rows
from explorer.concepts.colouring import SAME_CONCEPT_COSINE
from explorer.data.image_set import file_part
from explorer.data.labels.spelling import label_key
from explorer.data.output_types import Answer
from explorer.errors import Inapplicable
from explorer.measures.paired import Difference, paired_difference
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.storage.tasks import Task
from explorer.workspace.atlas.atlas import Atlas, atlas_of
from explorer.workspace.atlas.concept_evidence import reliance_shares
from explorer.workspace.editing.removal_report import Change
from explorer.workspace.mistakes.confusions import MistakeConcepts, outcomes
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
        return self.share - self.other_share


class ModelComparison:
    """Photos are joined by their contents, and classes by their names.

    Attributes:
        images: (n,) the shared photos, as each workspace numbers them.
        targets: The second workspace's number for each class that both have.
    """

    def __init__(self, before: Workspace, after: Workspace) -> None:
        self.workspaces = Change(before, after)
        first, second = before.images, after.images
        if first.task != second.task:
            raise Inapplicable(
                f"One model predicts {first.outputs.plural} and the other "
                f"{second.outputs.plural}, so they cannot be compared."
            )
        held = [
            {file_part(each.digests[n]): n for n in each.held_out.tolist()}
            for each in (first, second)
        ]
        if not (shared := [file for file in held[0] if file in held[1]]):
            raise Inapplicable(
                "These workspaces hold out no photo in common; build both on the same images "
                "and split."
            )
        self.images = Change(*(np.array([numbers[file] for file in shared]) for numbers in held))
        theirs = {label_key(name): n for n, name in enumerate(second.classes)}
        self.targets = {
            n: theirs[label_key(name)]
            for n, name in enumerate(first.classes)
            if label_key(name) in theirs
        }
        if not self.targets:
            raise Inapplicable(
                f"These workspaces have no {first.outputs.noun} of the same name, so they "
                "cannot be compared."
            )
        self.judged = first.labelled and second.labelled

    def __len__(self) -> int:
        return len(self.images.before)

    @cached_property
    def answers(self) -> Change[list[Answer]]:
        """What each model says of each shared photo."""
        return Change(*map(_answers, self.workspaces, self.images))

    @cached_property
    def changed(self) -> Array:
        """(n,) whether the two answer differently."""
        return np.array(
            [_key(first) != _key(second) for first, second in zip(*self.answers, strict=True)]
        )

    @cached_property
    def merits(self) -> Change[Array] | None:
        """(n,) whether each model is right, or its mean absolute error. None without labels."""
        return Change(*map(_merits, self.workspaces, self.images)) if self.judged else None

    @cached_property
    def difference(self) -> Difference | None:
        """The second's mean merit less the first's, photo by photo."""
        return self.merits and paired_difference(self.merits.after, self.merits.before)

    def turned(self, right: bool) -> Array:
        """The places of the photos that the second has fixed, or else of those that it has
        broken."""
        if not (self.merits and self.workspaces.before.images.outputs.discrete):
            return np.empty(0, int)
        return np.flatnonzero((self.merits.after == right) & (self.merits.before != right))

    @cached_property
    def by_class(self) -> dict[int, Change[Array]]:
        """Each shared class's `outcomes`, from the largest loss to the largest gain."""
        first, second = map(outcomes, self.workspaces, self.images) if self.judged else ({}, {})
        found = {
            c: Change(first[c], second[o])
            for c, o in self.targets.items()
            if c in first and o in second
        }
        sign = 1 if self.workspaces.before.images.outputs.discrete else -1
        return dict(
            sorted(
                found.items(),
                key=lambda each: sign * (each[1].after.mean() - each[1].before.mean()),
            )
        )

    @cached_property
    def atlases(self) -> Change[Atlas]:
        return Change(*(atlas_of(each, BankSpec(PURSUIT)) for each in self.workspaces))

    def plan(self) -> list[Task]:
        """The work that stands before `concepts`."""
        return [task for workspace in self.workspaces for task in MistakeConcepts(workspace).plan()]

    @cached_property
    def concepts(self) -> list[ConceptChange]:
        """Rare ones first, and then by how much their class has gained or lost in all.

        A shortcut is often split among several concepts, and is often only in the training photos.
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

    def _is_rare(self, side: int, target: int, concept: int, of_class: Array) -> bool:
        atlas, images = self.atlases[side], self.images[side][of_class]
        if not len(images):
            return False
        here = atlas.amounts(images, concept).mean() * atlas.effects[target, concept]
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


def _logits(workspace: Workspace, images: Array) -> Array:
    return workspace.predictions.held_out_logits[np.searchsorted(workspace.images.held_out, images)]


def _answers(workspace: Workspace, images: Array) -> list[Answer]:
    if workspace.images.outputs.exclusive:
        return [workspace.all_names[each] for each in workspace.predictions.answers[images]]
    return [
        workspace.images.outputs.answer(workspace.all_names, row)
        for row in _logits(workspace, images)
    ]


def _key(answer: Answer) -> object:
    return (
        label_key(answer)
        if isinstance(answer, str)
        else set(answer)
        if isinstance(answer, list)
        else answer
    )


def _merits(workspace: Workspace, images: Array) -> Array:
    if workspace.images.outputs.discrete:
        return ~workspace.predictions.wrong[images]
    return np.nanmean(np.abs(_logits(workspace, images) - workspace.images.targets[images]), axis=1)
