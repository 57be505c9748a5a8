"""The audit of a model: its tests, masks and columns, the work they need, and their records."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from explorer.arrays import Array
from explorer.atlas.suspects import Shares, object_evidence
from explorer.audit.columns import OwnColumns
from explorer.audit.confusions import MistakeConcepts
from explorer.audit.mistakes_text import concept_record
from explorer.audit.photo_tests import MovedBar, PhotoTest
from explorer.data.alterations import OwnTest, chosen_tests
from explorer.measures.rates import Rate, rate
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.spec import BankSpec
from explorer.storage.tasks import Task, remaining
from explorer.workspace.altered_photos import AlteredPhotos, Outcome
from explorer.workspace.workspace import Workspace


class Audit:
    """All that is known of whether a model can be trusted. Its concepts are Pursuit's."""

    def __init__(self, workspace: Workspace, tests: Iterable[str | OwnTest] | None = None) -> None:
        alterations = chosen_tests(tests, AlteredPhotos(workspace).has_masks)
        self.workspace, self.tests = workspace, [PhotoTest(workspace, a) for a in alterations]
        self.mistakes = MistakeConcepts(workspace)
        self.atlas = self.mistakes.atlas
        self.masks = object_evidence(self.atlas)

    @cached_property
    def columns(self) -> OwnColumns:
        """Return the user's own columns, which are read on first use."""
        return OwnColumns(self.workspace)

    def plan(self) -> dict[str, list[Task]]:
        """Return the work that stands before every finding, by description."""
        workspace, atlas = self.workspace, self.atlas
        scores = map(workspace.scores.plan, (atlas.spec, BankSpec(BIAS_ONLY)))
        concepts = [*workspace.banks.plan(atlas.spec), *atlas.measured.summary_plan()]
        mistakes = self.mistakes.plan() if len(workspace.predictions.mistakes) else []
        return {
            "Finding the concepts": remaining([*concepts, *(t for each in scores for t in each)]),
            "Looking into the mistakes": mistakes,
            "Testing the model": self.tests_plan(),
            "Reading the masks": self.masks.plan(),
            "Reading your columns": self.columns.plan(),
        }

    def tests_plan(self) -> list[Task]:
        """Return the work that stands before the tests alone."""
        return remaining(task for test in self.tests for task in test.plan())

    @property
    def class_shares(self) -> dict[int, Shares]:
        """Return each class's evidence on the object, for the classes that have masks."""
        classes = range(len(self.workspace.titles))
        return {target: shares for target in classes if (shares := self.masks.of_class(target))}


@lru_cache(maxsize=4)
def audit_of(workspace: Workspace) -> Audit:
    """Return the audit with every test that can be run, as the same object each time."""
    return Audit(workspace)


class Figures(NamedTuple):
    """How some photos fared in a test. `before` and `after` are right answers or mean errors."""

    changed: Rate
    before: Rate | float | None
    after: Rate | float | None


def figures(outcome: Outcome, target: int | None = None) -> Figures:
    """Return the figures of all the photos, or those of one class, attribute or amount."""
    images = outcome.images
    is_class = target is not None and images.outputs.exclusive
    rows = images.labels[outcome.tested] == target if is_class else slice(None)
    columns = slice(None) if target is None or is_class else slice(target, target + 1)

    def quality(answers: Array) -> Rate | float | None:
        if (errors := outcome.errors(answers)) is not None:
            known = errors[:, columns][~np.isnan(errors[:, columns])]
            return float(known.mean()) if len(known) else None
        if (right := outcome.right(answers)) is None:
            return None
        if target is None or is_class:
            return rate(right[rows])
        truth = images.targets[outcome.tested, target]
        return rate((answers[:, target] == truth)[~np.isnan(truth)])

    if not len(outcome.tested):
        return Figures(Rate(0, 0), None, None)
    changed = rate(outcome.changes[rows, columns].sum(axis=1) > 0)
    return Figures(changed, quality(outcome.before), quality(outcome.after))


def class_figures(outcome: Outcome) -> dict[int, Figures]:
    """Return the `figures` of each output that was tested, the most changed first."""
    found = ((target, figures(outcome, target)) for target in range(len(outcome.images.classes)))
    tested = [(target, each) for target, each in found if each.changed.images]
    return dict(sorted(tested, key=lambda pair: -(pair[1].changed.share or 0)))


def audit_records(audit: Audit) -> dict[str, list[dict[str, Any]]]:
    """Return the `tests`, `masks`, `columns` and `tracking` of `audit --json`."""
    classes, atlas = audit.workspace.images.classes, audit.atlas
    masks = []
    for target, shares in audit.class_shares.items():
        concepts = [
            concept_record(atlas, concept) | own._asdict()
            for concept in np.argsort(-atlas.reliance[target], kind="stable").tolist()
            if (own := audit.masks.of_concept(concept, target))
        ]
        masks.append({"class": classes[target], **shares._asdict(), "concepts": concepts})
    return {
        "tests": list(map(_test_record, audit.tests)),
        "masks": masks,
        "columns": [
            {"column": row.column, "value": row.value, "images": row.images}
            | _quality_record(row.right or row.error)
            | {"p": row.p}
            for row in audit.columns.rows
        ],
        "tracking": [
            {"column": each.column, "value": each.value or None}
            | concept_record(atlas, each.concept)
            | {"correlation": each.correlation, "images": each.images, "p": each.p}
            for each in audit.columns.trackers
        ],
    }


def _test_record(test: PhotoTest) -> dict[str, Any]:
    def bars(moved: list[MovedBar]) -> list[dict[str, Any]]:
        return [
            concept_record(test.atlas, each.concept)
            | dict(zip(each._fields[1:], each[1:], strict=True))
            for each in moved
        ]

    classes, verdict = test.workspace.images.classes, test.without_object
    return {
        "test": test.name,
        **_figures_record(figures(test.outcome)),
        "classes": [
            {"class": classes[target], **_figures_record(each)}
            for target, each in class_figures(test.outcome).items()
        ],
        "concepts": bars(test.reasons.moved),
        "control": test.control and _figures_record(figures(test.control)),
    } | ({**verdict._asdict(), "staying": bars(test.staying)} if verdict else {})


def _figures_record(found: Figures) -> dict[str, Any]:
    before = {f"{key}_before": value for key, value in _quality_record(found.before).items()}
    return {
        "images": found.changed.images,
        "changed": found.changed.right,
        "changed_interval": _interval(found.changed),
        **_quality_record(found.after),
        **before,
    }


def _quality_record(quality: Rate | float | None) -> dict[str, Any]:
    if isinstance(quality, Rate):
        return {"accuracy": quality.share, "accuracy_interval": _interval(quality)}
    return {"accuracy": None} | ({} if quality is None else {"error": quality})


def _interval(found: Rate) -> list[float] | None:
    return list(found.interval) if found.interval else None
