"""Stored SURF scores. A K can be scored without its bank being in the workspace."""

from dataclasses import asdict, replace
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from explorer.measures.scores import ImageScores, Summary, score_bank
from explorer.methods.base import Method
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace import kinds
from explorer.workspace.banks import address

if TYPE_CHECKING:
    from explorer.workspace.workspace import Workspace

# Raise this whenever a metric or its interval would change.
REVISION = 1


class Row(NamedTuple):
    method: Method
    k: int
    summary: Summary

    @property
    def title(self) -> str:
        """Imported concepts bring their own K."""
        return self.method.title + f" (K = {self.k})" * self.method.imported


class Scoreboard:
    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._store = workspace, workspace.store
        self._summary = cache(lambda *which: Summary.from_stored(self.task(*which).details()))
        self._by_image = lru_cache(16)(lambda *which: ImageScores(**self.task(*which).arrays()))

    def has(self, method: Method, k: int) -> bool:
        return self.task(method, k).done

    def scored_ks(self, method: Method) -> list[int]:
        names = self._store.names(kinds.SCORES.file(f"{method.name}-*-{self._key(method)}"))
        return sorted(int(name.split("-")[-2]) for name in names)

    def summary(self, method: Method, k: int) -> Summary:
        return self._summary(method, method.valid_k(k))

    def row(self, method: Method, k: int) -> Row:
        """With distinctness and stability among its metrics, where they have been measured."""
        summary = self.summary(method, k)
        qualities = {
            "distinctness": self._workspace.distinctness.stored(method, k),
            "stability": self._workspace.stability.stored(method, k),
        }
        metrics = {**summary.metrics, **{name: each for name, each in qualities.items() if each}}
        return Row(method, method.valid_k(k), replace(summary, metrics=metrics))

    def by_image(self, method: Method, k: int) -> ImageScores:
        return self._by_image(method, method.valid_k(k))

    def curve(self, method: Method) -> dict[int, Summary]:
        return {k: self.summary(method, k) for k in self.scored_ks(method)}

    def plan(self, method: Method, k: int) -> list[Task]:
        if (task := self.task(method, k)).done:
            return []
        held_out = self._workspace.embeddings.tasks(self._workspace.images.held_out)
        return remaining([*self._workspace.banks.plan(method, k), *held_out, task])

    def task(self, method: Method, k: int) -> Task:
        k = method.valid_k(k)
        name = kinds.SCORES.file(f"{method.name}-{k}-{self._key(method)}")
        images = self._workspace.images
        seconds = len(images.held_out) * len(images.classes) * (1 + k / 3) / 200_000
        make = partial(self._score, method, k)
        return Task(
            self._store, name, "Scoring", seconds, make, 0, address(kinds.SCORES, method, k)
        )

    def _key(self, method: Method) -> str:
        return make_key(self._workspace.banks.key(method), REVISION)

    def _score(self, method: Method, k: int) -> Result:
        workspace = self._workspace
        held_out = workspace.images.held_out
        arrays, summary = score_bank(
            workspace.banks.get(method, k),
            workspace.head,
            workspace.embeddings.batches(held_out),
            k=k,
            outputs=workspace.images.outputs,
            balanced=np.isin(held_out, workspace.images.having("evaluation")),
            labels=workspace.images.labels[held_out] if workspace.images.labelled else None,
        )
        return arrays, asdict(summary)
