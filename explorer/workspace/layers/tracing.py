"""Which of an earlier layer's concepts make a logit, or a later concept, in one image."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Patch
from explorer.concepts.cell_codes import code_cells
from explorer.concepts.tracing import share_out
from explorer.models.inner_layers import InnerLayer
from explorer.storage.cache import cached_arrays
from explorer.storage.store import make_key
from explorer.storage.tasks import Task, remaining
from explorer.workspace.workspace import Workspace

TRACED_CONCEPTS = 10
# Raise this whenever a trace would change.
REVISION = 1


@dataclass(frozen=True, kw_only=True)
class Trace:
    """The `target` class's K concepts at a `layer`, and what each gives to what is traced.

    Attributes:
        total: How far that is above its value when the layer is all zeros.
        contributions: (K,).
        remainder: What comes from the part of the layer that these concepts do not rebuild.
        heatmaps: (K, G, H) their codes in this image.
    """

    layer: str
    target: int
    total: float
    contributions: Array
    remainder: float
    heatmaps: Array
    patches: list[list[Patch]]

    @property
    def ranking(self) -> list[int]:
        return np.argsort(-np.abs(self.contributions), kind="stable").tolist()

    @property
    def summed(self) -> float:
        return float(self.contributions.sum()) + self.remainder

    def record(self, workspace: Workspace) -> dict[str, Any]:
        name = workspace.images.classes[self.target]
        concepts = [
            {"id": f"{name}:{each + 1}", "contribution": float(self.contributions[each])}
            for each in self.ranking
        ]
        sums = {"total": self.total, "remainder": self.remainder}
        return {"layer": self.layer, "class": name, **sums, "concepts": concepts}


def trace_plan(workspace: Workspace, layer: InnerLayer, target: int) -> list[Task]:
    return remaining(workspace.banks.inner.concepts_plan(layer, target, TRACED_CONCEPTS))


def trace(
    workspace: Workspace, photo: Image.Image, layer: InnerLayer, target: int, direction: Array
) -> Trace:
    """Of direction·h. For the class's logit, the (D,) direction is its row of the head."""
    fits = workspace.banks.inner
    fits.cells.at_zero(layer)
    task = fits.concepts_task(layer, target, TRACED_CONCEPTS)
    found, cells = task.arrays(), fits.cells.of_photo(photo, layer)
    codes = code_cells(found["vectors"], cells)

    def integrate() -> Arrays:
        halves = fits.cells.halves()
        shares = share_out(
            cells, codes, found["vectors"], lambda points: halves.slopes(layer, points, direction)
        )
        return {name: np.atleast_1d(value) for name, value in shares._asdict().items()}

    digest = hashlib.sha256(cells.tobytes() + direction.tobytes()).hexdigest()
    shares = cached_arrays(make_key("trace", REVISION, task.name, digest), integrate)
    return Trace(
        layer=layer.name,
        target=target,
        total=shares["total"].item(),
        contributions=shares["concepts"],
        remainder=shares["remainder"].item(),
        heatmaps=layer.on_grid(codes).transpose(2, 0, 1),
        patches=[[Patch(*p) for p in rows if p[0] >= 0] for rows in found["patches"].tolist()],
    )
