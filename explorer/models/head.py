"""The classifier's final linear layer, in NumPy."""

from dataclasses import dataclass

import numpy as np

from explorer.arrays import Array
from explorer.models.layers import Readout


@dataclass(frozen=True)
class Head(Readout):
    """The final linear layer. It is the only readout that gives the model's true outputs."""

    def logits(self, embeddings: Array) -> Array:
        """Return the (..., C) logits W h + b of (..., D) embeddings, in float64."""
        return embeddings.astype(np.float64) @ self.weight.astype(np.float64).T + self.bias


def with_two_rows(head: Head) -> Head:
    """Return a head of one logit z as a head of the logits 0 and z, whose softmax is z's
    sigmoid."""
    return Head(*(np.concatenate([0 * part, part]) for part in (head.weight, head.bias)))
