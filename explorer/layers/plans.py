"""What the commands and Python do at earlier layers: the core's `EarlierLayers`, as a module."""

import re
from collections.abc import Sequence
from dataclasses import replace

from PIL.Image import Image

from explorer.jobs.console import track
from explorer.layers.features import layers_of, runs_read
from explorer.layers.methods import LAYER_METHODS, layer_row_named, layer_rows
from explorer.layers.tracing import Trace, trace, trace_plan
from explorer.methods.spec import BankSpec
from explorer.models.layers import InnerLayer, InnerLayers
from explorer.storage.task_runner import run_plan
from explorer.storage.tasks import Task, remaining
from explorer.workspace.workspace import Workspace


def layer_specs(
    layers: Sequence[str], ks: Sequence[int], asked: Sequence[BankSpec] = ()
) -> list[BankSpec]:
    """Return `layer_rows` at these layers, which must go by their own names and not by aliases."""
    rows = layer_rows(asked)
    specs = (replace(row, k=k, layer=layer) for layer in layers for row in rows for k in ks)
    return list(dict.fromkeys(specs))


def layers_plan(workspace: Workspace, specs: Sequence[BankSpec]) -> dict[str, list[Task]]:
    """Return the work that is left, by description."""
    cells, scores = layers_of(workspace), workspace.scores
    missing = [spec for spec in specs if not scores.has(spec)]
    layers = [cells.listed.named(name) for name in dict.fromkeys(spec.layer for spec in missing)]
    runs = dict.fromkeys(run for spec in missing for run in runs_read(workspace, spec))
    embedding = remaining(cells.tasks(list(runs), layers))
    embedded = {task.name for task in embedding}
    plan = {"Embedding earlier layers": embedding}
    for layer in layers:
        tasks = (task for spec in missing if spec.layer == layer.name for task in scores.plan(spec))
        plan[f"Fitting and scoring {layer.name}"] = remaining(
            task for task in tasks if task.name not in embedded
        )
    return plan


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


def block_output(workspace: Workspace, block: int) -> InnerLayer | None:
    """Return the output of a transformer's block of this index, if it can be told by name.

    The names are those of timm, open_clip, transformers and torchvision.
    """
    pattern = re.compile(rf"(^|\.)(blocks\.|resblocks\.|layers?\.|encoder_layer_){block}$")
    found = [
        layer.name
        for layer in known_layers(workspace).usable
        if layer.layout == "sequence" and any(map(pattern.search, (layer.name, *layer.aliases)))
    ]
    return layer_named(workspace, found[0]) if len(found) == 1 else None


def layer_methods(workspace: Workspace, layer: str, names: Sequence[str] | None) -> list[BankSpec]:
    """Return the rows of these names at a layer, or else those of all its methods."""
    imported = [each for each in workspace.methods.imported() if each.layer == layer]
    if not names or "all" in map(str.lower, names):
        return [BankSpec(method) for method in (*LAYER_METHODS, *imported)]
    return list(dict.fromkeys(layer_row_named(name, imported) for name in names))


def traced_logit(workspace: Workspace, photo: Image, layer: str, target: int) -> Trace:
    """Share out a photo's logit among a layer's concepts, which are found first if need be."""
    inner = layer_named(workspace, layer)
    run_plan({"Finding earlier concepts": trace_plan(workspace, inner, target)}, track)
    return trace(workspace, photo, inner, target, workspace.head.weight[target])
