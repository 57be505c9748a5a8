"""Naming an inner layer, and the methods to fit there, for the commands and for Python alike."""

from collections.abc import Sequence

from explorer.jobs.console import track
from explorer.jobs.plans import run_plan
from explorer.methods.inner import LAYER_METHODS, layer_row_named
from explorer.methods.spec import BankSpec
from explorer.models.inspection.inner_layers import InnerLayer, InnerLayers
from explorer.workspace.layers.features import layers_of
from explorer.workspace.workspace import Workspace


def known_layers(workspace: Workspace) -> InnerLayers:
    """Return the model's inner layers, showing progress if they have yet to be found."""
    cells = layers_of(workspace)
    run_plan({"Finding the model's layers": [cells.list_task()]}, track)
    return cells.listed


def layer_named(workspace: Workspace, name: str) -> InnerLayer:
    """Return the layer of this name or alias, or refuse one that has no finite baseline."""
    layer = known_layers(workspace).named(name)
    layers_of(workspace).at_zero(layer)
    return layer


def layer_methods(workspace: Workspace, layer: str, names: Sequence[str] | None) -> list[BankSpec]:
    """Return the rows of these names at a layer, or else those of all its methods."""
    imported = [each for each in workspace.methods.imported() if each.layer == layer]
    if not names or "all" in map(str.lower, names):
        return [BankSpec(method) for method in (*LAYER_METHODS, *imported)]
    return list(dict.fromkeys(layer_row_named(name, imported) for name in names))
