"""Which of an earlier layer's concepts make a logit, or a later concept, in one image."""

import hashlib

import numpy as np
from PIL import Image

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Patch
from explorer.concepts.cell_codes import code_cells
from explorer.concepts.tracing import Trace, share_out
from explorer.models.inner_layers import InnerLayer
from explorer.storage.cache import cached_arrays
from explorer.storage.store import make_key
from explorer.storage.tasks import Task, remaining
from explorer.workspace.workspace import Workspace

TRACED_CONCEPTS = 10
# Raise this whenever a trace would change.
REVISION = 1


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
