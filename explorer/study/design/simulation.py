"""A design tried out before anyone is recruited. No figure here comes from a person."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from explorer.arrays import Array
from explorer.errors import UserError
from explorer.study.config import Config
from explorer.study.study import Item

POWER, ALPHA = 0.8, 0.05
MAX_PER_ARM = 1000
# Reading the consent and the instructions, the tour and its check.
READING_MINUTES = 2
_STUDIES = 2000
_FEWEST_PER_ARM = 3


@dataclass(frozen=True, kw_only=True)
class Assumptions:
    """The researcher's expectations. All but `seconds` and `hourly_pay` are percentages.

    Attributes:
        baseline: Accuracy in the control arm.
        effect: The points that an arm adds to it.
        spread: The standard deviation of people's true accuracies within an arm.
        seconds: For one trial.
        lost: Those who are paid, but left out of the analysis.
        fee: What the platform adds to the pay.
    """

    baseline: float = 50
    effect: float = 10
    spread: float = 10
    seconds: float = 20
    hourly_pay: float = 12
    lost: float = 10
    fee: float = 33

    def __post_init__(self) -> None:
        means = self.baseline, self.baseline + self.effect
        if not self.effect or not all(0 < mean < 100 for mean in means):
            raise UserError(
                "`baseline`, and `baseline` plus `effect`, must differ and lie between 0 and 100; "
                "change them."
            )
        widest = min(math.sqrt(mean * (100 - mean)) for mean in means)
        if not 0 < self.spread < widest:
            raise UserError(f"`spread` is {self.spread:g}; choose above 0 and below {widest:.0f}.")
        if not 0 <= self.lost < 100:
            raise UserError(f"`lost` is {self.lost:g}; choose from 0 to 99.")
        for name in ("seconds", "hourly_pay", "fee"):
            if not 0 <= getattr(self, name) < math.inf:
                raise UserError(f"`{name}` is {getattr(self, name):g}; choose 0 or more.")


@dataclass(frozen=True, kw_only=True)
class Budget:
    """The size and cost of a study.

    Of `recruited` people in all, `per_arm` are analysed in each arm. Each takes `minutes` and
    earns `reward`.
    """

    per_arm: int
    recruited: int
    minutes: float
    reward: float
    cost: float


def budget(config: Config, assumed: Assumptions) -> Budget | None:
    """Return what it takes to find the effect with `POWER`, or None past `MAX_PER_ARM`."""
    arms = sum(bool(arm.strip()) for arm in config.arms)
    enough = np.flatnonzero(power_curve(assumed, config.test_trials, max(1, arms - 1)) >= POWER)
    if not len(enough):
        return None
    per_arm = int(enough[0])
    recruited = arms * math.ceil(100 * per_arm / (100 - assumed.lost))
    trials = config.practice_trials + config.test_trials + config.attention_checks
    minutes = READING_MINUTES + trials * assumed.seconds / 60
    reward = assumed.hourly_pay * minutes / 60
    cost = recruited * reward * (1 + assumed.fee / 100)
    return Budget(per_arm=per_arm, recruited=recruited, minutes=minutes, reward=reward, cost=cost)


def power_curve(assumed: Assumptions, trials: int, comparisons: int) -> Array:
    """Return the share of simulated studies with n an arm that find the effect.

    The result is indexed by n, and has shape (MAX_PER_ARM + 1,).

    People's true accuracies follow a beta distribution, and their trials are coin flips. A t-test
    stands in for the report's permutation test, at the strictest level of Holm's correction.
    """
    control, helped = assumed.baseline / 100, (assumed.baseline + assumed.effect) / 100
    return _power_curve(control, helped, assumed.spread / 100, trials, ALPHA / comparisons)


@lru_cache(maxsize=16)
def _power_curve(control: float, helped: float, spread: float, trials: int, alpha: float) -> Array:
    from scipy.stats import betabinom, t

    random, n = np.random.default_rng(0), np.arange(1, MAX_PER_ARM + 1)

    def running_moments(mean: float) -> tuple[Array, Array]:
        """The mean and the sum of squared deviations of the first n people in each study."""
        precision = mean * (1 - mean) / spread**2 - 1
        chances = betabinom.pmf(range(trials + 1), trials, mean * precision, (1 - mean) * precision)
        scores = random.choice(trials + 1, (_STUDIES, MAX_PER_ARM), p=chances / chances.sum())
        means = scores.cumsum(axis=1) / n
        return means, (scores**2).cumsum(axis=1) - n * means**2

    (first, first_squares), (second, second_squares) = map(running_moments, (control, helped))
    freedom = (2 * n - 2).clip(min=1)
    variance = (first_squares + second_squares) / freedom * 2 / n
    found = (second - first) ** 2 > t.isf(alpha / 2, freedom) ** 2 * variance
    return np.concatenate([np.zeros(_FEWEST_PER_ARM), found.mean(axis=0)[_FEWEST_PER_ARM - 1 :]])


def naming_score(items: Sequence[Item]) -> float:
    """Return the test accuracy of someone who always names the photo's true class."""
    return float(np.mean([not item.is_mistake for item in items if item.phase == "test"]))


def strategy_scores(items: Sequence[Item], arm_titles: Mapping[str, str]) -> dict[str, float]:
    """Return the expected test accuracy of rules that need no understanding of the model."""
    test = [item for item in items if item.phase == "test"]
    count, naming = len(test[0].candidates), naming_score(items)
    scores = {
        "Guess": 1 / count,
        "Choose the first class": float(np.mean([i.answer == i.candidates[0] for i in test])),
        "Name the object": naming,
        "Choose anything but the object": (1 - naming) / (count - 1),
    }
    for arm, title in arm_titles.items():
        for rule in test[0].card_rules.get(arm, ()):
            right = [item.card_rules[arm][rule] == item.answer for item in test]
            scores[f"Follow the {rule}: {title}"] = float(np.mean(right))
    return scores
