"""Comparing two banks or two models on the same images, which cancels how hard each image is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array
from explorer.measures.intervals import balancing_weights, bootstrap_mean

LEVEL = 0.05
FLIPS = 20_000
_SIGNS_AT_ONCE = 2**22


class Difference(NamedTuple):
    """A mean difference, its 95% interval, and the two-sided p-value of there being none."""

    mean: float
    low: float
    high: float
    p: float


def paired_difference(
    first: Array, second: Array, strata: Array | None = None, seed: int = 0
) -> Difference:
    """Return the mean of first - second over (N,) images, with its interval and p-value.

    The interval is that of `bootstrap_mean`, and the p-value that of `sign_flip_p`.
    """
    differences = first.astype(np.float64) - second
    weighted = differences if strata is None else differences * balancing_weights(strata)
    return Difference(*bootstrap_mean(differences, strata, seed), sign_flip_p(weighted, seed))


def sign_flip_difference(differences: Array, seed: int = 0) -> Difference:
    """Return the mean of (N,) differences, with an interval that excludes 0 just when p < LEVEL.

    The interval holds every shift that the sign-flip test would not reject. Flipping a subset
    raises the shifted sum just when the subset's mean is below the shift, so the ends are
    quantiles of random subsets' means. They are infinite for fewer than six differences. For
    right and wrong answers, the p-value is that of McNemar's exact test, up to sampling.
    """
    random, count = np.random.default_rng(seed), len(differences)
    step, parts = max(1, _SIGNS_AT_ONCE // count), []
    for start in range(0, FLIPS, step):
        flipped = random.integers(2, size=(min(step, FLIPS - start), count), dtype=bool)
        flipped = flipped[flipped.any(axis=1)]
        parts.append(flipped @ differences.astype(np.float64) / flipped.sum(axis=1))
    means = np.concatenate(parts)
    # The observed signs, and each draw that flips none, tie at every shift.
    ties = np.full(FLIPS + 1 - len(means), np.inf)
    rising, falling = (np.sort(np.concatenate([-ties, sign * means])) for sign in (1, -1))
    as_extreme = min((rising <= 0).sum(), (falling <= 0).sum())
    end = int(LEVEL / 2 * (FLIPS + 1))
    p = min(1.0, 2 * int(as_extreme) / (FLIPS + 1))
    return Difference(float(differences.mean()), float(rising[end]), 0.0 - float(falling[end]), p)


def sign_flip_p(differences: Array, seed: int = 0) -> float:
    """Return how often random signs give (N,) differences a sum as far from zero as their own.

    The observed signs count as one draw, so the least value is 1 / (FLIPS + 1).
    """
    from scipy.stats import monte_carlo_test

    random = np.random.default_rng(seed)

    def distance(kept: Array, axis: int) -> Array:
        # Sums that are equal but for rounding are ties, and count against the difference.
        share = (2 * (kept @ differences) - differences.sum()) / (np.abs(differences).sum() or 1)
        return np.abs(share).round(9)

    return float(
        monte_carlo_test(
            np.ones(len(differences)),
            lambda size: random.integers(2, size=size, dtype=bool),
            distance,
            n_resamples=FLIPS,
            batch=max(1, _SIGNS_AT_ONCE // len(differences)),
            alternative="greater",
        ).pvalue
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Return Holm's adjusted p-values in the order given: max over j ≤ i of (m - j + 1)·p_(j)."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values, dtype=np.float64)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(scaled).clip(max=1)
    return adjusted.tolist()
