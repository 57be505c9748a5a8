"""One edit of a model's head: concepts to remove, tests to ignore, or both. Nothing is saved."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from explorer.arrays import Array
from explorer.atlas.editing.head_edit import steadied
from explorer.atlas.editing.removal import Removal, earlier_basis, fitted_atlas, removal_plan
from explorer.data.alterations import HOW_TO_GIVE_MASKS, Alteration, OwnTest, chosen_tests
from explorer.errors import UserError
from explorer.jobs.console import track
from explorer.models.head import Head
from explorer.storage.task_runner import run_plan
from explorer.storage.tasks import Task, remaining
from explorer.workspace import kinds
from explorer.workspace.altered_photos import AlteredPhotos
from explorer.workspace.workspace import Workspace

# The one test under which a sound model's answers should change.
NO_OBJECT = "no-object"
# Each costs a forward pass for every ignored test.
_ALTERED_IMAGES = 1000


@dataclass(frozen=True, eq=False)
class Edit:
    """A new head for a workspace. Any `removal` comes first, and then the `ignored` tests."""

    workspace: Workspace
    removal: Removal | None = None
    ignored: Sequence[Alteration] = ()

    def __post_init__(self) -> None:
        if not (self.removal or self.ignored):
            raise UserError(
                "There is nothing to edit; name concepts to remove or a test to ignore."
            )
        if any(test.name == NO_OBJECT for test in self.ignored):
            raise UserError(
                f"Ignoring {NO_OBJECT} would teach the head to overlook the object itself. To make "
                "it overlook the background, ignore only-object."
            )

    def plan(self) -> list[Task]:
        """Return the work that stands before the new head, and its accuracy on plain photos."""
        workspace, altered = self.workspace, AlteredPhotos(self.workspace)
        tasks = removal_plan(self.removal.atlas) if self.removal else []
        if self.ignored:
            needed = np.concatenate([self.training, workspace.images.held_out])
            tasks += workspace.embeddings.tasks(needed)
        tasks += [task for test in self.ignored for task in altered.plan(test, self.training)]
        return remaining(tasks)

    @cached_property
    def training(self) -> Array:
        """Return the (N,) images on which the head learns to ignore tests. None is held out."""
        images = self.workspace.images
        limit = max(1, _ALTERED_IMAGES // len(np.unique(images.labels)))
        if not len(chosen := images.first_of_each_class(limit, "train")):
            raise UserError("There are no training images to refit the head on; add some.")
        return chosen

    @cached_property
    def head(self) -> Head:
        """Return the edited head."""
        head = self.removal.head if self.removal else self.workspace.head
        if not self.ignored:
            return head
        plain = self.workspace.embeddings.pooled(self.training)
        return steadied(head, self.basis, plain, list(map(self._changes, self.ignored)))

    @property
    def basis(self) -> Array:
        """Return the (R, D) directions that the head is blind to, after this and earlier edits."""
        return self.removal.basis if self.removal else earlier_basis(self.workspace)

    @property
    def first_weight(self) -> Array:
        """Return the head's (C, D) weights before any edit, which find its rows in the network."""
        workspace, record = self.workspace, self.workspace.manifest.model
        if not record.edits:
            return workspace.head.weight
        return workspace.store.read_arrays(kinds.REMOVED.file(record.key))["first_weight"]

    def as_record(self) -> dict[str, Any]:
        """Return what the edited workspace's manifest keeps of this edit."""
        record: dict[str, Any] = {"of_model": self.workspace.manifest.model.key}
        if removal := self.removal:
            record["bank"] = removal.atlas.spec.as_header()
            record["concepts"] = removal.ids
            record["names"] = [removal.atlas.name(concept).text for concept in removal.concepts]
        if self.ignored:
            record["ignored"] = [test.name for test in self.ignored]
        return record

    def _changes(self, test: Alteration) -> Array:
        """(n, D) how the test moves the embedding of each training image that it can alter."""
        images, pooled = AlteredPhotos(self.workspace).embedded(test, self.training, track)
        if not len(images):
            raise UserError(
                f"Ignoring {test.name} needs masks of training photos. {HOW_TO_GIVE_MASKS}"
            )
        return pooled - self.workspace.embeddings.pooled(images)


def tests_plan(workspace: Workspace, tests: Sequence[Alteration]) -> list[Task]:
    """Return the forward passes that stand before any head can be put to these tests."""
    altered, images = AlteredPhotos(workspace), workspace.images.scored
    return [task for test in tests for task in altered.plan(test, images)]


def report_tests(
    workspace: Workspace, given: Iterable[str | OwnTest] | None, ignored: Sequence[Alteration] = ()
) -> list[Alteration]:
    """Return the tests for a report: the ignored ones, with those given or else all the rest."""
    others = chosen_tests(given, AlteredPhotos(workspace).has_masks)
    return list({test.name: test for test in (*ignored, *others)}.values())


def prepared_edit(
    workspace: Workspace,
    *,
    remove: str | int | Iterable[object] | None,
    method: str | None,
    k: int | None,
    ignore: Iterable[str | OwnTest],
    tests: Iterable[str | OwnTest] | None,
    warn: Callable[[str], None],
) -> tuple[Edit, list[Alteration]]:
    """Return the edit that was asked for and its report's tests, once all that they need is done.

    `method` and `k` say whose concepts `remove` names. `tests` are by default all that can be run.
    """
    ignored = chosen_tests(ignore, AlteredPhotos(workspace).has_masks)
    retests, removal = report_tests(workspace, tests, ignored), None
    if remove is not None:
        atlas = fitted_atlas(workspace, method, k, warn)
        removal = Removal(atlas, atlas.find_all(remove))
    edit = Edit(workspace, removal, ignored)
    plan = {
        "Embedding and measuring images": edit.plan(),
        "Running the tests": tests_plan(workspace, retests),
    }
    run_plan(plan, track)
    return edit, retests
