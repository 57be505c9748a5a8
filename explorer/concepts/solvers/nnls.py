"""Many small non-negative least-squares problems at once."""

import warnings

import numpy as np

from explorer.arrays import Array
from explorer.errors import ConvergenceWarning

_MAX_ROUNDS = 200
_BLOCK_ROUNDS = 12
_ENTRIES_AT_ONCE = 2**21


def nonnegative_codes(grams: Array, products: Array) -> Array:
    """Minimise ½ uᵀGu - pᵀu over u >= 0, exactly, by block principal pivoting.

    With G = VVᵀ + λI and p = Vh, this is the code of h over the concepts V with ridge λ.

    Args:
        grams: (B, K, K), one for each of B sets of concepts.
        products: (N, B, K).

    Returns:
        (N, B, K) codes, in float64.
    """
    sets, k, _ = grams.shape
    # A trace of ridge keeps duplicate and empty concepts solvable.
    jitter = 1e-10 * np.einsum("bkk->bk", grams) + 1e-30
    grams = grams.astype(np.float64) + jitter[:, :, None] * np.eye(k)
    flat = products.reshape(-1, k).astype(np.float64)
    codes = np.empty_like(flat)
    step = max(1, _ENTRIES_AT_ONCE // k**2)
    for start in range(0, len(flat), step):
        rows = np.arange(start, min(start + step, len(flat)))
        codes[rows] = _pivot(grams[rows % sets], flat[rows])
    return codes.reshape(products.shape)


def _pivot(grams: Array, products: Array) -> Array:
    """Guess which codes are positive, solve for those, and swap every guess that was wrong."""
    k = products.shape[1]
    codes = np.zeros_like(products)
    unsolved, free = np.arange(len(products)), products > 0
    for round_number in range(_MAX_ROUNDS):
        system = np.where(free[:, :, None] & free[:, None, :], grams, np.eye(k))
        trial = np.linalg.solve(system, (products * free)[..., None])
        slope = (grams @ trial)[..., 0] - products
        codes[unsolved] = trial[..., 0]
        tolerance = 1e-10 * np.abs(products).max(axis=1, keepdims=True)
        wrong = np.where(free, trial[..., 0] < 0, slope < -tolerance)
        if round_number >= _BLOCK_ROUNDS:
            # Block swaps can cycle; swapping only the first wrong guess cannot (Murty's rule).
            wrong &= wrong.cumsum(axis=1) == 1
        again = wrong.any(axis=1)
        if not again.any():
            break
        unsolved, grams, products = unsolved[again], grams[again], products[again]
        free = (free ^ wrong)[again]
    else:
        warnings.warn(
            f"Some non-negative codes had not settled after {_MAX_ROUNDS} rounds, so those scores "
            "are approximate.",
            ConvergenceWarning,
            stacklevel=1,
        )
    return codes.clip(min=0)
