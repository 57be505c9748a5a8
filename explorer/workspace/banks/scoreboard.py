"""Stored SURF scores. A K can be scored without its bank being in the workspace."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import cache, lru_cache, partial

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Bank
from explorer.measures.metrics import metrics_of
from explorer.measures.scores import CHOICES, Compared, Summary, bank_answers, score_answers
from explorer.methods.spec import BankSpec
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace import kinds
from explorer.workspace.banks.banks import Banks, address
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.layers.rows import LayerRows

# Raise this whenever a metric or its interval would change.
REVISION = 1


class BankRows:
    """The rows of the last layer, each of which is a bank on the pooled embeddings."""

    def __init__(self, embedded: EmbeddedSet, banks: Banks) -> None:
        self._embedded, self._banks = embedded, banks
        self.measured = np.union1d(embedded.images.held_out, embedded.images.advising)

    def groundwork(self, spec: BankSpec) -> list[Task]:
        return [*self._banks.plan(spec), *self._embedded.embeddings.tasks(self.measured)]

    def bank(self, spec: BankSpec) -> Bank | None:
        return self._banks.get(spec)

    def answers(self, spec: BankSpec) -> Iterable[Compared]:
        embedded = self._embedded
        batches = embedded.embeddings.batches(self.measured)
        return bank_answers(
            self._banks.get(spec), embedded.model.head, batches, embedded.images.outputs
        )


class Scoreboard:
    """A file holds a row's summary, and every metric of each image that its layer `measured`."""

    def __init__(self, embedded: EmbeddedSet, banks: Banks) -> None:
        self._images, self._banks, self._store = embedded.images, banks, embedded.store
        self._last, self.inner = BankRows(embedded, banks), LayerRows(embedded, banks)
        self._summary = cache(lambda spec: Summary.from_stored(self.task(spec).details()))
        self._arrays = lru_cache(512)(lambda spec: self.task(spec).arrays())

    def has(self, spec: BankSpec) -> bool:
        return self.task(spec).done

    def scored_ks(self, spec: BankSpec) -> list[int]:
        """Every K at which a bank that is otherwise this one has been scored."""
        names = self._store.names(kinds.SCORES.file(f"{spec.method.name}-*-{self._key(spec)}"))
        return sorted(int(name.split("-")[-2]) for name in names)

    def summary(self, spec: BankSpec) -> Summary:
        return self._summary(spec)

    def by_image(self, spec: BankSpec, images: Array | None = None) -> Arrays:
        """(N,) values of each metric, and the `CHOICES`, of these images or of the scored ones."""
        rows = np.searchsorted(
            self._rows(spec).measured, self._images.scored if images is None else images
        )
        return {
            name: values[rows].astype(int if name == CHOICES else float)
            for name, values in self._arrays(spec).items()
        }

    def plan(self, spec: BankSpec) -> list[Task]:
        task = self.task(spec)
        return [] if task.done else remaining([*self._rows(spec).groundwork(spec), task])

    def task(self, spec: BankSpec) -> Task:
        return Task(
            self._store,
            kinds.SCORES.file(f"{spec.method.name}-{spec.k}-{self._key(spec)}"),
            "Scoring",
            len(self._images.held_out) * len(self._images.classes) * (1 + spec.k / 3) / 200_000,
            partial(self._score, spec),
            address=address(kinds.SCORES, spec),
        )

    def _rows(self, spec: BankSpec) -> BankRows | LayerRows:
        return self.inner if spec.inner else self._last

    def _key(self, spec: BankSpec) -> str:
        return make_key(self._banks.key(spec), REVISION, list(metrics_of(self._images.outputs)))

    def _score(self, spec: BankSpec) -> Result:
        images, rows = self._images, self._rows(spec)
        is_judged = np.isin(rows.measured, images.held_out) & images.labelled
        arrays, summary = score_answers(
            rows.answers(spec),
            images.outputs,
            scored=np.isin(rows.measured, images.scored),
            strata=images.scored_strata,
            labels=np.where(is_judged, images.labels[rows.measured], -1),
        )
        bank = rows.bank(spec)
        return arrays, asdict(summary.of_bank(bank, spec.k) if bank else summary)
