"""One image, as a method reads it at an inner layer."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from explorer.arrays import Array
from explorer.concepts.cell_codes import code_cells, code_images
from explorer.concepts.explanation import Explanation, speaking_concepts
from explorer.errors import UserError
from explorer.models.inspection.inner_layers import InnerLayer
from explorer.workspace.explained_image import ExplainedImage


@dataclass(frozen=True)
class ExplainedAtLayer(ExplainedImage):
    """From its (P, D) `cells` there. The sum starts at the baseline y(0), in the bias's place."""

    layer: InnerLayer
    cells: Array
    constant_title: ClassVar[str] = "Baseline"

    @cached_property
    def surrogate_logits(self) -> Array:
        bank = self.workspace.banks.get(self.spec)
        return bank.constants(self._baseline) + bank.totals(self._scores[None])[0]

    def explanation(self, target: int) -> Explanation:
        bank = self.workspace.banks.get(self.spec)
        scores, vectors = self._scores[bank.set_of(target)], bank.vectors[bank.set_of(target)]
        concepts = speaking_concepts(bank, [target], scores)
        importances = bank.importances[target, concepts]
        maps = self.layer.on_grid(code_cells(vectors[concepts], self.cells))
        return Explanation(
            target,
            concepts,
            scores[concepts],
            contributions=scores[concepts] * importances,
            heatmaps=np.moveaxis(maps, -1, 0),
            head_weights=importances,
            bias=float(self._baseline[target]),
            model_logit=float(self.model_logits[target]),
            pictured=None,
            offset=float(bank.offset.logits[target]) if bank.offset else None,
        )

    def contrast(self, target: int, rival: int) -> Explanation:
        raise UserError("A contrast is drawn at the last layer only; leave out the layer.")

    @cached_property
    def _scores(self) -> Array:
        return code_images(self.workspace.banks.get(self.spec), self.cells[None]).scores[0]

    @cached_property
    def _baseline(self) -> Array:
        return self.workspace.layers.baseline(self.layer)
