"""The rows of an inner layer, and their answers on the scored images."""

from dataclasses import replace

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank
from explorer.concepts.cell_codes import code_images
from explorer.concepts.solvers.ridge import ridge
from explorer.measures.scores import Compared
from explorer.methods.inner import (
    BASELINE,
    LINEAR_REFERENCE,
    RANDOM_FITTED,
    UNFITTED,
)
from explorer.methods.spec import BankSpec
from explorer.models.inspection.inner_layers import InnerLayer
from explorer.storage.tasks import Result, Task
from explorer.workspace import kinds
from explorer.workspace.banks.banks import Banks
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.layers.cells import Run

_CODES_A_SECOND = 5e6


class LayerRows:
    """As `BankRows`, where some rows are references that have no bank."""

    def __init__(self, embedded: EmbeddedSet, banks: Banks) -> None:
        self._embedded, self._banks, self._cells = embedded, banks, embedded.layers
        self.measured = embedded.images.scored

    def runs_read(self, spec: BankSpec) -> list[Run]:
        """The images whose cells this row needs."""
        cells = self._cells
        if spec.method == BASELINE:
            return cells.evaluation_runs
        if _concepts_of(spec).method.fits_in_parts:
            classes = range(len(self._embedded.images.classes))
            return [*map(cells.class_run, classes), *cells.evaluation_runs]
        return [*cells.training_runs, *cells.evaluation_runs]

    def groundwork(self, spec: BankSpec) -> list[Task]:
        layer = self._cells.listed.named(spec.layer)
        tasks = self._cells.tasks(self.runs_read(spec), [layer])
        if spec.method in (BASELINE, LINEAR_REFERENCE):
            return tasks
        bank = _concepts_of(spec)
        outputs = [self._outputs(bank, layer, run) for run in self._cells.evaluation_runs]
        return [*tasks, *self._banks.plan(bank), *outputs]

    def bank(self, spec: BankSpec) -> Bank | None:
        is_reference = spec.method in (BASELINE, LINEAR_REFERENCE)
        return None if is_reference else self._banks.get(_concepts_of(spec))

    def answers(self, spec: BankSpec) -> list[Compared]:
        layer, runs = self._cells.listed.named(spec.layer), self._cells.evaluation_runs
        pooled, model = map(
            np.concatenate, zip(*(self._cells.pooled(run, layer) for run in runs), strict=True)
        )
        if spec.method == BASELINE:
            return [Compared(model, np.broadcast_to(self._cells.baseline(layer), model.shape))]
        if spec.method == LINEAR_REFERENCE:
            return [Compared(model, self._linear_reference(layer, pooled))]
        bank = _concepts_of(spec)
        key = "surrogate" if spec == bank else "through"
        found = [self._outputs(bank, layer, run).arrays()[key] for run in runs]
        return [Compared(model, np.concatenate(found))]

    def _linear_reference(self, layer: InnerLayer, pooled: Array) -> Array:
        rows: dict[int, tuple[Array, Array]] = {}
        for run in self._cells.training_runs:
            rows.update(zip(run, zip(*self._cells.pooled(run, layer), strict=True), strict=True))
        features, logits = map(np.array, zip(*rows.values(), strict=True))
        weights, intercepts = ridge(features, logits, intercept=True)
        return pooled @ weights.T + intercepts

    def _outputs(self, spec: BankSpec, layer: InnerLayer, run: Run) -> Task:
        """A run's (N, C) "surrogate" outputs, and those "through" the model."""
        embedded, cells = self._embedded, self._cells

        def make() -> Result:
            bank = self._banks.get(spec)
            coded = code_images(bank, cells.batch(run, layer).cells)
            surrogate = bank.constants(cells.baseline(layer)) + bank.totals(coded.scores)
            if spec.method in (UNFITTED, RANDOM_FITTED):
                return {"surrogate": surrogate}, {}
            through = embedded.model.head.logits(cells.halves().finish(layer, coded.rebuilt()))
            return {"surrogate": surrogate, "through": through}, {}

        classes = len(embedded.images.classes)
        codes = layer.cell_count * spec.k * (classes if spec.method.fits_in_parts else 1)
        return Task(
            embedded.store,
            kinds.LAYER_OUTPUTS.file(self._banks.stem(spec), run[0]),
            f"Scoring {spec.title}",
            len(run) * (cells.upper_seconds(layer) + codes / _CODES_A_SECOND),
            make,
            size=16 * len(run) * classes,
        )


def _concepts_of(spec: BankSpec) -> BankSpec:
    """The bank whose concepts this row uses."""
    return replace(spec, method=spec.method.through or spec.method)
