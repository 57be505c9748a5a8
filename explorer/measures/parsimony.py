"""Reading a curve of error against K."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

from explorer.measures.intervals import Estimate

Curve: TypeAlias = Mapping[int, Estimate]
Trend: TypeAlias = Literal["falls", "flat", "rises"]

_WORTHWHILE_CHANGE = 0.05
_KNEE_DEPTH = 0.25
# An error below this is only the rounding of floating-point sums.
ROUNDING = 1e-4


def trend(curve: Curve) -> Trend:
    """Against the smallest K. A change counts if it is 5% or more and the intervals part."""
    first, last = curve[min(curve)], curve[max(curve)]
    if any(_clearly_below(point, first) for point in curve.values()):
        return "falls"
    return "rises" if _clearly_below(first, last) else "flat"


def knee(curve: Curve) -> int | None:
    """The K after which error falls much more slowly, if there is one.

    With K and the error both scaled to [0, 1], it is the point farthest below the straight line
    from the first point to the lowest error at the largest K, if that is 0.25 or more.
    """
    if len(curve) < 3 or trend(curve) != "falls":
        return None
    smallest, largest = min(curve), max(curve)
    start, lowest = curve[smallest].mean, min(point.mean for point in curve.values())
    depths = {
        k: (start - point.mean) / (start - lowest) - (k - smallest) / (largest - smallest)
        for k, point in sorted(curve.items())
    }
    deepest = max(depths, key=depths.__getitem__)
    return deepest if depths[deepest] >= _KNEE_DEPTH else None


def last_useful_k(curve: Curve) -> int:
    """The smallest K that no larger one clearly improves on."""
    return min(
        k
        for k, point in curve.items()
        if not any(_clearly_below(curve[later], point) for later in curve if later > k)
        and not any(_clearly_below(curve[earlier], point) for earlier in curve if earlier < k)
    )


def smallest_k_under(curve: Curve, limit: float) -> int | None:
    return min((k for k, point in curve.items() if point.mean < limit), default=None)


def _clearly_below(point: Estimate, other: Estimate) -> bool:
    worthwhile = other.mean - point.mean >= max(_WORTHWHILE_CHANGE * other.mean, ROUNDING)
    return worthwhile and point.high < other.low
