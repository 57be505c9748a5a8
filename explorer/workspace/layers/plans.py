"""The work that scores several inner layers, with each photo embedded once for all of them."""

from collections.abc import Sequence
from dataclasses import replace

from explorer.methods.inner import layer_rows
from explorer.methods.spec import BankSpec
from explorer.storage.tasks import Task, remaining
from explorer.workspace.layers.features import layers_of, runs_read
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
