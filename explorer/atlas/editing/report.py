"""What an edit would change on the held-out images, as numbers, as text and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from explorer.arrays import Array
from explorer.atlas.editing.edit import NO_OBJECT, Edit
from explorer.data.alterations import Alteration
from explorer.data.image_set import ImageSet
from explorer.jobs.console import track
from explorer.measures.rates import Rate, rate
from explorer.workspace.altered_photos import AlteredPhotos, Outcome
from explorer.workspace.workspace import Workspace

Value = TypeVar("Value")

HEAD_LIMITS = (
    "Only the head changes. It cannot bring back what an alteration hides from the network, nor "
    "overlook a change that the network confuses with real evidence. For those, train the whole "
    "network on altered or better photos."
)
_ONE_SIDED_CHANCE = 0.025


class Change(NamedTuple, Generic[Value]):
    """A value under the old head, and under the edited one."""

    before: Value
    after: Value


class ChangedImage(NamedTuple):
    """An image with a new answer: its (C + O,) `logits`, and whether it is `right`, if known."""

    image: int
    logits: Change[Array]
    right: Change[bool] | None


class Harm(NamedTuple):
    """One figure that an edit made worse, as a clause, with the p-value of a sign test."""

    p: float
    text: str


class Retest(NamedTuple):
    """One test under both heads: the answers that it `changed`, and the `accuracy` under it."""

    test: Alteration
    changed: Change[Rate]
    accuracy: Change[Rate] | None
    harm: Harm | None


@dataclass(frozen=True, kw_only=True)
class EditReport:
    """What an edit changes. Accuracy needs true classes or attributes, and `errors` true amounts.

    Attributes:
        overall, present, absent: On all the images, on those with any of the removed concepts,
            and on the others. With attributes, an image is right if all its known ones are.
        by_class: On each class's images; or for each attribute, where it is known.
        errors: Each amount's mean absolute error.
        changed: The images whose class or attributes the model now gives differently.
        plain_harms: What got worse on the plain photos.
    """

    images: int
    overall: Change[Rate] | None = None
    present: Change[Rate] | None = None
    absent: Change[Rate] | None = None
    by_class: dict[int, Change[Rate]]
    errors: dict[int, Change[float]]
    changed: list[ChangedImage]
    plain_harms: Sequence[Harm | None] = ()
    tests: list[Retest] = field(default_factory=list)

    @property
    def balanced(self) -> Change[float] | None:
        """Return the mean of the accuracies `by_class`."""
        if not self.by_class:
            return None
        shares = [[each.right / each.images for each in pair] for pair in self.by_class.values()]
        return Change(*np.mean(shares, axis=0).tolist())


def report_on(edit: Edit, tests: Sequence[Alteration] = ()) -> EditReport:
    """Compare the old head with the new, on plain held-out photos and under each of the tests."""
    retests = (_retest(edit, test) for test in tests)
    return replace(_on_plain_photos(edit), tests=list(filter(None, retests)))


def harm_in(faults: Array, clause: str) -> Harm | None:
    """Return the harm if (2, N) faults or errors, before and after, have grown in all."""
    before, after = faults
    if np.nansum(after) <= np.nansum(before):
        return None
    from scipy.special import bdtrc

    worse, better = np.sum(after > before), np.sum(after < before)
    return Harm(float(bdtrc(worse - 1, worse + better, 0.5)), clause)


def _retest(edit: Edit, test: Alteration) -> Retest | None:
    workspace, photos = edit.workspace, AlteredPhotos(edit.workspace)
    images, pooled = photos.embedded(test, workspace.images.scored, track)
    if not len(images):
        return None
    both = workspace.embeddings.pooled(images), pooled
    outcomes = []
    for head in (workspace.head, edit.head):
        logits = np.array([workspace.model.all_logits(each, head.logits(each)) for each in both])
        outcomes.append(Outcome(workspace.images, images, *_answers(workspace.images, logits)))
    changes = np.array([each.changes.any(axis=1) for each in outcomes])
    rights = [each.right(each.after) for each in outcomes]
    right = None if rights[0] is None else np.array(rights)
    under = f"with {test.done}"
    if test.name == NO_OBJECT:
        harms = [harm_in(~changes, f"{under}, {_counts('unchanged', _rates(~changes))}")]
    else:
        harms = [harm_in(changes, f"{under}, {_counts('changed', _rates(changes))}")]
        if right is not None:
            harms.append(harm_in(~right, f"{under}, {_counts('right', _rates(right))}"))
    accuracy = None if right is None else _rates(right)
    return Retest(test, _rates(changes), accuracy, min(filter(None, harms), default=None))


def _answers(images: ImageSet, logits: Array) -> Array:
    if images.outputs.exclusive:
        return logits.argmax(axis=-1)
    return logits > 0 if images.outputs.discrete else logits


def _counts(which: str, rates: Change[Rate]) -> str:
    was, now = rates
    if was == now:
        return f"{which} answers stay at {now.right:,} of {now.images:,}"
    return f"{which} answers go from {was.right:,} to {now.right:,} of {now.images:,}"


def _on_plain_photos(edit: Edit) -> EditReport:
    workspace = edit.workspace
    images, held_out = workspace.images, workspace.images.held_out
    batches = [
        [
            workspace.model.all_logits(pooled, head.logits(pooled))
            for head in (workspace.head, edit.head)
        ]
        for pooled in workspace.embeddings.pooled_batches(held_out)
    ]
    logits: Array = np.concatenate(batches, axis=1)
    if not images.outputs.discrete:
        gaps = np.abs(logits - images.targets[held_out])
        means = np.ma.masked_invalid(gaps).mean(axis=1).T.tolist()
        errors = {c: Change(*pair) for c, pair in enumerate(means) if None not in pair}
        clause = "on plain photos, the mean error of {} goes from {:.3g} to {:.3g}"
        harms = [
            harm_in(gaps[..., c], clause.format(workspace.titles[c], *errors[c])) for c in errors
        ]
        return EditReport(
            images=len(held_out), by_class={}, errors=errors, changed=[], plain_harms=harms
        )

    answers = _answers(images, logits).reshape(2, len(held_out), -1)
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
        return EditReport(images=len(held_out), by_class={}, errors={}, changed=changed)
    present = absent = None
    if removal := edit.removal:
        atlas = removal.atlas
        each = [atlas.amounts(held_out, c) > atlas.threshold(c) for c in removal.concepts]
        holds = np.any(each, axis=0)
        present, absent = _rates(right[:, holds]), _rates(right[:, ~holds])
    return EditReport(
        images=len(held_out),
        overall=_rates(right),
        present=present,
        absent=absent,
        by_class=_by_class(images, answers == truth, truth),
        errors={},
        changed=changed,
        plain_harms=[harm_in(~right, f"on plain photos, {_counts('right', _rates(right))}")],
    )


def _rates(right: Array) -> Change[Rate]:
    return Change(rate(right[0]), rate(right[1]))


def _by_class(images: ImageSet, agrees: Array, truth: Array) -> dict[int, Change[Rate]]:
    if images.outputs.exclusive:
        return {c: _rates(agrees[:, truth[:, 0] == c, 0]) for c in np.unique(truth).tolist()}
    columns = enumerate(~np.isnan(truth.T))
    return {c: _rates(agrees[:, known, c]) for c, known in columns if known.any()}


def rate_text(rate: Rate) -> str:
    """Return a rate as text, such as "95.0% (19 of 20; 76.4 to 99.1)"."""
    if rate.share is None or rate.interval is None:
        return "no image"
    low, high = (f"{100 * end:.1f}" for end in rate.interval)
    return f"{rate.share:.1%} ({rate.right:,} of {rate.images:,}; {low} to {high})"


def findings(edit: Edit, report: EditReport) -> list[str]:
    """Return the sentences that lead a report: what got worse, and then what it set out to mend."""
    harms = sorted(filter(None, [*report.plain_harms, *(each.harm for each in report.tests)]))
    clear = [harm.text for harm in harms if harm.p < _ONE_SIDED_CHANCE]
    slight = [harm.text for harm in harms[len(clear) :]]
    said = [f"Worse after this edit: {'; '.join(clear)}."] if clear else []
    if slight:
        said.append(f"Worse, though it could be chance: {'; '.join(slight)}.")
    ignored = {test.name for test in edit.ignored}
    for test, changed, accuracy, _ in report.tests:
        if test.name in ignored:
            right = f", and {_counts('right', accuracy)}" if accuracy else ""
            said.append(f"With {test.done}, {_counts('changed', changed)}{right}.")
    if report.tests and not any(each.harm for each in report.tests):
        said.append("No test that was run got worse.")
    return said


def retest_rows(report: EditReport) -> list[list[str]]:
    """Return each test's changed and right answers before and after, those that got worse first."""
    return [
        [f"{each.test.name}: {title}", *map(rate_text, pair)]
        for each in sorted(report.tests, key=lambda each: each.harm.p if each.harm else np.inf)
        for title, pair in (("changed", each.changed), ("right", each.accuracy))
        if pair
    ]


