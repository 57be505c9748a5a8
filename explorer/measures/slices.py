"""Whether some images hold more of a model's errors than their classes would predict."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array


class SliceTest(NamedTuple):
    """The `expected` number of errors in a slice, and the chance `p` of as many as it has."""

    expected: float
    p: float


def slice_test(inside: Array, wrong: Array, strata: Array) -> SliceTest:
    """Cochran, Mantel and Haenszel's exact test, one-sided, from three (N,) arrays.

    Within a stratum, the errors of a slice that does not matter follow a hypergeometric law.
    """
    sizes = np.bincount(strata)
    errors, drawn = (np.bincount(strata[each], minlength=len(sizes)) for each in (wrong, inside))
    chances = np.ones(1)
    for stratum in np.flatnonzero(errors * drawn):
        chances = np.convolve(
            chances, _hypergeometric(sizes[stratum], errors[stratum], drawn[stratum])
        )
    expected = float((errors * drawn / sizes.clip(min=1)).sum())
    return SliceTest(expected, min(1.0, float(chances[(inside & wrong).sum() :].sum())))


@lru_cache(maxsize=4096)
def _hypergeometric(size: int, errors: int, drawn: int) -> Array:
    from scipy.stats import hypergeom

    return hypergeom.pmf(np.arange(min(errors, drawn) + 1), size, errors, drawn)
