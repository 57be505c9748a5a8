"""Fitting ICE and Pursuit on the stored cells of an inner layer."""

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank
from explorer.concepts.cell_codes import code_by_pursuit
from explorer.concepts.matching_pursuit import Dictionary
from explorer.concepts.projections import NonNegative, Pursuit
from explorer.errors import UserError
from explorer.methods import inner, pursuit
from explorer.methods.shared_bank import shared_bank
from explorer.methods.spec import BankSpec
from explorer.models.inner_layers import InnerLayer
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task
from explorer.workspace import kinds
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.layers import cells
from explorer.workspace.layers.cells import LayerCells

# Raise this whenever a bank or a score at an inner layer would change.
REVISION = 1
# A gradient takes a forward and a backward pass.
GRADIENT_PASSES = 2.5


class LayerFits:
    """A class's concepts are stored apart from any bank: ICE, Pursuit and traces all use them."""

    def __init__(self, embedded: EmbeddedSet) -> None:
        self._embedded, self.cells = embedded, LayerCells(embedded)
        self._targets = range(len(embedded.images.classes))
        self.key = make_key(REVISION, cells.REVISION)

    def groundwork(self, spec: BankSpec, target: int | None) -> list[Task]:
        """What comes before one class's ICE, or before Pursuit."""
        layer = self.cells.layers.named(spec.layer)
        if target is not None:
            concepts = self.concepts_plan(layer, target, spec.k, spec.seed)
            return [*concepts, self._slope_task(layer, target)]
        count = pursuit.concepts_a_class(len(self._targets))
        return [
            *self.cells.tasks(self.cells.training_runs, [layer]),
            *(self.concepts_task(layer, each, count, spec.seed) for each in self._targets),
        ]

    def fit(self, spec: BankSpec, target: int | None) -> Bank:
        if obstacle := inner.layer_obstacle(spec.method):
            raise UserError(obstacle)
        layer = self.cells.layers.named(spec.layer)
        if target is None:
            return self._pursuit(layer, spec)
        found = self.concepts_task(layer, target, spec.k, spec.seed).arrays()
        importances = found["vectors"] @ self._slope_task(layer, target).arrays()["slope"]
        return Bank.for_class(
            target, spec.k, NonNegative(), found["vectors"], importances, found["patches"]
        )

    def concepts_plan(self, layer: InnerLayer, target: int, k: int, seed: int = 0) -> list[Task]:
        if (task := self.concepts_task(layer, target, k, seed)).done:
            return []
        return [*self.cells.tasks([self.cells.class_run(target)], [layer]), task]

    def concepts_task(self, layer: InnerLayer, target: int, k: int, seed: int = 0) -> Task:
        """One class's `vectors` and `patches`. Seeds after the first leave out a fifth of it."""

        def make() -> Result:
            images, found = np.array(self.cells.class_run(target)), self._class_cells(layer, target)
            if seed and len(images) > 1:
                order = np.random.default_rng([seed, target]).permutation(len(images))
                kept = np.sort(order[max(1, len(images) // 5) :])
                images, found = images[kept], found[kept]
            return inner.class_concepts(layer, images, found, k, seed), {}

        name = kinds.LAYER_CONCEPTS.file(self._key(layer, k, seed), target)
        seconds, size = 0.08 + 0.015 * k, 4 * k * layer.width
        stage = f"Finding concepts in {layer.name}"
        return Task(self._embedded.store, name, stage, seconds, make, size=size, one_core=True)

    def _slope_task(self, layer: InnerLayer, target: int) -> Task:
        def gradients_at(points: Array) -> Array:
            weight = self._embedded.model.head.weight[target]
            return self.cells.halves().slopes(layer, points, weight)[1]

        def make() -> Result:
            found = self._class_cells(layer, target)
            slope = inner.path_slope(found, gradients_at) if len(found) else np.zeros(layer.width)
            return {"slope": slope}, {}

        name = kinds.LAYER_SLOPES.file(self._key(layer), target)
        seconds = inner.PATH_POINTS * GRADIENT_PASSES * self.cells.upper_seconds(layer)
        return Task(self._embedded.store, name, f"Weighing {layer.name}'s concepts", seconds, make)

    def _class_cells(self, layer: InnerLayer, target: int) -> Array:
        if run := self.cells.class_run(target):
            return self.cells.batch(run, layer).cells
        return np.empty((0, layer.cell_count, layer.width), np.float32)

    def _pursuit(self, layer: InnerLayer, spec: BankSpec) -> Bank:
        count = pursuit.concepts_a_class(len(self._targets))
        classes = (self.concepts_task(layer, t, count, spec.seed).arrays() for t in self._targets)
        found = [(each["vectors"], each["patches"]) for each in classes if len(each["vectors"])]
        merged = pursuit.merged_dictionary(found, pursuit.DUPLICATE_COSINE)
        vectors = merged["vectors"]
        projection = Pursuit(Dictionary(vectors), spec.k)

        scores: dict[int, Array] = {}
        logits: dict[int, Array] = {}
        for run in self.cells.training_runs:
            batch = self.cells.batch(run, layer)
            coded = code_by_pursuit(projection, vectors, batch.cells)
            scores.update(zip(run, coded.scores[:, 0], strict=True))
            logits.update(zip(run, batch.logits, strict=True))
        above_baseline = np.array(list(logits.values())) - self.cells.baseline(layer)
        importances, _ = inner.ridge(
            np.array(list(scores.values())), above_baseline, intercept=False
        )
        usage = np.zeros_like(importances)
        for target in self._targets:
            if run := self.cells.class_run(target):
                presence = np.mean([scores[image] for image in run], axis=0)
                usage[target] = presence * np.abs(importances[target])
        facts = {"dictionary": float(len(vectors))}
        return shared_bank(
            projection, vectors, importances, usage, merged["patches"], spec.k, facts
        )

    def _key(self, layer: InnerLayer, *parts: int) -> str:
        return make_key(self._embedded.key, self.key, layer.name, *parts)
