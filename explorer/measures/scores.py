"""A bank's SURF scores: for each held-out image, and summarised over the scored ones."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Bank
from explorer.concepts.explanation import unillustrated_share
from explorer.data.output_types import CLASSES, OutputType
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.measures.metrics import METRICS, Metric, metrics_of
from explorer.models.layers import Readout

_IMAGES_AT_ONCE = 128
# The name under which each image's highest surrogate output is kept, beside its metrics.
CHOICES = "surrogate_predictions"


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
    directions: float = 0
    short_classes: int = 0
    facts: Mapping[str, float] = field(default_factory=dict)
    has_offset: bool = False

    @property
    def measured(self) -> dict[str, Metric]:
        """Return, by name, those of its metrics that are measured on each image."""
        return {
            name: each for name, each in METRICS.items() if each.measure and name in self.metrics
        }

    def of_bank(self, bank: Bank, k: int) -> Self:
        """Return a copy with the bank's own facts. A class with under `k` concepts is short."""
        return replace(
            self,
            directions=float(bank.spans.mean()),
            short_classes=int(((bank.usage > 0).sum(axis=1) < k).sum()),
            facts=bank.facts,
            has_offset=bank.offset is not None,
        )

    @classmethod
    def from_stored(cls, details: Mapping[str, Any]) -> Self:
        """Read a summary from the details of a stored file of scores."""
        metrics = {name: Estimate(*values) for name, values in details["metrics"].items()}
        return cls(**{**details, "metrics": metrics})


class PairedOutputs(NamedTuple):
    """Some images' (N, C) outputs, and (N,) figures of theirs that need more than those."""

    model: Array
    surrogate: Array
    others: Mapping[str, Array] = {}


class Batch(NamedTuple):
    """Some images' pooled `embeddings` (N, D), and the model's true `logits` (N, C).

    `presence` (N, K) is as `Bank.presence` gives it.
    """

    embeddings: Array
    logits: Array
    presence: Array | None = None


def bank_answers(
    bank: Bank, readout: Readout, images: Iterable[Batch], outputs: OutputType
) -> Iterator[PairedOutputs]:
    """Yield the bank's outputs beside the model's, a few images at a time."""
    for given in images:
        for start in range(0, len(given.logits), _IMAGES_AT_ONCE):
            run = slice(start, start + _IMAGES_AT_ONCE)
            presence = None if given.presence is None else given.presence[run]
            batch = Batch(given.embeddings[run], given.logits[run], presence)
            others = {}
            if bank.pictured is not None and outputs.exclusive:
                shares = leading_shares(bank.pictured, readout, batch)
                others["unillustrated_predicted"] = shares[:, 0]
                others["unillustrated_rivals"] = shares[:, 1:].mean(axis=1)
            surrogate = bank.surrogate_logits(batch.embeddings, readout.bias, presence)
            yield PairedOutputs(batch.logits, surrogate, others)


def score_answers(
    answers: Iterable[PairedOutputs],
    outputs: OutputType = CLASSES,
    *,
    scored: Array | slice = slice(None),
    strata: Array | None = None,
    labels: Array | None = None,
) -> tuple[Arrays, Summary]:
    """Return N images' (N,) metrics and `CHOICES`, and their summary over the `scored` ones.

    The scored images' `strata` weigh the same. `labels` (N,) are true classes, or -1 to leave an
    image out of the figures on mistakes.
    """
    batches, start = [], 0
    for each in answers:
        end = start + len(each.model)
        batches.append(_image_values(each, outputs, None if labels is None else labels[start:end]))
        start = end
    values = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    choices, two_cards = values.pop(CHOICES), values.pop("two_cards", np.empty(0))
    metrics = {name: bootstrap_mean(value[scored], strata) for name, value in values.items()}
    if len(two_cards):
        metrics["two_cards"] = bootstrap_mean(two_cards)
    arrays = {name: _in_smallest_type(values[name]) for name in metrics_of(outputs)}
    return arrays | {CHOICES: _in_smallest_type(choices)}, Summary(metrics)


def leading_shares(pictured: Array, readout: Readout, batch: Batch) -> Array:
    """Return the (N, 3) unillustrated shares of the model's first three choices.

    `pictured` holds the (C, K, D) factors that the cards show.
    """
    choices = np.argsort(-batch.logits, axis=1)[:, :3]
    shares = np.empty(choices.shape)
    for target in np.unique(choices):
        images, places = np.nonzero(choices == target)
        shares[images, places] = unillustrated_share(
            pictured[target], readout.weight[target], batch.embeddings[images]
        )
    return shares


def _image_values(answers: PairedOutputs, outputs: OutputType, labels: Array | None) -> Arrays:
    model, surrogate, others = answers
    values = {name: metric(model, surrogate) for name, metric in metrics_of(outputs).items()}
    if outputs.exclusive:
        errors, predicted = np.abs(model - surrogate), model.argmax(axis=1)
        values["mae_predicted"] = errors[np.arange(len(model)), predicted]
        values["mae_others"] = (errors.sum(axis=1) - values["mae_predicted"]) / (model.shape[1] - 1)
        if labels is not None:
            wrong = np.flatnonzero((labels >= 0) & (labels != predicted))
            higher = surrogate[wrong, predicted[wrong]] > surrogate[wrong, labels[wrong]]
            values["two_cards"] = 100.0 * higher
    return values | dict(others) | {CHOICES: surrogate.argmax(axis=1)}


def _in_smallest_type(values: Array) -> Array:
    """In the smallest type that holds whole numbers, or else in float32."""
    is_whole = values.min() >= 0 and (values == values.round()).all()
    return values.astype(np.min_scalar_type(int(values.max())) if is_whole else np.float32)