def summary_rows(workspace: Workspace, report: EditReport) -> list[list[str]]:
    """Return rows of a title, and the figure before and after."""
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


def class_rows(workspace: Workspace, report: EditReport) -> list[list[str]]:
    """Return the classes whose accuracy changes, from the largest loss to the largest gain."""
    gains = {c: (now.right - was.right) / was.images for c, (was, now) in report.by_class.items()}
    return [
        [workspace.titles[target], *map(rate_text, report.by_class[target])]
        for target in sorted(gains, key=gains.__getitem__)
        if gains[target]
    ]


def _named_answers(workspace: Workspace, changed: ChangedImage) -> Change[Any]:
    images = workspace.images
    return Change(*(images.outputs.answer(workspace.all_names, each) for each in changed.logits))


def edit_record(edit: Edit, report: EditReport) -> dict[str, Any]:
    """Return the whole report as plain data, for JSON and Python."""
    workspace, removal = edit.workspace, edit.removal
    images = workspace.images
    return {
        "findings": findings(edit, report),
        "limits": HEAD_LIMITS,
        "method": removal and removal.atlas.spec.method.name,
        "k": removal and removal.atlas.spec.k,
        "note": workspace.manifest.model.note,
        "caveats": list(map(asdict, workspace.predictions.caveats)),
        "removed": removal.ids if removal else [],
        "ignored": [test.name for test in edit.ignored],
        "tests": [
            {
                "test": each.test.name,
                "images": each.changed.before.images,
                "changed": Change(*(rate.right for rate in each.changed))._asdict(),
                "accuracy": _rates_record(each.accuracy),
                "worse": each.harm is not None,
            }
            for each in report.tests
        ],
        "held_out_images": report.images,
        "balanced_accuracy": report.balanced and report.balanced._asdict(),
        "accuracy": _rates_record(report.overall),
        "accuracy_with_concept": _rates_record(report.present),
        "accuracy_without_concept": _rates_record(report.absent),
        "by_class": {images.classes[c]: _rates_record(r) for c, r in report.by_class.items()},
        "errors": {images.classes[c]: errors._asdict() for c, errors in report.errors.items()},
        "changed": [
            {"image": images.names[each.image], **_named_answers(workspace, each)._asdict()}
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
