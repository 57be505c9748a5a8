"""The classifier's final linear layer, and training a new one. Importable without torch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from explorer.arrays import Array
from explorer.data.output_types import OutputType
from explorer.models.layers import Readout

# Centred embeddings are scaled to this root-mean-square length, so one penalty suits any network.
_LENGTH = 10
_CONSTANT_LOGIT = 10.0


@dataclass(frozen=True)
class Head(Readout):
    """The final linear layer. It is the only readout that gives the model's true outputs."""

    def logits(self, embeddings: Array) -> Array:
        """Return the (..., C) logits W h + b of (..., D) embeddings, in float64."""
        return embeddings.astype(np.float64) @ self._wide_weight.T + self.bias

    @cached_property
    def _wide_weight(self) -> Array:
        """For a few embeddings, converting the weights takes longer than using them."""
        return self.weight.astype(np.float64)


def with_two_rows(head: Head) -> Head:
    """Return a head of one logit z as a head of the logits 0 and z, whose softmax is z's
    sigmoid."""
    return Head(*(np.concatenate([0 * part, part]) for part in (head.weight, head.bias)))


def train_head(embeddings: Array, targets: Array, outputs: OutputType) -> Head:
    """Train a head on (N, D) embeddings, for (N,) class numbers or (N, C) attributes or amounts.

    Classes and attributes get class-balanced logistic regression with an L2 penalty (C = 1).
    Amounts get ridge regression, with the penalty chosen by leave-one-out error.
    Each output is fitted on the images whose value for it is known, and not NaN.
    """
    centre = embeddings.mean(axis=0, dtype=np.float64)
    spread = np.sqrt(np.square(embeddings - centre).sum(axis=1).mean())
    scale = _LENGTH / spread if spread else 1.0
    inputs = (embeddings - centre) * scale
    if outputs.exclusive:
        weight, bias = _logistic(inputs, targets)
        if len(weight) == 1:
            weight, bias = (np.concatenate([-part, part]) / 2 for part in (weight, bias))
    elif not outputs.discrete and not np.isnan(targets).any():
        weight, bias = _ridge(inputs, targets)
    else:
        fit = _logistic if outputs.discrete else _ridge
        columns = zip(targets.T, ~np.isnan(targets.T), strict=True)
        rows = [fit(inputs[known], column[known]) for column, known in columns]
        weight, bias = map(np.concatenate, zip(*rows, strict=True))
    weight = weight * scale
    return Head(weight.astype(np.float32), (bias - weight @ centre).astype(np.float32))


def _ridge(inputs: Array, targets: Array) -> tuple[Array, Array]:
    from sklearn.linear_model import RidgeCV

    ridge = RidgeCV(alphas=np.logspace(-1, 4, 11)).fit(inputs, targets)
    return np.atleast_2d(ridge.coef_), np.atleast_1d(ridge.intercept_)


def _logistic(inputs: Array, targets: Array) -> tuple[Array, Array]:
    from sklearn.linear_model import LogisticRegression

    if len(np.unique(targets)) == 1:
        return np.zeros((1, inputs.shape[1])), _CONSTANT_LOGIT * (2 * targets[:1] - 1)
    fitted = LogisticRegression(class_weight="balanced", max_iter=500).fit(inputs, targets)
    return fitted.coef_, fitted.intercept_
