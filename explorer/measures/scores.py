"""A bank's SURF scores: for each held-out image, and summarised over the balanced ones."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Bank
from explorer.concepts.explanation import unillustrated_share
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.measures.surf import TASK_METRICS
from explorer.models.head import Head

_IMAGES_AT_ONCE = 256


@dataclass(frozen=True)
class Summary:
    """Figures over the evaluation images.

    Attributes:
        metrics: SURF's for the task. With classes, also the logit error on the predicted class
            ("mae_predicted") and on all others ("mae_others"); "two_cards", the percentage of
            all held-out mistakes on which the prediction's total beats the true class's; and
            "unillustrated_predicted" and "unillustrated_rivals", where the bank defines them.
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
    surrogate_predictions: Array
    emd: Array | None = None
    agreement: Array | None = None


def surrogate_logits(bank: Bank, head: Head, embeddings: Array) -> Array:
    """(N, D) to (N, T), in batches."""
    return np.concatenate([bank.surrogate_logits(part, head.bias) for part in _batches(embeddings)])


def score_bank(
    bank: Bank,
    k: int,
    head: Head,
    embeddings: Iterable[Array],
    balanced: Array,
    labels: Array | None = None,
) -> tuple[Arrays, Summary]:
    """Score H held-out embeddings, given in batches. The mask `balanced` marks those evaluated."""
    labels = np.full(len(balanced), -1) if labels is None else labels
    batches, start = [], 0
    for batch in (part for given in embeddings for part in _batches(given)):
        batches.append(_image_values(bank, head, batch, labels[start : start + len(batch)]))
        start += len(batch)
    values = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    predictions = values.pop("surrogate_predictions")
    two_cards = values.pop("two_cards", np.empty(0))
    metrics = {name: bootstrap_mean(value[balanced]) for name, value in values.items()}
    if len(two_cards):
        metrics["two_cards"] = bootstrap_mean(two_cards)
    summary = Summary(
        metrics=metrics,
        directions=float(bank.spans.mean()),
        short_classes=int(((bank.usage > 0).sum(axis=1) < k).sum()),
        facts=bank.facts,
    )
    kept = values.keys() & {"mae", "emd", "agreement"}
    arrays = {name: values[name].astype(np.float32) for name in sorted(kept)}
    return arrays | {"surrogate_predictions": predictions.astype(np.int32)}, summary


def leading_shares(pictured: Array, head: Head, embeddings: Array) -> Array:
    """(N, 3) unillustrated shares of the model's first three choices, from (C, K, D) factors."""
    choices = np.argsort(-head.logits(embeddings), axis=1)[:, :3]
    shares = np.empty(choices.shape)
    for target in np.unique(choices):
        images, places = np.nonzero(choices == target)
        shares[images, places] = unillustrated_share(
            pictured[target], head.weight[target], embeddings[images]
        )
    return shares


def _image_values(bank: Bank, head: Head, embeddings: Array, labels: Array) -> Arrays:
    model, surrogate = head.logits(embeddings), bank.surrogate_logits(embeddings, head.bias)
    values = {name: metric(model, surrogate) for name, metric in TASK_METRICS[head.task].items()}
    if head.task == "classes":
        errors = np.abs(model - surrogate)
        values["mae_predicted"] = errors[np.arange(len(model)), model.argmax(axis=1)]
        values["mae_others"] = (errors.sum(axis=1) - values["mae_predicted"]) / (len(head.bias) - 1)
        predicted = model.argmax(axis=1)
        wrong = np.flatnonzero((labels >= 0) & (labels != predicted))
        taller = surrogate[wrong, predicted[wrong]] > surrogate[wrong, labels[wrong]]
        values["two_cards"] = 100.0 * taller
        if bank.pictured is not None:
            shares = leading_shares(bank.pictured, head, embeddings)
            values["unillustrated_predicted"] = shares[:, 0]
            values["unillustrated_rivals"] = shares[:, 1:].mean(axis=1)
    return values | {"surrogate_predictions": surrogate.argmax(axis=1)}


def _batches(embeddings: Array) -> list[Array]:
    return np.split(embeddings, range(_IMAGES_AT_ONCE, len(embeddings), _IMAGES_AT_ONCE))
