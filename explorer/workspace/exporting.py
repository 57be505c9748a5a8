"""A bank and everything needed to check its score, as plain arrays."""

import numpy as np

from explorer.arrays import Arrays
from explorer.measures.scores import surrogate_logits
from explorer.methods.spec import BankSpec
from explorer.storage.store import FORMAT_VERSION
from explorer.workspace.workspace import Workspace


def export_arrays(workspace: Workspace, spec: BankSpec) -> Arrays:
    """Over the N balanced evaluation images. docs/cli.md lists the keys and their shapes."""
    images, head = workspace.images, workspace.head
    evaluation = images.having("evaluation")
    bank, embeddings = workspace.banks.get(spec), workspace.embeddings.pooled(evaluation)
    contributions = np.empty((len(evaluation), *bank.importances.shape), dtype=np.float32)
    for start in range(0, len(evaluation), 32):
        contributions[start : start + 32] = bank.contributions(embeddings[start : start + 32])
    return {
        "format": np.array(FORMAT_VERSION),
        "method": np.array(spec.method.name),
        "task": np.array(images.task),
        "k": np.array(spec.k),
        "images": np.array([images.names[image] for image in evaluation]),
        "labels": images.targets[evaluation],
        "classes": np.array(images.classes),
        "embeddings": embeddings,
        "head_weight": head.weight,
        "head_bias": head.bias,
        "model_logits": head.logits(embeddings),
        "surrogate_logits": surrogate_logits(bank, head, embeddings),
        "contributions": contributions,
        "concept_vectors": bank.vectors[0] if bank.shared else bank.vectors,
        "importances": bank.importances,
        "projection": np.array(bank.projection.name),
        **bank.projection.parameters(),
    }
