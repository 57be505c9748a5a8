"""Whether two fits found the same concepts."""

import numpy as np

from explorer.arrays import Array, unit_rows


def matched_cosine(first: Array, second: Array) -> float | None:
    """Mean |cosine| under the best one-to-one matching of two sets of concepts (rows).

    A concept without a partner counts as zero. None if both sets are empty.
    """
    from scipy.optimize import linear_sum_assignment

    cosines = np.abs(unit_rows(first) @ unit_rows(second).T)
    matched = cosines[linear_sum_assignment(cosines, maximize=True)]
    return float(matched.sum() / max(cosines.shape)) if max(cosines.shape) else None
