"""How people's accuracy changes with SURF: from arm to arm, and from item to item."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array
from explorer.measures.intervals import RESAMPLES
from explorer.study.study import Arm, Item

TREND_METRICS = ("emd", "mae")
# Errors that vary by less than this, such as an exact method's, are rounding noise.
_LEAST_VARIANCE = 1e-8


class Trend(NamedTuple):
    """The change in the share of right answers for one unit of a metric, and its 95% interval."""

    slope: float
    low: float
    high: float


def trend_across_arms(
    arms: Sequence[Arm], correct: Mapping[str, Array], metric: str
) -> Trend | None:
    """Return the least-squares slope of participants' accuracy on their arm's SURF.

    `correct` has each arm's (participants, items) answers. The interval resamples participants
    within arms, so it holds for these arms and items, not for methods at large.
    """
    errors = {arm.name: arm.surf[metric] for arm in arms if arm.surf and arm.name in correct}
    if len(errors) < 2:
        return None
    random = np.random.default_rng(0)
    people = [_weights(len(correct[name]), random) for name in errors]
    x = np.concatenate([np.full(len(correct[name]), error) for name, error in errors.items()])
    y = np.concatenate([correct[name].mean(axis=1) for name in errors])
    return _trend([_sums(x, y, np.hstack(people))])


def trend_across_items(
    items: Sequence[Item], correct: Mapping[str, Array], metric: str
) -> Trend | None:
    """Return the common slope of an item's accuracy on its SURF, where cards were shown.

    Each arm has one intercept for mistakes and one for right answers, since mistakes tend to be
    both harder and less faithfully explained. The interval resamples participants and items.
    """
    random = np.random.default_rng(0)
    item_weights, sums = _weights(len(items), random), []
    for name, answers in correct.items():
        people = _weights(len(answers), random)
        accuracy = people @ answers / len(answers)
        for mistakes in (False, True):
            group = [
                index
                for index, item in enumerate(items)
                if name in item.cards and name in item.surf and item.is_mistake == mistakes
            ]
            if group:
                x = np.array([items[index].surf[name][metric] for index in group])
                sums.append(_sums(x, accuracy[:, group], item_weights[:, group] * len(answers)))
    return _trend(sums) if sums else None


def _weights(count: int, random: np.random.Generator) -> Array:
    """(1 + RESAMPLES, count): ones for the data as it is, then how often each is drawn."""
    drawn = random.multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return np.vstack([np.ones(count), drawn])


def _sums(x: Array, y: Array, weights: Array) -> Array:
    """(3, R): Σw(x - x̄)y, Σw(x - x̄)² and Σw, for each of the (R, N) rows of weights."""
    total = weights.sum(axis=1)
    centred = x - (weights @ x / total.clip(min=1))[:, None]
    return np.stack([(weights * centred * y).sum(1), (weights * centred**2).sum(1), total])


def _trend(groups: Sequence[Array]) -> Trend | None:
    """The slope that the groups share, or None if x does not vary within them."""
    covariance, variance, total = np.sum(groups, axis=0)
    defined = variance > _LEAST_VARIANCE * total
    if not defined[0]:
        return None
    slope, *resampled = covariance[defined] / variance[defined]
    low, high = np.percentile(resampled, [2.5, 97.5])
    return Trend(float(slope), float(low), float(high))
