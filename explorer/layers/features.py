"""An inner layer's `Features`. The core reaches them through `Banks.features`."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from explorer.arrays import Array
from explorer.concepts.bank import Bank, Tokens
from explorer.concepts.cell_codes import CodedImages, code_cells, code_images
from explorer.concepts.explanation import Explanation, bars_of
from explorer.concepts.solvers.ridge import ridge
from explorer.layers import cells as layer_cells
from explorer.layers.cells import LayerCells, Run
from explorer.layers.methods import (
    BASELINE,
    EXTENSION,
    LINEAR_REFERENCE,
    RANDOM_FITTED,
    SLOPED,
    UNFITTED,
    layer_obstacle,
)
from explorer.measures.scores import PairedOutputs
from explorer.methods.base import Group, Method, Source
from explorer.methods.spec import BankSpec
from explorer.models.layers import InnerLayer, Readout
from explorer.storage.store import make_key
from explorer.storage.tasks import Result, Task
from explorer.workspace import kinds
from explorer.workspace.banks.asking import token_places
from explorer.workspace.banks.banks import Banks
from explorer.workspace.banks.features import GivenImage
from explorer.workspace.embedded_set import EmbeddedSet

# Raise this whenever a bank or a score at an inner layer would change.
REVISION = 1
KEY = make_key(REVISION, layer_cells.REVISION)
PATH_POINTS = 10
# A gradient takes a forward and a backward pass.
_GRADIENT_PASSES = 2.5
_CODES_A_SECOND = 5e6


@lru_cache(maxsize=4)
def layers_of(embedded: EmbeddedSet) -> LayerCells:
    """Return a workspace's inner layers, as the same object each time."""
    return LayerCells(embedded.store, embedded.photos, embedded.model, lambda: embedded.predictions)


