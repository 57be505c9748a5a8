"""Stored SURF scores. A K can be scored without its bank being in the workspace."""

from dataclasses import asdict
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from explorer.measures.scores import ImageScores, Summary, score_bank
from explorer.methods.base import Method
from explorer.workspace.store import make_key
from explorer.workspace.tasks import Result, Task, remaining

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
        self._summary = cache(lambda name: Summary.from_stored(self._store.read_details(name)))
        self._by_image = lru_cache(16)(lambda name: ImageScores(**self._store.read_arrays(name)))

    def has(self, method: Method, k: int) -> bool:
        return self.task(method, k).done

    def scored_ks(self, method: Method) -> list[int]:
        names = self._store.names(f"scores/{method.name}-*-{self._key(method)}.safetensors")
        return sorted(int(name.split("-")[-2]) for name in names)

    def summary(self, method: Method, k: int) -> Summary:
        (task := self.task(method, k)).run()
        return self._summary(task.name)

    def row(self, method: Method, k: int) -> Row:
        return Row(method, method.valid_k(k), self.summary(method, k))

    def by_image(self, method: Method, k: int) -> ImageScores:
        (task := self.task(method, k)).run()
        return self._by_image(task.name)

    def curve(self, method: Method) -> dict[int, Summary]:
        return {k: self.summary(method, k) for k in self.scored_ks(method)}

    def plan(self, method: Method, k: int) -> list[Task]:
        if (task := self.task(method, k)).done:
            return []
        held_out = self._workspace.embeddings.tasks(self._workspace.images.held_out)
        return remaining([*self._workspace.banks.plan(method, k), *held_out, task])

    def task(self, method: Method, k: int) -> Task:
        k = method.valid_k(k)
        name = f"scores/{method.name}-{k}-{self._key(method)}.safetensors"
        seconds = len(self._workspace.images.held_out) * (1 + k / 3) / 2000
        return Task(self._store, name, "Scoring", seconds, lambda: self._score(method, k))

    def _key(self, method: Method) -> str:
        return make_key(self._workspace.banks.key(method), REVISION)

    def _score(self, method: Method, k: int) -> Result:
        workspace = self._workspace
        held_out = workspace.images.held_out
        arrays, summary = score_bank(
            workspace.banks.get(method, k),
            k,
            workspace.head,
            workspace.embeddings.pooled(held_out),
            balanced=np.isin(held_out, workspace.images.having("evaluation")),
        )
        return arrays, asdict(summary)
