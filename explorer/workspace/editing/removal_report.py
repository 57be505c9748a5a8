"""What a removal would change, on the held-out images."""

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from explorer.arrays import Array
from explorer.data.image_set import ImageSet
from explorer.measures.rates import Rate, rate
from explorer.workspace.editing.removal import Removal

Value = TypeVar("Value")


class Change(NamedTuple, Generic[Value]):
    before: Value
    after: Value


class ChangedImage(NamedTuple):
    """Its (C + O,) `logits`, and whether its answer is `right`, where that is known."""

    image: int
    logits: Change[Array]
    right: Change[bool] | None


@dataclass(frozen=True, kw_only=True)
class RemovalReport:
    """Accuracy needs true classes or attributes, and `errors` true amounts.

    Attributes:
        overall, present, absent: On all the images, on those with any of the removed concepts,
            and on the others. With attributes, an image is right if all its known ones are.
        by_class: On each class's images; or for each attribute, where it is known.
        errors: Each amount's mean absolute error.
        changed: The images whose class or attributes the model now gives differently.
    """

    images: int
    overall: Change[Rate] | None = None
    present: Change[Rate] | None = None
    absent: Change[Rate] | None = None
    by_class: dict[int, Change[Rate]]
    errors: dict[int, Change[float]]
    changed: list[ChangedImage]

    @property
    def balanced(self) -> Change[float] | None:
        """The mean of the accuracies `by_class`."""
        if not self.by_class:
            return None
        shares = [[each.right / each.images for each in pair] for pair in self.by_class.values()]
        return Change(*np.mean(shares, axis=0).tolist())


def report_on(removal: Removal) -> RemovalReport:
    workspace, atlas = removal.workspace, removal.atlas
    images, held_out = workspace.images, workspace.images.held_out
    batches = [
        [
            workspace.model.all_logits(pooled, head.logits(pooled))
            for head in (workspace.head, removal.head)
        ]
        for pooled in workspace.embeddings.pooled_batches(held_out)
    ]
    logits: Array = np.concatenate(batches, axis=1)
    if not images.outputs.discrete:
        gaps = np.ma.masked_invalid(np.abs(logits - images.targets[held_out])).mean(axis=1)
        errors = {c: Change(*pair) for c, pair in enumerate(gaps.T.tolist()) if None not in pair}
        return RemovalReport(images=len(held_out), by_class={}, errors=errors, changed=[])

    answers = logits.argmax(axis=2, keepdims=True) if images.outputs.exclusive else logits > 0
    truth = images.targets[held_out].reshape(len(held_out), -1)
    right = ((answers == truth) | np.isnan(truth)).all(axis=2)
    changed = [
        ChangedImage(
            int(held_out[row]),
            Change(*logits[:, row]),
            Change(*right[:, row].tolist()) if images.labelled else None,
        )
        for row in np.flatnonzero((answers[0] != answers[1]).any(axis=1))
    ]
    if not images.labelled:
        return RemovalReport(images=len(held_out), by_class={}, errors={}, changed=changed)
    each = [atlas.amounts(held_out, c) > atlas.threshold(c) for c in removal.concepts]
    present = np.any(each, axis=0)
    return RemovalReport(
        images=len(held_out),
        overall=_rates(right),
        present=_rates(right[:, present]),
        absent=_rates(right[:, ~present]),
        by_class=_by_class(images, answers == truth, truth),
        errors={},
        changed=changed,
    )


def _rates(right: Array) -> Change[Rate]:
    return Change(rate(right[0]), rate(right[1]))


def _by_class(images: ImageSet, agrees: Array, truth: Array) -> dict[int, Change[Rate]]:
    if images.outputs.exclusive:
        return {c: _rates(agrees[:, truth[:, 0] == c, 0]) for c in np.unique(truth).tolist()}
    columns = enumerate(~np.isnan(truth.T))
    return {c: _rates(agrees[:, known, c]) for c, known in columns if known.any()}
