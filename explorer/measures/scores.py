"""A bank's SURF scores: for each held-out image, and summarised over the scored ones."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from explorer.arrays import Array, Arrays
from explorer.concepts.bank import Bank
from explorer.concepts.explanation import unillustrated_share
from explorer.data.output_types import CLASSES, OutputType
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.measures.surf import metrics_of
from explorer.models.layers import Readout

_IMAGES_AT_ONCE = 256
# Starts the names of the stored errors on validation images.
ADVISING = "advising_"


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
    has_offset: bool = False

    @classmethod
    def from_stored(cls, details: Mapping[str, Any]) -> Self:
        metrics = {name: Estimate(*values) for name, values in details["metrics"].items()}
        return cls(**{**details, "metrics": metrics})


@dataclass(frozen=True)
class ImageScores:
    """(H,) arrays, in the order of the held-out images."""

    mae: Array
    surrogate_predictions: Array
    emd: Array | None = None
    agreement: Array | None = None
    rank_corr: Array | None = None

    @classmethod
    def from_stored(cls, arrays: Arrays) -> Self:
        arrays = {name: each for name, each in arrays.items() if not name.startswith(ADVISING)}
        # Stored in the narrowest type, in which arithmetic on classes would overflow.
        predictions = arrays["surrogate_predictions"].astype(np.int32)
        return cls(**arrays | {"surrogate_predictions": predictions})


class Batch(NamedTuple):
    """Some images' pooled `embeddings` (N, D), and the model's true `logits` (N, C)."""

    embeddings: Array
    logits: Array


def surrogate_logits(bank: Bank, readout: Readout, embeddings: Array) -> Array:
    """(N, D) to (N, T), in batches."""
    if not len(embeddings):
        return np.empty((0, len(bank.targets)))
    parts = _parts(embeddings)
    return np.concatenate([bank.surrogate_logits(part, readout.bias) for part in parts])


def score_bank(
    bank: Bank,
    readout: Readout,
    images: Iterable[Batch],
    *,
    scored: Array,
    strata: Array | None = None,
    k: int = 0,
    outputs: OutputType = CLASSES,
    labels: Array | None = None,
) -> tuple[Arrays, Summary]:
    """Each of H held-out images' errors, and their summary over those that `scored` marks.

    The scored images' `strata` weigh the same. A class with fewer than `k` concepts counts as
    short. `labels` (H,) are the true classes.
    """
    labels = np.full(len(scored), -1) if labels is None else labels
    batches, start = [], 0
    for given in images:
        for batch in map(Batch, _parts(given.embeddings), _parts(given.logits)):
            end = start + len(batch.logits)
            batches.append(_image_values(bank, readout, batch, outputs, labels[start:end]))
            start = end
    values = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    predictions = values.pop("surrogate_predictions")
    two_cards = values.pop("two_cards", np.empty(0))
    metrics = {name: bootstrap_mean(value[scored], strata) for name, value in values.items()}
    if len(two_cards):
        metrics["two_cards"] = bootstrap_mean(two_cards)
    summary = Summary(
        metrics=metrics,
        directions=float(bank.spans.mean()),
        short_classes=int(((bank.usage > 0).sum(axis=1) < k).sum()),
        facts=bank.facts,
        has_offset=bank.offset is not None,
    )
    kept = values.keys() & {"mae", "emd", "agreement", "rank_corr"}
    arrays = {name: values[name].astype(np.float32) for name in sorted(kept)}
    narrowest = np.min_scalar_type(predictions.max())
    return arrays | {"surrogate_predictions": predictions.astype(narrowest)}, summary


def leading_shares(pictured: Array, readout: Readout, batch: Batch) -> Array:
    """(N, 3) unillustrated shares of the model's first three choices, from (C, K, D) factors."""
    choices = np.argsort(-batch.logits, axis=1)[:, :3]
    shares = np.empty(choices.shape)
    for target in np.unique(choices):
        images, places = np.nonzero(choices == target)
        shares[images, places] = unillustrated_share(
            pictured[target], readout.weight[target], batch.embeddings[images]
        )
    return shares


def _image_values(
    bank: Bank, readout: Readout, batch: Batch, outputs: OutputType, labels: Array
) -> Arrays:
    model, surrogate = batch.logits, bank.surrogate_logits(batch.embeddings, readout.bias)
    values = {name: metric(model, surrogate) for name, metric in metrics_of(outputs).items()}
    if outputs.exclusive:
        errors = np.abs(model - surrogate)
        values["mae_predicted"] = errors[np.arange(len(model)), model.argmax(axis=1)]
        values["mae_others"] = (errors.sum(axis=1) - values["mae_predicted"]) / (model.shape[1] - 1)
        predicted = model.argmax(axis=1)
        wrong = np.flatnonzero((labels >= 0) & (labels != predicted))
        taller = surrogate[wrong, predicted[wrong]] > surrogate[wrong, labels[wrong]]
        values["two_cards"] = 100.0 * taller
        if bank.pictured is not None:
            shares = leading_shares(bank.pictured, readout, batch)
            values["unillustrated_predicted"] = shares[:, 0]
            values["unillustrated_rivals"] = shares[:, 1:].mean(axis=1)
    return values | {"surrogate_predictions": surrogate.argmax(axis=1)}


def _parts(rows: Array) -> list[Array]:
    return np.split(rows, range(_IMAGES_AT_ONCE, len(rows), _IMAGES_AT_ONCE))
