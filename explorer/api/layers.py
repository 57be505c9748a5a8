"""Naming an inner layer, and the methods to fit there, for the commands and for Python alike."""

from collections.abc import Sequence

from explorer.errors import UserError
from explorer.jobs.console import track
from explorer.jobs.plans import run_plan
from explorer.methods.base import Method
from explorer.methods.inner import LAYER_METHODS, layer_obstacle, layer_row_named
from explorer.models.inspection.inner_layers import InnerLayer, InnerLayers
from explorer.workspace.workspace import Workspace


def known_layers(workspace: Workspace) -> InnerLayers:
    cells = workspace.layers
    run_plan({"Finding the model's layers": [cells.list_task()]}, track)
    return cells.listed


def layer_named(workspace: Workspace, name: str) -> InnerLayer:
    layer = known_layers(workspace).named(name)
    workspace.layers.at_zero(layer)
    return layer


def layer_methods(workspace: Workspace, layer: str, names: Sequence[str] | None) -> list[Method]:
    imported = [each for each in workspace.methods.imported() if each.layer == layer]
    if not names or "all" in map(str.lower, names):
        return [*LAYER_METHODS, *imported]
    return list(dict.fromkeys(layer_row_named(name, imported) for name in names))


def check_fits_at_layers(method: Method) -> None:
    if obstacle := layer_obstacle(method):
        raise UserError(obstacle)
