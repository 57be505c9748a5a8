"""KernelSHAP for many games over the same players, in one regression."""

from collections.abc import Callable

import numpy as np

from explorer.arrays import Array


def kernel_shap(value: Callable[[Array], Array], players: int, coalitions: int, seed: int) -> Array:
    """Estimated (players, games) Shapley values, which add up to value(all) - value(none).

    Coalitions are drawn from the Shapley kernel, each with its complement, so the regression
    needs no weights.

    Args:
        value: A boolean (players,) coalition to its (games,) values.
    """
    random = np.random.default_rng(seed)
    sizes = np.arange(1, players)
    kernel = 1 / (sizes * (players - sizes))
    drawn = random.choice(sizes, coalitions // 2, p=kernel / kernel.sum())
    halves = random.permuted(np.arange(players) < drawn[:, None], axis=1)
    members = np.concatenate([halves, ~halves])

    nothing = value(np.zeros(players, dtype=bool))
    even_share = (value(np.ones(players, dtype=bool)) - nothing) / players
    counts = members.sum(axis=1, keepdims=True)
    surplus = np.array([value(coalition) for coalition in members]) - nothing - counts * even_share
    # Centred rows confine the solution to deviations from the even share that sum to zero.
    deviations = np.linalg.lstsq(members - counts / players, surplus, rcond=1e-10)[0]
    return even_share + deviations
