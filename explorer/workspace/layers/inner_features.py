"""What an inner layer hands to a method: its stored cells, and the slopes of the logits in them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from explorer.arrays import Array
from explorer.methods.base import Group, Method, Source
from explorer.methods.inner import SLOPED, layer_obstacle
from explorer.methods.spec import BankSpec
from explorer.models.inspection.inner_layers import InnerLayer
from explorer.models.layers import Readout
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task
from explorer.workspace import kinds
from explorer.workspace.banks.stored_group import StoredGroup
from explorer.workspace.embedded_set import EmbeddedSet
from explorer.workspace.layers import cells as layer_cells

# Raise this whenever a bank or a score at an inner layer would change.
REVISION = 1
KEY = make_key(REVISION, layer_cells.REVISION)
PATH_POINTS = 10
# A gradient takes a forward and a backward pass.
_GRADIENT_PASSES = 2.5


@dataclass(frozen=True)
class LayerGroup(StoredGroup):
    """Its cells are (n, P, D), of its class's first training images."""

    layer: str = ""

    @property
    def offered(self) -> Array:
        return np.array(self.embedded.layers.class_run(self.target), dtype=int)

    def cells(self) -> Array:
        layers, run = self.embedded.layers, self.offered
        cells = layers.batch(tuple(run.tolist()), layers.listed.named(self.layer)).cells
        return cells[np.isin(run, self.images)]

    def pooled(self) -> Array:
        return self.cells().mean(axis=1)


class InnerFeatures:
    """As `LastFeatures`. The readout is the logits' mean slope, and starts from the baseline."""

    key = KEY

    def __init__(self, embedded: EmbeddedSet, name: str) -> None:
        self._embedded, self._cells, self._name = embedded, embedded.layers, name

    @property
    def layer(self) -> InnerLayer:
        return self._cells.listed.named(self._name)

    def group(self, target: int, seed: int) -> StoredGroup:
        return LayerGroup(self._embedded, target, seed, self._name)

    def obstacle(self, method: Method) -> str | None:
        return layer_obstacle(method)

    def groundwork(self, method: Method, groups: Sequence[StoredGroup]) -> list[Task]:
        runs = [self._cells.class_run(group.target) for group in groups]
        runs = self._cells.training_runs if method.scope == "shared" else runs
        slopes = [self._slope(group.target) for group in groups if _is_sloped(method)]
        return [*self._cells.tasks(runs, [self.layer]), *slopes]

    def source(self, spec: BankSpec, groups: Sequence[Group]) -> Source:
        baseline = self._cells.baseline(self.layer)
        slopes = np.zeros((len(baseline), self.layer.width))
        if _is_sloped(spec.method):
            for group in groups:
                slopes[group.target] = self._slope(group.target).arrays()["slope"]
        readout = Readout(slopes, baseline)
        return Source(layer=self.layer, readout=readout, examples=self._examples)

    def _examples(self, measure: Callable[[Array], Array]) -> tuple[Array, Array]:
        rows: dict[int, tuple[Array, Array]] = {}
        for run in self._cells.training_runs:
            batch = self._cells.batch(run, self.layer)
            rows.update(zip(run, zip(measure(batch.cells), batch.logits, strict=True), strict=True))
        values, logits = map(np.array, zip(*rows.values(), strict=True))
        return values, logits

    def _slope(self, target: int) -> Task:
        layer = self.layer

        def gradients_at(points: Array) -> Array:
            weight = self._embedded.model.head.weight[target]
            return self._cells.halves().slopes(layer, points, weight)[1]

        def make() -> Result:
            if not (run := self._cells.class_run(target)):
                return {"slope": np.zeros(layer.width)}, {}
            return {"slope": path_slope(self._cells.batch(run, layer).cells, gradients_at)}, {}

        name = kinds.LAYER_SLOPES.file(make_key(self._embedded.key, KEY, layer.name), target)
        seconds = PATH_POINTS * _GRADIENT_PASSES * self._cells.upper_seconds(layer)
        return Task(self._embedded.store, name, f"Weighing {layer.name}'s concepts", seconds, make)


def _is_sloped(method: Method) -> bool:
    return method in SLOPED or method.imported


def path_slope(cells: Array, gradients_at: Callable[[Array], Array]) -> Array:
    """(D,) a logit's derivative along each channel of all cells, averaged from zero to the images.

    The path is sampled at the middles of PATH_POINTS equal steps, each on another of the (n, P, D)
    images. `gradients_at` takes cells to the logit's gradients in them.
    """
    scales = ((np.arange(PATH_POINTS) + 0.5) / PATH_POINTS).astype(np.float32)
    points = cells[np.arange(PATH_POINTS) % len(cells)] * scales[:, None, None]
    return gradients_at(points).sum(axis=1, dtype=np.float64).mean(axis=0)
