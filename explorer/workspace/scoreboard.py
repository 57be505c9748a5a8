"""Stored SURF scores. A K can be scored without its bank being in the workspace."""

from dataclasses import asdict
from functools import cache, lru_cache, partial

import numpy as np

from explorer.arrays import Arrays
from explorer.measures.scores import ImageScores, Summary, score_bank
from explorer.methods.spec import BankSpec
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace import kinds
from explorer.workspace.banks import Banks, address
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.layers.scores import LayerScores

# Raise this whenever a metric or its interval would change.
REVISION = 1


class Scoreboard:
    def __init__(self, embedded: EmbeddedSet, banks: Banks) -> None:
        self._embedded, self._banks, self._store = embedded, banks, embedded.store
        self.inner = LayerScores(embedded, banks)
        self._summary = cache(lambda spec: Summary.from_stored(self.task(spec).details()))
        self._errors = lru_cache(1024)(self._evaluation_errors)
        self._by_image = lru_cache(16)(
            lambda spec: ImageScores.from_stored(self.task(spec).arrays())
        )

    def has(self, spec: BankSpec) -> bool:
        return self.task(spec).done

    def scored_ks(self, spec: BankSpec) -> list[int]:
        """Every K at which a bank that is otherwise this one has been scored."""
        names = self._store.names(kinds.SCORES.file(f"{spec.method.name}-*-{self._key(spec)}"))
        return sorted(int(name.split("-")[-2]) for name in names)

    def summary(self, spec: BankSpec) -> Summary:
        return self._summary(spec)

    def by_image(self, spec: BankSpec) -> ImageScores:
        return self._by_image(spec)

    def errors(self, spec: BankSpec) -> Arrays:
        """(N,) "mae", and with classes "emd", of the evaluation images."""
        return self._errors(spec)

    def plan(self, spec: BankSpec) -> list[Task]:
        if (task := self.task(spec)).done:
            return []
        if spec.inner:
            return remaining([*self.inner.groundwork(spec), task])
        held_out = self._embedded.embeddings.tasks(self._embedded.images.held_out)
        return remaining([*self._banks.plan(spec), *held_out, task])

    def task(self, spec: BankSpec) -> Task:
        images = self._embedded.images
        return Task(
            self._store,
            kinds.SCORES.file(f"{spec.method.name}-{spec.k}-{self._key(spec)}"),
            "Scoring",
            len(images.held_out) * len(images.classes) * (1 + spec.k / 3) / 200_000,
            partial(self._score, spec),
            address=address(kinds.SCORES, spec),
        )

    def _evaluation_errors(self, spec: BankSpec) -> Arrays:
        images, stored = self._embedded.images, self.task(spec).arrays()
        kept = np.isin(images.held_out, images.having("evaluation"))
        return {name: stored[name][kept] for name in ("emd", "mae") if name in stored}

    def _key(self, spec: BankSpec) -> str:
        return make_key(self._banks.key(spec), REVISION)

    def _score(self, spec: BankSpec) -> Result:
        if spec.inner:
            return self.inner.score(spec)
        images = self._embedded.images
        arrays, summary = score_bank(
            self._banks.get(spec),
            self._embedded.model.head,
            self._embedded.embeddings.batches(images.held_out),
            balanced=np.isin(images.held_out, images.having("evaluation")),
            k=spec.k,
            outputs=images.outputs,
            labels=images.labels[images.held_out] if images.labelled else None,
        )
        return arrays, asdict(summary)
