"""SURF for each image on its own."""

import numpy as np

from explorer.arrays import Arrays
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace


def stored_errors(workspace: Workspace, spec: BankSpec) -> Arrays:
    """(H,) values of each of the task's metrics, in the held-out images' order."""
    images, stored = workspace.images, workspace.scores.by_image(spec)
    same = stored.surrogate_predictions == workspace.predictions.classes[images.held_out]
    found = {**vars(stored), "top1": 100.0 * same}
    return {name: found[name] for name in images.outputs.metrics}


def image_errors(workspace: Workspace, spec: BankSpec) -> Arrays:
    """(N,) values of each of the task's metrics, in the order of the evaluation images."""
    if spec.inner:
        stored = workspace.scores.task(spec).arrays()
        return {name: values.astype(np.float64) for name, values in stored.items()}
    images = workspace.images
    kept = np.isin(images.held_out, images.scored)
    stored = stored_errors(workspace, spec)
    return {name: values[kept].astype(np.float64) for name, values in stored.items()}
