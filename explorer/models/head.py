"""The classifier's final linear layer, in NumPy."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Array
from explorer.data.listing import TaskKind


@dataclass(frozen=True)
class Head:
    """y = W h + b, with `weight` W (C, D) and `bias` b (C,)."""

    weight: Array
    bias: Array
    task: TaskKind = "classes"

    def logits(self, embeddings: Array) -> Array:
        """(..., D) embeddings to (..., C) logits, in float64."""
        return embeddings.astype(np.float64) @ self.weight.T + self.bias

    def probabilities(self, logits: Array) -> Array:
        """The softmax over classes, or each attribute's sigmoid. A regression has none."""
        return softmax(logits) if self.task == "classes" else sigmoid(logits)


def sigmoid(logits: Array) -> Array:
    return (1 + np.tanh(logits / 2)) / 2


def softmax(logits: Array) -> Array:
    """Probabilities along the last axis. SciPy's would add its import to every start."""
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)
