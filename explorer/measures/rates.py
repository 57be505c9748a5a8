"""How often something holds, with its count and interval."""

from typing import NamedTuple

from explorer.arrays import Array


class Rate(NamedTuple):
    """`right` of `images`. With no images, it has no share and no interval."""

    right: int
    images: int

    @property
    def share(self) -> float | None:
        return self.right / self.images if self.images else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's 95% interval, which stays honest at a handful of images and at 0% or 100%."""
        if not self.images:
            return None
        from scipy.stats import binomtest

        low, high = binomtest(self.right, self.images).proportion_ci(method="wilson")
        return float(low), float(high)


def rate(right: Array) -> Rate:
    """Of (N,) truth values."""
    return Rate(int(right.sum()), len(right))
