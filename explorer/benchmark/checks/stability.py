"""Each method's stability: how alike the concepts are that it finds in two halves of the images."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from explorer.arrays import Array, unit_rows
from explorer.concepts.bank import Bank
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.methods.base import Pieces
from explorer.methods.spec import BankSpec
from explorer.storage.kinds import Kind
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace.banks.banks import Banks
from explorer.workspace.banks.stored_group import StoredGroup
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.kinds import BANK
from explorer.workspace.stored_results import bank_result
from explorer.workspace.workspace import Workspace

STABILITY = Kind(
    name="stability", path="checks/stability-{}.safetensors", needs=(BANK,), revision=1
)
MAX_CLASSES = 26


def matched_cosine(first: Array, second: Array) -> float | None:
    """Return the mean |cosine| under the best one-to-one matching of (K, D) and (L, D) rows.

    A concept without a partner counts as zero. The result is None if both sets are empty.
    """
    from scipy.optimize import linear_sum_assignment

    cosines = np.abs(unit_rows(first) @ unit_rows(second).T)
    matched = cosines[linear_sum_assignment(cosines, maximize=True)]
    return float(matched.sum() / max(cosines.shape)) if max(cosines.shape) else None


@dataclass(frozen=True)
class _Half:
    """Every second image of a group. Its crops or segments come from the whole group's."""

    whole: StoredGroup
    parity: int
    prepared: Task

    @property
    def target(self) -> int:
        return self.whole.target

    @property
    def images(self) -> Array:
        return self.whole.images[self.parity :: 2]

    def cells(self) -> Array:
        return self.whole.embedded.embeddings.cells(self.images)

    def pooled(self) -> Array:
        return self.whole.embedded.embeddings.pooled(self.images)

    def rivals(self) -> Array:
        return self.whole.rivals()[self.parity :: 2]

    def cells_of(self, images: Array) -> Array:
        return self.whole.cells_of(images)

    def random_pooled(self, count: int) -> Array:
        return self.prepared.arrays()["random"]

    def crops(self, boxes: Array) -> Pieces:
        return self.segments()

    def superpixels(self, images: int, count: int) -> Pieces:
        return self.segments()

    def segments(self) -> Pieces:
        if not (arrays := self.prepared.arrays()):
            return Pieces(np.empty(0, int), np.empty((0, 3), int), np.empty((0, 0), np.float32))
        kept = np.isin(arrays["images"], self.images)
        return Pieces(*(arrays[name][kept] for name in Pieces._fields))


class Stability:
    """The stability of each of a workspace's banks, and the tasks that measure it."""

    def __init__(self, embedded: EmbeddedSet, banks: Banks) -> None:
        self._embedded, self._banks = embedded, banks
        self._groups = banks.groups
        self._measured = self._groups[:: -(-len(self._groups) // MAX_CLASSES)]

    def stored(self, spec: BankSpec) -> Estimate | None:
        """Return a bank's stability, or None if it is unmeasured or undefined."""
        found = (task := self.task(spec)).done and task.details()["stability"]
        return Estimate(*found) if found else None

    def plan(self, spec: BankSpec) -> list[Task]:
        """Return the work that is left to measure it.

        There is none for concepts that do not depend on the images, such as imported ones.
        """
        banks, method = self._banks, spec.method
        if (
            method.imported
            or not method.needs_images
            or banks.obstacle(method)
            or (task := self.task(spec)).done
        ):
            return []
        targets = [None] if method.scope == "shared" else [g.target for g in self._measured]
        return remaining([*(each for t in targets for each in banks.groundwork(spec, t)), task])

    def task(self, spec: BankSpec) -> Task:
        """Return the task that fits the method on two halves and stores how alike they are."""
        method, k = spec.method, spec.k
        fitted = self._groups if method.scope == "shared" else self._measured
        return Task(
            self._embedded.store,
            bank_result(STABILITY, self._embedded, self._banks, spec),
            "Fitting on halves of the images",
            2 * len(fitted) * (method.prepare_seconds + method.fit_seconds(k)),
            lambda: self._measure(spec),
        )

    def _measure(self, spec: BankSpec) -> Result:
        halves = [self._fit_half(spec, parity) for parity in (0, 1)]
        values = []
        for target in (group.target for group in self._measured if len(group.images) > 1):
            first, second = (
                bank.vectors[bank.set_of(target), bank.leading_concepts(target, spec.k)]
                for bank in halves
            )
            values.append(matched_cosine(first, second))
        defined = np.array([value for value in values if value is not None])
        return {}, {"stability": bootstrap_mean(defined) if len(defined) else None}

    def _fit_half(self, spec: BankSpec, parity: int) -> Bank:
        method, reseeded = spec.method, replace(spec, seed=spec.seed + parity)

        def fit(groups: list[StoredGroup]) -> Bank:
            halves = [_Half(g, parity, self._banks.prepared(spec, g.target)) for g in groups]
            source = self._banks.source(reseeded, halves)
            return method.fit(source, method.prepare(source), spec.k)

        if method.scope == "shared":
            return fit(self._groups)
        return Bank.join([fit([group]) for group in self._measured])


@lru_cache(maxsize=4)
def stability_of(workspace: Workspace) -> Stability:
    """Return a workspace's stabilities, as the same object each time."""
    return Stability(workspace, workspace.banks)


def checks_plan(workspace: Workspace, spec: BankSpec) -> list[Task]:
    """Return the work behind a bank's stability, and the gap between its bars and its patches."""
    return remaining([*stability_of(workspace).plan(spec), *workspace.pictured.plan(spec)])
