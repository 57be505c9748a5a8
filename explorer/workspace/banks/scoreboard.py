"""Stored SURF scores. A K can be scored without its bank being in the workspace."""

from dataclasses import asdict
from functools import cache, lru_cache, partial

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.measures.metrics import metrics_of
from explorer.measures.scores import CHOICES, Summary, score_answers
from explorer.methods.spec import BankSpec
from explorer.storage.kinds import Kind
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace.banks.banks import Banks, address
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.kinds import BANK
from explorer.workspace.stored_results import bank_result

# Raise its revision if a metric or its interval changes, but not for a new metric.
SCORES = Kind(
    name="scores", path="scores/{}.safetensors", needs=(BANK,), revision=1, found_at="scores.task"
)
# Every file has those of these that suit its task. A row that was scored before another metric was
# added stays in use without it, until its plan is run.
_ALWAYS_STORED = ("mae", "emd", "top1", "rank_corr", "agreement")


class Scoreboard:
    """The SURF scores of a workspace's banks, and the tasks that compute them.

    A file holds a row's summary, and every metric of each image that its layer `measured`.
    """

    def __init__(self, embedded: EmbeddedSet, banks: Banks) -> None:
        self._images, self._banks, self._store = embedded.images, banks, embedded.store
        self._embedded = embedded
        self._summary = cache(lambda *row: Summary.from_stored(self._task(*row).details()))
        self._arrays = lru_cache(512)(lambda *row: self._task(*row).arrays())

    def has(self, spec: BankSpec) -> bool:
        """Return whether this row has been scored, even if before a metric was added."""
        return self.task(spec).done

    def scored_ks(self, spec: BankSpec) -> list[int]:
        """Return every K at which a bank that is otherwise this one has been scored."""
        start, _, key = self.task(spec).name.rsplit("-", 2)
        names = self._store.names(f"{start}-*-{key}")
        return sorted(int(name.split("-")[-2]) for name in names)

    def summary(self, spec: BankSpec) -> Summary:
        """Return the row's means and intervals, scoring it if it never was."""
        return self._summary(spec, self._fullest(spec))

    def by_image(self, spec: BankSpec, images: Array | None = None) -> Arrays:
        """Return each metric's (N,) values, and the `CHOICES`, on these or the scored images."""
        rows = np.searchsorted(
            self._banks.features(spec.layer).measured,
            self._images.scored if images is None else images,
        )
        return {
            name: values[rows].astype(int if name == CHOICES else float)
            for name, values in self._arrays(spec, self._fullest(spec)).items()
        }

    def plan(self, spec: BankSpec) -> list[Task]:
        """Return the work that stands before this row has every metric."""
        task = self.task(spec)
        if task.done and set(self._metrics) - set(_ALWAYS_STORED):
            is_whole = set(self._metrics) <= self.summary(spec).metrics.keys()
            task = task if is_whole else self._task(spec, self._metrics)
        if task.done:
            return []
        scoring = self._banks.features(spec.layer).scoring_tasks(spec)
        return remaining([*self._banks.plan(spec.bank), *scoring, task])

    def task(self, spec: BankSpec) -> Task:
        """Return the task that scores this row for the first time."""
        return self._task(spec, self._first_metrics)

    @property
    def _metrics(self) -> tuple[str, ...]:
        return tuple(metrics_of(self._images.outputs))

    @property
    def _first_metrics(self) -> tuple[str, ...]:
        return tuple(name for name in self._metrics if name in _ALWAYS_STORED)

    def _fullest(self, spec: BankSpec) -> tuple[str, ...]:
        """The metrics that name the row's most complete file."""
        first, every = self._first_metrics, self._metrics
        return every if every != first and self._task(spec, every).done else first

    def _task(self, spec: BankSpec, metrics: tuple[str, ...]) -> Task:
        """It measures every metric. The `metrics` only name its file."""
        return Task(
            self._store,
            bank_result(SCORES, self._embedded, self._banks, spec, metrics),
            "Scoring",
            len(self._images.held_out) * len(self._images.classes) * (1 + spec.k / 3) / 200_000,
            partial(self._score, spec),
            address=address(SCORES, spec) if metrics == self._first_metrics else (),
        )

    def _score(self, spec: BankSpec) -> Result:
        images, features = self._images, self._banks.features(spec.layer)
        is_judged = np.isin(features.measured, images.held_out) & images.labelled
        arrays, summary = score_answers(
            features.answers(spec),
            images.outputs,
            scored=np.isin(features.measured, images.scored),
            strata=images.scored_strata,
            labels=np.where(is_judged, images.labels[features.measured], -1),
        )
        return arrays, asdict(summary.of_bank(self._banks.get(spec.bank), spec.k))
