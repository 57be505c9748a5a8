"""Comparing two banks on the same images, which cancels how hard each image is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array
from explorer.measures.intervals import bootstrap_mean

FLIPS = 20_000
_SIGNS_AT_ONCE = 2**22


class Difference(NamedTuple):
    """A mean difference, its 95% interval, and the two-sided p-value of there being none."""

    mean: float
    low: float
    high: float
    p: float


def paired_difference(first: Array, second: Array, seed: int = 0) -> Difference:
    """The mean of first - second over (N,) images, with a bootstrap interval and `sign_flip_p`."""
    differences = first.astype(np.float64) - second
    return Difference(*bootstrap_mean(differences, seed), sign_flip_p(differences, seed))


def sign_flip_p(differences: Array, seed: int = 0) -> float:
    """How often random signs give these (N,) differences a sum as far from zero as their own.

    The observed signs count as one draw, so the least value is 1 / (FLIPS + 1).
    """
    random, observed = np.random.default_rng(seed), abs(differences.sum())
    # Sums that are equal but for rounding are ties, and count against the difference.
    threshold = observed - 1e-9 * np.abs(differences).sum()
    step, as_far = max(1, _SIGNS_AT_ONCE // len(differences)), 0
    for start in range(0, FLIPS, step):
        kept = random.integers(2, size=(min(step, FLIPS - start), len(differences)), dtype=bool)
        as_far += int((np.abs(2 * (kept @ differences) - differences.sum()) >= threshold).sum())
    return (as_far + 1) / (FLIPS + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given: max over j ≤ i of (m - j + 1)·p_(j)."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values, dtype=np.float64)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return adjusted.tolist()
