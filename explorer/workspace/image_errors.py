"""SURF for each image on its own."""

import numpy as np

from explorer.arrays import Arrays
from explorer.measures.scores import surrogate_logits
from explorer.measures.surf import rank_correlation
from explorer.methods.spec import BankSpec
from explorer.storage.tasks import Task, remaining
from explorer.workspace.workspace import Workspace


def stored_errors(workspace: Workspace, spec: BankSpec) -> Arrays:
    """(H,) values of the metrics that the scores file holds, in the held-out images' order."""
    images, stored = workspace.images, workspace.scores.by_image(spec)
    same = stored.surrogate_predictions == workspace.predictions.classes[images.held_out]
    found = {**vars(stored), "top1": 100.0 * same}
    return {name: found[name] for name in images.outputs.metrics if found[name] is not None}


def image_errors(workspace: Workspace, spec: BankSpec) -> Arrays:
    """(N,) values of each of the task's metrics, in the order of the evaluation images.

    Older files hold no rank correlation by image. It is then worked out from the bank, or left
    out if that, or the work of `errors_plan`, is missing.
    """
    if spec.inner:
        stored = workspace.scores.task(spec).arrays()
        return {name: values.astype(np.float64) for name, values in stored.items()}
    images = workspace.images
    evaluation = images.having("evaluation")
    kept = np.isin(images.held_out, evaluation)
    stored = stored_errors(workspace, spec)
    errors = {name: values[kept].astype(np.float64) for name, values in stored.items()}
    if _needs_bank(workspace, spec) and not errors_plan(workspace, spec):
        bank = workspace.banks.get(spec)
        errors["rank_corr"] = np.concatenate(
            [
                rank_correlation(logits, surrogate_logits(bank, workspace.head, pooled))
                for pooled, logits in workspace.embeddings.batches(evaluation)
            ]
        )
    return errors


def errors_plan(workspace: Workspace, spec: BankSpec) -> list[Task]:
    """The embedding that would complete a scored bank's `image_errors`. It fits nothing."""
    if spec.inner or not _needs_bank(workspace, spec):
        return []
    return remaining(workspace.embeddings.tasks(workspace.images.having("evaluation")))


def _needs_bank(workspace: Workspace, spec: BankSpec) -> bool:
    """Whether the file lacks rank correlations, and the bank is there to give them."""
    lacking = set(workspace.images.outputs.metrics) - set(stored_errors(workspace, spec))
    return bool(lacking) and workspace.banks.has(spec)