class EarlierLayer:
    """The `Features` of an inner layer, where every cell is coded and no head gives the weights.

    The readout is the logits' mean slope, and a sum of concepts starts from the baseline y(0).
    """

    key: str | None = KEY
    caveat = EXTENSION

    def __init__(self, embedded: EmbeddedSet, banks: Banks, name: str) -> None:
        self._embedded, self._banks, self._name = embedded, banks, name
        self._cells = layers_of(embedded)

    @property
    def layer(self) -> InnerLayer:
        """Return the layer, running the model once to find its layers if that is not done."""
        return self._cells.listed.named(self._name)

    @property
    def baseline(self) -> Array:
        """Return y(0), the model's (C,) outputs when this layer is all zeros."""
        return self._cells.baseline(self.layer)

    @property
    def measured(self) -> Array:
        """Return the scored images alone, since each has to be embedded again."""
        return self._embedded.images.scored

    def obstacle(self, method: Method) -> str | None:
        """Return why this method can't be fitted at an inner layer, if it can't."""
        return layer_obstacle(method)

    def fitting_images(self, target: int) -> Array:
        """Return the class's first few training images."""
        return np.array(self._cells.class_run(target), dtype=int)

    def cells(self, target: int, images: Array) -> Array:
        """Return the (n, P, D) cells of some of the class's fitting images."""
        run = self._cells.class_run(target)
        return self._cells.batch(run, self.layer).cells[np.isin(run, images)]

    def pooled(self, target: int, images: Array) -> Array:
        """Return the (n, D) means of their cells."""
        return self.cells(target, images).mean(axis=1)

    def coded_rows(self, images: Array) -> Array:
        """Return all the (n × P, D) cells of these images, image by image."""
        photos = map(self._embedded.photos.open, images)
        return np.concatenate([self._cells.of_photo(photo, self.layer) for photo in photos])

    def fitting_tasks(self, method: Method, groups: Sequence[Group]) -> list[Task]:
        """Return the embedding of the groups' images, and the measuring of their slopes."""
        runs = [self._cells.class_run(group.target) for group in groups]
        runs = self._cells.training_runs if method.scope == "shared" else runs
        slopes = [
            self._slope(group.target, method.tokens) for group in groups if _is_sloped(method)
        ]
        return [*self._cells.tasks(runs, [self.layer]), *slopes]

    def source(self, method: Method, groups: Sequence[Group]) -> Source:
        """Return the layer, with the slopes of these groups' logits if the method reads them."""
        slopes = np.zeros((len(self._embedded.images.classes), self.layer.width))
        if _is_sloped(method):
            for group in groups:
                slopes[group.target] = self._slope(group.target, method.tokens).arrays()["slope"]
        readout = Readout(slopes, self.baseline)
        return Source(layer=self.layer, readout=readout, examples=self._examples)

    def scoring_tasks(self, spec: BankSpec) -> list[Task]:
        """Return the embedding of the images that a row reads, and the coding of their cells."""
        tasks = self._cells.tasks(runs_read(self._embedded, spec), [self.layer])
        if spec.method == BASELINE:
            return tasks
        return [*tasks, *(self._outputs(spec.bank, run) for run in self._cells.evaluation_runs)]

    def answers(self, spec: BankSpec) -> list[PairedOutputs]:
        """Return a row's outputs on the scored images, beside the model's."""
        layer, runs = self.layer, self._cells.evaluation_runs
        pooled, model = map(
            np.concatenate, zip(*(self._cells.pooled(run, layer) for run in runs), strict=True)
        )
        if spec.reference == LINEAR_REFERENCE:
            weights, intercepts = ridge(
                *self._on_training_images(lambda run: self._cells.pooled(run, layer)),
                intercept=True,
            )
            return [PairedOutputs(model, pooled @ weights.T + intercepts)]
        if spec.method == BASELINE:
            return [PairedOutputs(model, np.broadcast_to(self.baseline, model.shape))]
        key = "through" if spec.reference else "surrogate"
        found = [self._outputs(spec.bank, run).arrays()[key] for run in runs]
        return [PairedOutputs(model, np.concatenate(found))]

    def scores(self, bank: Bank, images: Sequence[GivenImage]) -> Array:
        """Return (N, B, K): each concept's code, averaged over each photo's cells."""
        each = (self._cells.of_photo(image.photo(), self.layer) for image in images)
        return np.concatenate([self._coded(bank, cells[None]).scores for cells in each])

    def explanation(
        self, bank: Bank, image: GivenImage, signs: Mapping[int, int], scores: Array | None = None
    ) -> Explanation:
        """Explain a signed sum of one photo's logits from its cells at this layer."""
        cells, targets = self._cells.of_photo(image.photo(), self.layer), list(signs)
        sign, owner = np.array(list(signs.values())), bank.set_of(targets[0])
        if scores is None:
            scores = self._coded(bank, cells[None]).scores[0, owner]
        bars = bars_of(bank, self.baseline, scores, signs)
        maps = self.layer.on_grid(code_cells(bank.vectors[owner, bars.concepts], cells))
        importances = bank.importances[list(map(bank.row, targets))]
        return Explanation(
            **vars(bars),
            heatmaps=np.moveaxis(maps, -1, 0),
            head_weights=sign @ importances[:, bars.concepts],
            model_logit=float(sign @ image.embedding().logits[targets]),
            pictured=None,
        )

    def _coded(self, bank: Bank, cells: Array) -> CodedImages:
        """Code those of the (N, P, D) cells that the bank reads. The rest stay as they are."""
        if bank.tokens == "all":
            return code_images(bank, cells)
        places = token_places(self.layer, bank.tokens)
        coded = code_images(bank, cells[:, places])

        def rebuilt() -> Array:
            whole = cells.copy()
            whole[:, places] = coded.rebuilt()
            return whole

        return CodedImages(coded.scores, rebuilt)

    def _examples(self, measure: Callable[[Array], Array]) -> tuple[Array, Array]:
        def read(run: Run) -> tuple[Array, Array]:
            batch = self._cells.batch(run, self.layer)
            return measure(batch.cells), batch.logits

        return self._on_training_images(read)

    def _on_training_images(
        self, read: Callable[[Run], tuple[Array, Array]]
    ) -> tuple[Array, Array]:
        """Join each run's values and logits, taking an image once though runs may overlap."""
        rows: dict[int, tuple[Array, Array]] = {}
        for run in self._cells.training_runs:
            rows.update(zip(run, zip(*read(run), strict=True), strict=True))
        values, logits = map(np.array, zip(*rows.values(), strict=True))
        return values, logits

    def _slope(self, target: int, tokens: Tokens) -> Task:
        """Return the task for a logit's (D,) slope as these tokens move, and no others."""
        layer = self.layer

        def gradients_at(points: Array) -> Array:
            weight = self._embedded.model.head.weight[target]
            return self._cells.halves().slopes(layer, points, weight)[1][
                :, token_places(layer, tokens)
            ]

        def make() -> Result:
            if not (run := self._cells.class_run(target)):
                return {"slope": np.zeros(layer.width)}, {}
            return {"slope": path_slope(self._cells.batch(run, layer).cells, gradients_at)}, {}

        place = layer.name if tokens == "all" else (layer.name, tokens)
        name = kinds.LAYER_SLOPES.file(make_key(self._embedded.key, KEY, place), target)
        seconds = PATH_POINTS * _GRADIENT_PASSES * self._cells.upper_seconds(layer)
        return Task(self._embedded.store, name, f"Weighing {layer.name}'s concepts", seconds, make)

    def _outputs(self, spec: BankSpec, run: Run) -> Task:
        """Return the task for a run's (N, C) "surrogate" outputs, and those "through" the model."""
        embedded, cells, layer = self._embedded, self._cells, self.layer

        def make() -> Result:
            bank = self._banks.get(spec)
            coded = self._coded(bank, cells.batch(run, layer).cells)
            surrogate = bank.constants(self.baseline) + bank.totals(coded.scores)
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


def runs_read(embedded: EmbeddedSet, spec: BankSpec) -> list[Run]:
    """Return the runs of images whose cells this row needs."""
    cells = layers_of(embedded)
    if spec.method == BASELINE and not spec.reference:
        return cells.evaluation_runs
    if spec.method.fits_in_parts:
        classes = range(len(embedded.images.classes))
        return [*map(cells.class_run, classes), *cells.evaluation_runs]
    return [*cells.training_runs, *cells.evaluation_runs]


def path_slope(cells: Array, gradients_at: Callable[[Array], Array]) -> Array:
    """Return a logit's (D,) derivative along each channel, averaged from zero to the images.

    The path is sampled at the middles of PATH_POINTS equal steps, each on another of the (n, P, D)
    images. `gradients_at` takes cells to the logit's gradients in them.
    """
    scales = ((np.arange(PATH_POINTS) + 0.5) / PATH_POINTS).astype(np.float32)
    points = cells[np.arange(PATH_POINTS) % len(cells)] * scales[:, None, None]
    return gradients_at(points).sum(axis=1, dtype=np.float64).mean(axis=0)


def _is_sloped(method: Method) -> bool:
    return method in SLOPED or method.imported
