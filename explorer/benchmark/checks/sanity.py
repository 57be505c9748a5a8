"""The paper's sanity check: can a measure tell a perfect explanation from a random one?"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from explorer.arrays import Array
from explorer.benchmark import paper
from explorer.benchmark.paper import HIDDEN_UNITS
from explorer.concepts.bank import Bank
from explorer.measures.intervals import balancing_weights
from explorer.measures.metrics import METRICS
from explorer.methods.base import Source
from explorer.methods.controls import SANITY_CONTROLS
from explorer.models.head import Head
from explorer.storage.kinds import Kind
from explorer.storage.tasks import Result, Task, remaining
from explorer.workspace.kinds import Input
from explorer.workspace.workspace import Workspace

SEEDS = 10
TRAINED_SEEDS = 3
SANITY = Kind(name="sanity", path="checks/sanity-{}.safetensors", needs=(Input.HEAD,), revision=1)
_TRAINING_IMAGES_A_CLASS = 20


@dataclass(frozen=True)
class SanityRow:
    """One surrogate: its cost for one image at K = 1, and its mean metrics for each control."""

    surrogate: str
    seeds: int
    parameters: int
    flops: int
    results: Mapping[str, Mapping[str, float]]


def ice_eval_logits(bank: Bank, head: Head, embeddings: Array) -> Array:
    """Return ICE-Eval's (N, C) logits, ŷ_c = w_c·(Σ_k P_k v_k) + b_c, from (N, D) embeddings.

    They never look at the importances.
    """
    head_weights = np.einsum("ckd,cd->ck", bank.vectors, head.weight, dtype=np.float64)
    return (bank.scores(embeddings) * head_weights).sum(axis=-1) + head.bias


def norm_l1(model: Array, surrogate: Array, labels: Array) -> Array:
    """Return ICE's (N,) metric, |y_t - ŷ_t| / |y_t| at each image's true class t."""
    at_truth = np.arange(len(labels)), labels
    return np.abs(model[at_truth] - surrogate[at_truth]) / np.abs(model[at_truth])


def sanity_check(
    banks: Mapping[str, Sequence[Bank]],
    head: Head,
    training: Array,
    evaluation: Array,
    labels: Array,
) -> list[SanityRow]:
    """Score each control's K = 1 banks, one a seed, with SURF and the older surrogates.

    `training` and `evaluation` are pooled embeddings, and `labels` belong to the second.
    """
    from explorer.benchmark.checks.trained_surrogate import Loss, trained_logits

    model, (classes, width) = head.logits(evaluation), head.weight.shape
    trained: dict[object, Array] = {}

    def c_shap_eval(loss: Loss, bank: Bank, seed: int) -> Array:
        # It sees only the concepts' scores, so banks that differ in α alone share a network.
        key = (loss, seed, bank.vectors.tobytes())
        if key not in trained:
            seen, unseen = (bank.scores(part)[..., 0] for part in (training, evaluation))
            trained[key] = trained_logits(seen, head.logits(training), unseen, loss, seed)
        return trained[key]

    network = (
        TRAINED_SEEDS,
        2 * HIDDEN_UNITS + (HIDDEN_UNITS + 1) * width,
        2 * classes * (HIDDEN_UNITS + HIDDEN_UNITS * width + width),
    )
    surrogates = [
        ("SURF", (SEEDS, 0, 2 * classes), lambda b, _: b.surrogate_logits(evaluation, head.bias)),
        (
            "ICE-Eval",
            (SEEDS, 0, 3 * classes * width),
            lambda b, _: ice_eval_logits(b, head, evaluation),
        ),
        ("C-SHAP-Eval (CE)", network, partial(c_shap_eval, "cross-entropy")),
        ("C-SHAP-Eval (L1)", network, partial(c_shap_eval, "l1")),
    ]
    metrics = {name: METRICS[name] for name in paper.TABLED} | {
        "norm_l1": partial(norm_l1, labels=labels)
    }
    rows, weights = [], balancing_weights(labels)
    for name, (seeds, parameters, flops), logits_of in surrogates:
        results = {}
        for control, by_seed in banks.items():
            runs = [logits_of(by_seed[seed], seed) for seed in range(seeds)]  # type: ignore[operator]
            results[control] = {
                key: float(np.mean([metric(model, run) * weights for run in runs]))
                for key, metric in metrics.items()
            }
        rows.append(SanityRow(name, seeds, parameters, flops, results))
    return rows


def sanity_rows(workspace: Workspace) -> list[SanityRow]:
    """Return the sanity check's row for each surrogate, running the check if need be."""
    _, details = sanity_task(workspace).result()
    return [SanityRow(**row) for row in details["rows"]]


def sanity_plan(workspace: Workspace) -> list[Task]:
    """Return the work that is left before the sanity check can be read."""
    if (task := sanity_task(workspace)).done:
        return []
    images = [*_training_images(workspace), *workspace.images.scored]
    return remaining([*workspace.embeddings.tasks(images), task])


def sanity_task(workspace: Workspace) -> Task:
    """Return the task that runs `sanity_check` on a workspace's head and images."""

    def check() -> Result:
        head, evaluation = workspace.head, workspace.images.scored
        layer = workspace.model.last_layer
        sources = [Source(layer=layer, readout=head, seed=seed) for seed in range(SEEDS)]
        banks = {
            control.name: [control.fit(source, {}, 1) for source in sources]
            for control in SANITY_CONTROLS
        }
        embeddings = map(workspace.embeddings.pooled, (_training_images(workspace), evaluation))
        training, held_out = embeddings
        rows = sanity_check(banks, head, training, held_out, workspace.images.labels[evaluation])
        return {}, {"rows": [asdict(row) for row in rows]}

    key = SANITY.key(workspace.inputs, [control.revision for control in SANITY_CONTROLS])
    seconds = 5 + 0.4 * len(workspace.images.classes)
    return Task(workspace.store, SANITY.file(key), "Checking", seconds, check)


def _training_images(workspace: Workspace) -> Array:
    return workspace.images.first_of_each_class(_TRAINING_IMAGES_A_CLASS, "train")
