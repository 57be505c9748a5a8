"""Reading errors against K. Two values of K are compared image by image."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from explorer.arrays import Array

# For each K, the (N,) errors of the same images.
Errors: TypeAlias = Mapping[int, Array]
Reason: TypeAlias = Literal["only", "exact", "enough", "knee", "largest"]

_WORTHWHILE_CHANGE = 0.05
_STANDARD_ERRORS = 1.96
_KNEE_DEPTH = 0.25
FEWEST_IMAGES = 4
# An error below this is only the rounding of floating-point sums.
ROUNDING = 1e-4


@dataclass(frozen=True, kw_only=True)
class Advice:
    """The K to choose, by one `metric`.

    Attributes:
        reason: It is the "only" K scored; every K is "exact"; no larger K is clearly better, so
            it is "enough"; it is the "knee" of a curve that still falls; or it is the "largest".
        gain: Its share of the whole fall in the error, from the smallest K to the lowest point.
        rises: For each metric that is clearly higher at the largest K, by what share of its value.
    """

    k: int
    metric: str
    reason: Reason
    gain: float = 1.0
    rises: Mapping[str, float]


def advise(errors: Mapping[str, Errors], metric: str) -> Advice | None:
    """Choose the smaller of the knee and the first K that is enough, by one `metric`.

    `errors` holds each metric's. The result is None if they are of too few images to tell two
    values of K apart.
    """
    curve = errors[metric]
    if len(next(iter(curve.values()))) < FEWEST_IMAGES:
        return None
    means = {k: float(curve[k].mean()) for k in sorted(curve)}
    smallest, largest = min(means), max(means)
    if smallest == largest:
        return Advice(k=smallest, metric=metric, reason="only", rises={})
    if max(means.values()) < ROUNDING:
        return Advice(k=smallest, metric=metric, reason="exact", rises={})
    enough = min(k for k in means if not any(clearly_below(e, curve[k]) for e in curve.values()))
    k = min(enough, _knee(means) or enough) if enough > smallest else enough
    fall = means[smallest] - min(means.values())
    return Advice(
        k=k,
        metric=metric,
        reason="knee" if k < enough else "largest" if k == largest else "enough",
        gain=(means[smallest] - means[k]) / fall if fall else 1.0,
        rises={
            name: float(each[largest].mean() / each[k].mean() - 1)
            for name, each in errors.items()
            if clearly_below(each[k], each[largest]) and each[k].mean() >= ROUNDING
        },
    )


def clearly_below(errors: Array, others: Array) -> bool:
    """Return whether these (N,) errors are at least 5% below the `others`, beyond chance.

    That is, the 95% interval of their paired difference excludes 0.
    """
    gains = others.astype(np.float64) - errors
    if len(gains) < 2 or gains.mean() < max(_WORTHWHILE_CHANGE * others.mean(), ROUNDING):
        return False
    return bool(gains.mean() > _STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains)))


def _knee(means: Mapping[int, float]) -> int | None:
    """The K after which a falling error falls much more slowly, if there is one.

    With K and the error both scaled to [0, 1], it is the point farthest below the straight line
    from the first point to the lowest error at the largest K, if that is 0.25 or more.
    """
    smallest, largest = min(means), max(means)
    start, lowest = means[smallest], min(means.values())
    depths = {
        k: (start - mean) / (start - lowest) - (k - smallest) / (largest - smallest)
        for k, mean in means.items()
    }
    deepest = max(depths, key=depths.__getitem__)
    return deepest if depths[deepest] >= _KNEE_DEPTH else None
