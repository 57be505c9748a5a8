"""Means over images in which every class weighs the same, and their bootstrap intervals."""

from typing import NamedTuple

import numpy as np

from explorer.arrays import Array

RESAMPLES = 2000
_DRAWS_AT_ONCE = 2**23


class Estimate(NamedTuple):
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float


def balanced_accuracy(predictions: Array, labels: Array) -> float:
    """Return the mean, over the classes in (N,) labels, of the share predicted rightly."""
    return float(np.mean([(predictions[labels == c] == c).mean() for c in np.unique(labels)]))


def balancing_weights(strata: Array) -> Array:
    """Return (N,) weights with a mean of 1 that give each of the (N,) strata the same total."""
    _, stratum, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    return len(strata) / (len(sizes) * sizes[stratum])


def bootstrap_mean(values: Array, strata: Array | None = None, seed: int = 0) -> Estimate:
    """Return the mean of the strata's means of (N,) values, and its 95% percentile interval.

    Each stratum is resampled on its own. Without `strata` (N,), all the values are one.
    """
    values = values.astype(np.float64)
    groups = [values] if strata is None else [values[strata == each] for each in np.unique(strata)]
    mean = float(_mean_of_means(*groups))
    if values.min() == values.max():
        return Estimate(mean, mean, mean)
    if len(groups) > 1:
        spread = values.std(ddof=1)
        groups = [_widened(group, spread) for group in groups]
    # These are the draws of scipy.stats.bootstrap, which takes a second to import.
    random, step, means = np.random.default_rng(seed), max(1, _DRAWS_AT_ONCE // len(values)), []
    for start in range(0, RESAMPLES, step):
        count = min(step, RESAMPLES - start)
        drawn = (group[random.integers(len(group), size=(count, len(group)))] for group in groups)
        means.append(_mean_of_means(*drawn))
    interval = np.percentile(np.concatenate(means), [2.5, 97.5])
    return Estimate(mean, *np.clip(interval, values.min(), values.max()).tolist())


def _mean_of_means(*groups: Array) -> Array:
    return np.mean([group.mean(axis=-1) for group in groups], axis=0)


def _widened(group: Array, spread: float) -> Array:
    """Values with the group's mean, whose resampled mean varies as a new sample's would.

    Resampling n values gives only (n - 1) / n of that variance (Rao and Wu, 1988). A lone value
    gives none, so it borrows the `spread` of all the values.
    """
    if len(group) == 1:
        return group + np.sqrt(2) * spread * np.array([-1, 1])
    return group.mean() + (group - group.mean()) * np.sqrt(len(group) / (len(group) - 1))
