"""How often something holds, with its count and interval."""

import math
from statistics import NormalDist
from typing import NamedTuple

from explorer.arrays import Array

# Written out because every Benchmark row needs one, and SciPy takes a second to import.
_Z = NormalDist().inv_cdf(0.975)


class Rate(NamedTuple):
    """A count of those that are `right` among some `images`.

    With no images, it has no share and no interval.
    """

    right: int
    images: int

    @property
    def share(self) -> float | None:
        """Return the share that is right, from 0 to 1, or None with no images."""
        return self.right / self.images if self.images else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Return Wilson's 95% interval, which holds at a few images and at 0% or 100%."""
        if not self.images:
            return None
        middle = (self.right + _Z**2 / 2) / (self.images + _Z**2)
        reach = (
            _Z
            * math.sqrt(self.right * (1 - self.right / self.images) + _Z**2 / 4)
            / (self.images + _Z**2)
        )
        return max(0.0, middle - reach), min(1.0, middle + reach)


def rate(right: Array) -> Rate:
    """Count the true values among N."""
    return Rate(int(right.sum()), len(right))
