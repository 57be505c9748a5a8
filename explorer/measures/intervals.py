"""Bootstrap intervals for a mean over images."""

from typing import NamedTuple

import numpy as np

from explorer.arrays import Array

RESAMPLES = 2000
_RESAMPLES_AT_ONCE = 100


class Estimate(NamedTuple):
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float


def bootstrap_mean(values: Array, seed: int = 0) -> Estimate:
    """The percentile interval from resampling the (N,) values with replacement."""
    random, shape = np.random.default_rng(seed), (_RESAMPLES_AT_ONCE, len(values))
    means = [
        values[random.integers(len(values), size=shape)].mean(axis=1, dtype=np.float64)
        for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE)
    ]
    low, high = np.percentile(means, [2.5, 97.5])
    return Estimate(float(values.mean(dtype=np.float64)), float(low), float(high))
