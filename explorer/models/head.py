"""The classifier's final linear layer, in NumPy."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Array
from explorer.models.layers import Readout


@dataclass(frozen=True)
class Head(Readout):
    """The last layer's readout, which is the only one that gives the model's true outputs."""

    def logits(self, embeddings: Array) -> Array:
        """y = W h + b: (..., D) embeddings to (..., C) logits, in float64."""
        return embeddings.astype(np.float64) @ self.weight.astype(np.float64).T + self.bias


def with_two_rows(head: Head) -> Head:
    """One logit z as the two logits 0 and z, whose softmax is its sigmoid."""
    return Head(*(np.concatenate([0 * part, part]) for part in (head.weight, head.bias)))
