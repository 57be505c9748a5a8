"""A bank's SURF scores: for each held-out image, and summarised over the balanced ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Bank
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.measures.surf import METRICS
from explorer.models.head import Head

_IMAGES_AT_ONCE = 256


@dataclass(frozen=True)
class Summary:
    """Figures over the evaluation images.

    Attributes:
        metrics: SURF's four, and the logit error on the predicted class ("mae_predicted") and
            on all others ("mae_others").
        directions: Mean over classes of the dimensions that the surrogate can use.
        short_classes: How many classes have fewer than K concepts.
    """

    metrics: Mapping[str, Estimate]
    directions: float
    short_classes: int
    facts: Mapping[str, float]

    @classmethod
    def from_stored(cls, details: Mapping[str, Any]) -> Self:
        metrics = {name: Estimate(*values) for name, values in details["metrics"].items()}
        return cls(metrics, details["directions"], details["short_classes"], details["facts"])


@dataclass(frozen=True)
class ImageScores:
    """(H,) arrays, in the order of the held-out images."""

    mae: Array
    emd: Array
    surrogate_predictions: Array


def surrogate_logits(bank: Bank, head: Head, embeddings: Array) -> Array:
    """(N, D) to (N, T), in batches."""
    batches = np.split(embeddings, range(_IMAGES_AT_ONCE, len(embeddings), _IMAGES_AT_ONCE))
    return np.concatenate([bank.surrogate_logits(batch, head.bias) for batch in batches])


def score_bank(
    bank: Bank, k: int, head: Head, embeddings: Array, balanced: Array
) -> tuple[Arrays, Summary]:
    """Score (H, D) held-out embeddings, of which the mask `balanced` marks the evaluation set."""
    model, surrogate = head.logits(embeddings), surrogate_logits(bank, head, embeddings)
    values = {name: metric(model, surrogate) for name, metric in METRICS.items()}
    errors = np.abs(model - surrogate)
    values["mae_predicted"] = errors[np.arange(len(model)), model.argmax(axis=1)]
    values["mae_others"] = (errors.sum(axis=1) - values["mae_predicted"]) / (model.shape[1] - 1)
    summary = Summary(
        metrics={name: bootstrap_mean(value[balanced]) for name, value in values.items()},
        directions=float(bank.spans.mean()),
        short_classes=int(((bank.usage > 0).sum(axis=1) < k).sum()),
        facts=bank.facts,
    )
    arrays = {name: values[name].astype(np.float32) for name in ("mae", "emd")}
    return arrays | {"surrogate_predictions": surrogate.argmax(axis=1).astype(np.int32)}, summary
