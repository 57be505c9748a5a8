"""What a removal would change on the held-out images, as numbers, as text and as JSON."""

from dataclasses import asdict, dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from explorer.arrays import Array
from explorer.atlas.editing.removal import Removal
from explorer.data.image_set import ImageSet
from explorer.measures.rates import Rate, rate
from explorer.workspace.workspace import Workspace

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


def rate_text(rate: Rate) -> str:
    """Such as "95.0% (19 of 20; 76.4 to 99.1)"."""
    if rate.share is None or rate.interval is None:
        return "no image"
    low, high = (f"{100 * end:.1f}" for end in rate.interval)
    return f"{rate.share:.1%} ({rate.right:,} of {rate.images:,}; {low} to {high})"


def summary_rows(workspace: Workspace, report: RemovalReport) -> list[list[str]]:
    """Each is a title, and the figure before and after."""
    groups = {
        "All held-out images": report.overall,
        "With a removed concept": report.present,
        "Without any": report.absent,
    }
    rows = [[title, *map(rate_text, pair)] for title, pair in groups.items() if pair]
    if report.balanced:
        rows.append([f"Mean over {workspace.images.outputs.plural}", *map(_share, report.balanced)])
    for target, errors in report.errors.items():
        rows.append([f"Mean error of {workspace.titles[target]}", *(f"{e:.3g}" for e in errors)])
    return rows


def class_rows(workspace: Workspace, report: RemovalReport) -> list[list[str]]:
    """The classes whose accuracy changes, from the largest loss to the largest gain."""
    gains = {c: (now.right - was.right) / was.images for c, (was, now) in report.by_class.items()}
    return [
        [workspace.titles[target], *map(rate_text, report.by_class[target])]
        for target in sorted(gains, key=gains.__getitem__)
        if gains[target]
    ]


def answers(workspace: Workspace, changed: ChangedImage) -> Change[Any]:
    images = workspace.images
    return Change(*(images.outputs.answer(workspace.all_names, each) for each in changed.logits))


def removal_record(removal: Removal, report: RemovalReport) -> dict[str, Any]:
    workspace, spec = removal.workspace, removal.atlas.spec
    images = workspace.images
    return {
        "method": spec.method.name,
        "k": spec.k,
        "note": workspace.manifest.model.note,
        "caveats": list(map(asdict, workspace.predictions.caveats)),
        "removed": removal.ids,
        "held_out_images": report.images,
        "balanced_accuracy": report.balanced and report.balanced._asdict(),
        "accuracy": _rates_record(report.overall),
        "accuracy_with_concept": _rates_record(report.present),
        "accuracy_without_concept": _rates_record(report.absent),
        "by_class": {images.classes[c]: _rates_record(r) for c, r in report.by_class.items()},
        "errors": {images.classes[c]: errors._asdict() for c, errors in report.errors.items()},
        "changed": [
            {"image": images.names[each.image], **answers(workspace, each)._asdict()}
            for each in report.changed
        ],
    }


def _rates_record(rates: Change[Rate] | None) -> dict[str, Any] | None:
    if rates is None:
        return None
    return {
        when: rate._asdict() | {"share": rate.share, "interval": rate.interval}
        for when, rate in zip(Change._fields, rates, strict=True)
    }


def _share(share: float) -> str:
    return f"{share:.1%}"
