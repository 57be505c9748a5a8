"""From logits to probabilities. SciPy's versions would add its import to every start."""

import numpy as np

from explorer.arrays import Array


def sigmoid(logits: Array) -> Array:
    """1 / (1 + exp(-y)), for each logit on its own."""
    return (1 + np.tanh(logits / 2)) / 2


def softmax(logits: Array) -> Array:
    """Probabilities along the last axis."""
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)
