"""Ridge regression, with its penalty chosen by leave-one-out error."""

import numpy as np

from explorer.arrays import Array

_RIDGES = np.logspace(-8, 1, 19)


def ridge(features: Array, outputs: Array, *, intercept: bool) -> tuple[Array, Array]:
    """Fit the (C, F) weights and (C,) intercepts that take (N, F) features to (N, C) outputs.

    The penalty is the one with the least leave-one-out error on those same rows.
    """
    from sklearn.linear_model import RidgeCV

    wide = features.astype(np.float64)
    spread = np.square(wide - wide.mean(axis=0) if intercept else wide).sum() / wide.shape[1]
    fitted = RidgeCV(alphas=_RIDGES * (spread or 1), fit_intercept=intercept).fit(wide, outputs)
    weights = fitted.coef_.reshape(outputs.shape[1], -1)
    return weights, np.broadcast_to(fitted.intercept_, len(weights))
