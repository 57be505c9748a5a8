"""A study's results. The participant is the unit: trials are averaged within each first."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from explorer.arrays import Array
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.measures.paired import holm
from explorer.study.analysis.records import exclusion
from explorer.study.analysis.trends import (
    TREND_METRICS,
    Trend,
    trend_across_arms,
    trend_across_items,
)
from explorer.study.design.simulation import naming_score
from explorer.study.serving.answers import Answer, Answers
from explorer.study.study import NO_EXPLANATION, Arm, Item, Study

PERMUTATIONS = 9999


@dataclass(frozen=True, kw_only=True)
class ArmResult:
    """One arm's results, over its included participants' test trials.

    What cannot be computed yet is absent.

    Attributes:
        excluded: Counts by reason.
        estimates: "accuracy", "when_right" and "when_wrong" (of the model), "confidence" (1 to
            5), and "seconds", the mean of participants' medians as measured at the server.
        p_chance, p_naming, p_control: Two-sided, and Holm-corrected across the arms.
    """

    arm: Arm
    participants: int
    excluded: Mapping[str, int]
    estimates: Mapping[str, Estimate]
    p_chance: float | None
    p_naming: float | None
    p_control: float | None


@dataclass(frozen=True, kw_only=True)
class Report:
    """A study's results, arm by arm, with what they are compared against.

    Attributes:
        naming: What always naming the object scores.
        trends: By unit (arms or items), then by metric.
    """

    chance: float
    naming: float
    control: Arm | None
    arms: Sequence[ArmResult]
    trends: Mapping[str, Mapping[str, Trend | None]]

    @property
    def enrolled(self) -> int:
        """Count everybody who consented, analysed or not."""
        return sum(result.participants + sum(result.excluded.values()) for result in self.arms)


def analyse(study: Study) -> Report:
    """Return the study's results, from the answers that are stored so far."""
    test = {index: item for index, item in enumerate(study.items) if item.phase == "test"}
    items = list(test.values())
    included: dict[str, list[list[Answer]]] = {arm.name: [] for arm in study.arms}
    excluded: dict[str, Counter[str]] = {arm.name: Counter() for arm in study.arms}
    for person, answers in Answers(study).everything().items():
        if reason := exclusion(study, person, answers):
            excluded[person.arm][reason] += 1
        else:
            by_item = {answer.item: answer for answer in answers}
            included[person.arm].append([by_item[index] for index in test])

    correct = {name: _correct(items, people) for name, people in included.items() if people[1:]}
    accuracies = {name: answers.mean(axis=1) for name, answers in correct.items()}
    chance, naming, control = 1 / study.config.candidates, naming_score(items), _control(study)
    against_chance, against_naming = (
        _corrected({name: _p_value(values - level) for name, values in accuracies.items()})
        for level in (chance, naming)
    )
    baseline = accuracies.pop(control.name, None) if control else None
    against_control = _corrected(
        {
            name: _p_value(each, baseline)
            for name, each in accuracies.items()
            if baseline is not None
        }
    )
    results = [
        ArmResult(
            arm=arm,
            participants=len(included[arm.name]),
            excluded=dict(excluded[arm.name]),
            estimates=_estimates(items, included[arm.name]),
            p_chance=against_chance.get(arm.name),
            p_naming=against_naming.get(arm.name),
            p_control=against_control.get(arm.name),
        )
        for arm in study.arms
    ]
    trends = {
        "arms": {
            metric: trend_across_arms(study.arms, correct, metric) for metric in TREND_METRICS
        },
        "items": {metric: trend_across_items(items, correct, metric) for metric in TREND_METRICS},
    }
    return Report(chance=chance, naming=naming, control=control, arms=results, trends=trends)


def _control(study: Study) -> Arm | None:
    arms = (arm for name in (NO_EXPLANATION, "random") for arm in study.arms if arm.method == name)
    return next(arms, None)


def _correct(items: Sequence[Item], people: Sequence[Sequence[Answer]]) -> Array:
    """(participants, items) whether each answer was right."""
    responses = np.array([[answer.response for answer in answers] for answers in people])
    return responses == np.array([item.answer for item in items])


def _estimates(items: Sequence[Item], people: Sequence[Sequence[Answer]]) -> dict[str, Estimate]:
    if not people:
        return {}
    correct, mistakes = _correct(items, people), np.array([item.is_mistake for item in items])
    parts = {
        "accuracy": correct,
        "when_right": correct[:, ~mistakes],
        "when_wrong": correct[:, mistakes],
        "confidence": np.array([[answer.confidence for answer in answers] for answers in people]),
    }
    measures = {name: part.mean(axis=1) for name, part in parts.items() if part.size}
    measures["seconds"] = np.median([[answer.seconds for answer in each] for each in people], 1)
    return {name: bootstrap_mean(values) for name, values in measures.items()}


def _corrected(p_values: Mapping[str, float]) -> dict[str, float]:
    return dict(zip(p_values, holm(list(p_values.values())), strict=True))


def _p_value(values: Array, others: Array | None = None) -> float:
    """A permutation test of the mean against zero, or of the difference of two means.

    Unlike a t-test it needs no variance, and small arms often have none.
    """
    from scipy.stats import permutation_test

    def statistic(first: Array, second: Array | None = None, *, axis: int) -> Array:
        # Rounded, so that differences which are equal on paper tie.
        return (first.mean(axis) - (0 if second is None else second.mean(axis))).round(12)

    samples, kind = ((values,), "samples") if others is None else ((values, others), "independent")
    test = permutation_test(
        samples, statistic, permutation_type=kind, vectorized=True, n_resamples=PERMUTATIONS, rng=0
    )
    return float(test.pvalue)
