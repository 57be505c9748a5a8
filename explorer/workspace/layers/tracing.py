"""Which of an earlier layer's concepts make a logit, or a later concept, in one image."""

import hashlib

import numpy as np
from PIL import Image

from explorer.arrays import Array, Arrays
from explorer.concepts.cell_codes import code_cells
from explorer.concepts.tracing import Trace, share_out
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.models.inspection.inner_layers import InnerLayer
from explorer.storage.cache import cached_arrays
from explorer.storage.store import make_key
from explorer.storage.tasks import Task
from explorer.workspace.layers.features import layers_of
from explorer.workspace.workspace import Workspace

TRACED_CONCEPTS = 10
# Raise this whenever a trace would change.
REVISION = 1


def trace_plan(workspace: Workspace, layer: InnerLayer, target: int) -> list[Task]:
    """Return the work that finds the class's concepts at this layer."""
    return workspace.banks.plan(_spec(layer), [target])


def trace(
    workspace: Workspace, photo: Image.Image, layer: InnerLayer, target: int, direction: Array
) -> Trace:
    """Share direction·h among the layer's concepts. For a logit, give its (D,) head weights."""
    layers_of(workspace).at_zero(layer)
    bank, cells = (
        workspace.banks.get(_spec(layer), [target]),
        layers_of(workspace).of_photo(photo, layer),
    )
    concepts = bank.leading_concepts(target, TRACED_CONCEPTS)
    vectors = bank.vectors[bank.set_of(target), concepts]
    codes = code_cells(vectors, cells)

    def integrate() -> Arrays:
        halves = layers_of(workspace).halves()
        shares = share_out(
            cells, codes, vectors, lambda points: halves.slopes(layer, points, direction)
        )
        return {name: np.atleast_1d(value) for name, value in shares._asdict().items()}

    digest = hashlib.sha256(cells.tobytes() + vectors.tobytes() + direction.tobytes()).hexdigest()
    shares = cached_arrays(
        make_key("trace", REVISION, workspace.model.embedding_key, layer.name, digest), integrate
    )
    return Trace(
        layer=layer.name,
        target=target,
        total=shares["total"].item(),
        contributions=shares["concepts"],
        remainder=shares["remainder"].item(),
        heatmaps=layer.on_grid(codes).transpose(2, 0, 1),
        patches=[bank.patches_of(target, concept) for concept in concepts],
    )


def _spec(layer: InnerLayer) -> BankSpec:
    return BankSpec(ICE, TRACED_CONCEPTS, layer=layer.name)
