"""The classifier's own accuracy."""

import numpy as np

from explorer.arrays import Array


def balanced_accuracy(predictions: Array, labels: Array) -> float:
    """The mean, over the classes present, of the share of their images predicted rightly."""
    return float(np.mean([(predictions[labels == c] == c).mean() for c in np.unique(labels)]))
