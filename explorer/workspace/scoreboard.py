"""Stored SURF scores. A K can be scored without its bank being in the workspace."""

from dataclasses import asdict
from functools import cache, lru_cache, partial

import numpy as np

from explorer.arrays import Arrays
from explorer.measures.intervals import balancing_weights
from explorer.measures.scores import ADVISING, ImageScores, Summary, score_bank, surrogate_logits
from explorer.measures.surf import METRICS
from explorer.methods.spec import BankSpec
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace import kinds
from explorer.workspace.banks import Banks, address
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.layers.scores import LayerScores

# Raise this whenever a metric or its interval would change.
REVISION = 1
_ADVISED_BY = ("emd", "mae")


class Scoreboard:
    def __init__(self, embedded: EmbeddedSet, banks: Banks) -> None:
        self._embedded, self._banks, self._store = embedded, banks, embedded.store
        self.inner = LayerScores(embedded, banks)
        self._summary = cache(lambda spec: Summary.from_stored(self.task(spec).details()))
        self._advising = lru_cache(1024)(self._advising_errors)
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

    def advising_errors(self, spec: BankSpec) -> Arrays:
        """(N,) "mae", and with classes "emd", of the `advising` images, weighted by class."""
        return self._advising(spec)

    def plan(self, spec: BankSpec) -> list[Task]:
        if (task := self.task(spec)).done:
            return []
        if spec.inner:
            return remaining([*self.inner.groundwork(spec), task])
        images = self._embedded.images
        embedding = self._embedded.embeddings.tasks([*images.held_out, *images.advising])
        return remaining([*self._banks.plan(spec), *embedding, task])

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

    def _advising_errors(self, spec: BankSpec) -> Arrays:
        images, stored = self._embedded.images, self.task(spec).arrays()
        kept, weights = (
            np.isin(images.held_out, images.advising),
            balancing_weights(images.labels[images.advising]),
        )
        return {
            name: weights * (stored[name][kept] if kept.any() else stored[ADVISING + name])
            for name in _ADVISED_BY
            if name in stored
        }

    def _key(self, spec: BankSpec) -> str:
        return make_key(self._banks.key(spec), REVISION)

    def _score(self, spec: BankSpec) -> Result:
        if spec.inner:
            return self.inner.score(spec)
        images, embeddings = self._embedded.images, self._embedded.embeddings
        bank, head = self._banks.get(spec), self._embedded.model.head
        arrays, summary = score_bank(
            bank,
            head,
            embeddings.batches(images.held_out),
            scored=np.isin(images.held_out, images.scored),
            strata=images.scored_strata,
            k=spec.k,
            outputs=images.outputs,
            labels=images.labels[images.held_out] if images.labelled else None,
        )
        if not len(images.having("test")):
            pooled = embeddings.pooled(images.advising).reshape(-1, head.weight.shape[1])
            logits = head.logits(pooled), surrogate_logits(bank, head, pooled)
            for name in arrays.keys() & _ADVISED_BY:
                arrays[ADVISING + name] = METRICS[name](*logits).astype(np.float32)
        return arrays, asdict(summary)
