"""SURF on plain arrays, with neither torch nor Streamlit."""

import numpy as np
from numpy.typing import ArrayLike

from explorer.concepts.given import checked, given_bank
from explorer.data.listing import TASKS, TaskKind
from explorer.errors import UserError
from explorer.measures.intervals import Estimate
from explorer.measures.scores import score_bank
from explorer.measures.surf import TASK_METRICS
from explorer.models.head import Head


def surf_score(
    embeddings: ArrayLike,
    head_weight: ArrayLike,
    head_bias: ArrayLike,
    concept_vectors: ArrayLike,
    importances: ArrayLike,
    *,
    projection: str = "linear",
    task: TaskKind = "classes",
    ridge: float = 0.0,
    encoder: ArrayLike | None = None,
    encoder_bias: ArrayLike | None = None,
    active: int | None = None,
) -> dict[str, Estimate]:
    """Compare ŷ_c = b_c + Σ_k α_ck · P_c(h)_k with y = W h + b.

    Args:
        embeddings: (N, D) inputs h of the final linear layer.
        head_weight, head_bias: (C, D) and (C,).
        concept_vectors: (C, K, D), or (M, D) if all classes share them.
        importances: (C, K), or (C, M).
        projection: P: "linear" (dot products), "nnls" (with `ridge`), or for shared concepts
            "topk" (with `encoder` (M, D), `encoder_bias` (M,) and `active`).

    Returns:
        Each of the task's metrics as (mean, low, high), with a 95% bootstrap interval over images.
    """
    arrays = dict(locals())
    if task not in TASKS:
        raise UserError(f"There is no task {task!r}; choose from {', '.join(TASKS)}.")
    weight = checked(arrays, "head_weight", {"C": None, "D": None})
    count, width = weight.shape
    head = Head(weight, checked(arrays, "head_bias", {"C": count}), task)
    rows = checked(arrays, "embeddings", {"N": None, "D": width})
    if not rows.size or count < 1 + (task == "classes"):
        raise UserError("SURF needs an image and two classes; for one output, give the task.")
    bank = given_bank(arrays, [str(target) for target in range(count)], width)
    _, summary = score_bank(bank, 0, head, [rows], np.ones(len(rows), dtype=bool))
    return {name: summary.metrics[name] for name in TASK_METRICS[task]}
