"""SURF on plain arrays, with neither torch nor Streamlit."""

from numpy.typing import ArrayLike

from explorer.concepts.given import checked_array, given_bank
from explorer.concepts.projections import Pursuit
from explorer.data.output_types import TaskKind, output_type_named
from explorer.errors import UserError
from explorer.measures.intervals import Estimate
from explorer.measures.metrics import metrics_of
from explorer.measures.scores import Batch, bank_answers, score_answers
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
    threshold: ArrayLike | None = None,
    active: int | None = None,
    input_mean: ArrayLike | None = None,
    input_scale: ArrayLike | None = None,
    decoder_bias: ArrayLike | None = None,
    metric: ArrayLike | None = None,
    presence: ArrayLike | None = None,
) -> dict[str, Estimate]:
    """Compare ŷ_c = b_c + Σ_k α_ck · P_c(h)_k with y = W h + b.

    Args:
        embeddings: (N, D) inputs h of the final linear layer.
        head_weight, head_bias: (C, D) and (C,).
        concept_vectors: (C, K, D), or (M, D) if all classes share them.
        importances: (C, K), or (C, M).
        projection: P: "linear" (dot products), "nnls" (with `ridge`), or for shared concepts
            "topk" (with `encoder` (M, D), `encoder_bias` (M,) and `active`), "jumprelu" (with
            `threshold` (M,) in place of `active`) or "pursuit" (with `active`).
        input_mean, input_scale, decoder_bias: As in `Concepts`.
        metric, presence: For "pursuit", the (R, D) and (N, M) arrays that `export` writes.

    Returns:
        Each of the task's metrics as (mean, low, high), with a 95% bootstrap interval over images.
    """
    arrays = {
        "embeddings": embeddings,
        "head_weight": head_weight,
        "head_bias": head_bias,
        "concept_vectors": concept_vectors,
        "importances": importances,
        "projection": projection,
        "ridge": ridge,
        "encoder": encoder,
        "encoder_bias": encoder_bias,
        "threshold": threshold,
        "active": active,
        "input_mean": input_mean,
        "input_scale": input_scale,
        "decoder_bias": decoder_bias,
        "metric": metric,
        "presence": presence,
    }
    outputs = output_type_named(task)
    weight = checked_array(arrays, "head_weight", {"C": None, "D": None})
    count, width = weight.shape
    head = Head(weight, checked_array(arrays, "head_bias", {"C": count}))
    rows = checked_array(arrays, "embeddings", {"N": None, "D": width})
    if not rows.size or count < (2 if outputs.exclusive else 1):
        raise UserError("SURF needs an image and two classes; for one output, give the task.")
    bank = given_bank(arrays, [str(target) for target in range(count)], weight)
    if (metric is not None or presence is not None) and not isinstance(bank.projection, Pursuit):
        raise UserError('Only projection="pursuit" reads a metric or a presence; leave them out.')
    shape = {"N": len(rows), "M": bank.vectors.shape[1]}
    present = None if presence is None else checked_array(arrays, "presence", shape)
    answers = bank_answers(bank, head, [Batch(rows, head.logits(rows), present)], outputs)
    _, summary = score_answers(answers, outputs)
    return {name: summary.metrics[name] for name in metrics_of(outputs)}
