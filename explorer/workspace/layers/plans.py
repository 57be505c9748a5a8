"""The work that scores several inner layers, with each photo embedded once for all of them."""

from collections.abc import Sequence

from explorer.methods.base import Method
from explorer.methods.inner import LAYER_METHODS, layer_rows
from explorer.methods.spec import BankSpec
from explorer.storage.tasks import Task, remaining
from explorer.workspace.workspace import Workspace


def layer_specs(
    layers: Sequence[str], ks: Sequence[int], methods: Sequence[Method] = LAYER_METHODS
) -> list[BankSpec]:
    """Every row of these layers, which must go by their own names and not by aliases."""
    rows = layer_rows(methods)
    specs = (BankSpec(row, k, layer=layer) for layer in layers for row in rows for k in ks)
    return list(dict.fromkeys(specs))


def layers_plan(workspace: Workspace, specs: Sequence[BankSpec]) -> dict[str, list[Task]]:
    """The work that is left, by description."""
    cells, scores = workspace.layers, workspace.scores
    missing = [spec for spec in specs if not scores.has(spec)]
    layers = [cells.listed.named(name) for name in dict.fromkeys(spec.layer for spec in missing)]
    runs = dict.fromkeys(run for spec in missing for run in scores.inner.runs_read(spec))
    embedding = remaining(cells.tasks(list(runs), layers))
    embedded = {task.name for task in embedding}
    plan = {"Embedding earlier layers": embedding}
    for layer in layers:
        tasks = (task for spec in missing if spec.layer == layer.name for task in scores.plan(spec))
        plan[f"Fitting and scoring {layer.name}"] = remaining(
            task for task in tasks if task.name not in embedded
        )
    return plan
