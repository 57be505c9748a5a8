"""A study's results. The participant is the unit: trials are averaged within each first."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from explorer.arrays import Array
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.study.answers import Answer, Answers
from explorer.study.records import exclusion
from explorer.study.study import NO_EXPLANATION, Arm, Study

PERMUTATIONS = 9999


@dataclass(frozen=True)
class ArmResult:
    """Over the included participants' test trials. What cannot be computed yet is absent.

    Attributes:
        excluded: Counts by reason.
        estimates: "accuracy", "when_right" and "when_wrong" (of the model), "confidence" (1 to
            5), and "seconds", the mean of participants' medians as measured at the server.
        p_chance, p_control: Two-sided, and Holm-corrected across the arms.
    """

    arm: Arm
    participants: int
    excluded: Mapping[str, int]
    estimates: Mapping[str, Estimate]
    p_chance: float | None
    p_control: float | None


@dataclass(frozen=True)
class Report:
    chance: float
    control: Arm | None
    arms: Sequence[ArmResult]

    @property
    def enrolled(self) -> int:
        return sum(result.participants + sum(result.excluded.values()) for result in self.arms)


def analyse(study: Study) -> Report:
    measures: dict[str, list[dict[str, float]]] = {arm.name: [] for arm in study.arms}
    excluded: dict[str, Counter[str]] = {arm.name: Counter() for arm in study.arms}
    for person, answers in Answers(study).everything().items():
        if reason := exclusion(study, answers):
            excluded[person.arm][reason] += 1
        else:
            measures[person.arm].append(_participant_measures(study, answers))

    chance = 1 / study.config.candidates
    controls = [
        arm for method in (NO_EXPLANATION, "random") for arm in study.arms if arm.method == method
    ]
    control = controls[0] if controls else None
    accuracies = {
        name: np.array([person["accuracy"] for person in people])
        for name, people in measures.items()
        if len(people) > 1
    }
    against_chance = holm({name: _p_value(values - chance) for name, values in accuracies.items()})
    baseline = accuracies.pop(control.name, None) if control else None
    against_control = holm(
        {
            name: _p_value(values, baseline)
            for name, values in accuracies.items()
            if baseline is not None
        }
    )
    results = [
        ArmResult(
            arm,
            len(people := measures[arm.name]),
            dict(excluded[arm.name]),
            {
                name: bootstrap_mean(np.array([p[name] for p in people]))
                for name in next(iter(people), ())
            },
            against_chance.get(arm.name),
            against_control.get(arm.name),
        )
        for arm in study.arms
    ]
    return Report(chance, control, results)


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """The i-th smallest of m is multiplied by m - i + 1, and none may fall below the one before."""
    adjusted, floor = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        floor = adjusted[name] = min(1, max(floor, (len(p_values) - rank) * p_values[name]))
    return adjusted


def _participant_measures(study: Study, answers: Sequence[Answer]) -> dict[str, float]:
    trials = [(study.items[a.item], a) for a in answers if study.items[a.item].phase == "test"]
    correct = np.array([answer.response == item.answer for item, answer in trials])
    model_right = np.array([item.model_prediction == item.true_label for item, _ in trials])
    parts = {
        "accuracy": correct,
        "when_right": correct[model_right],
        "when_wrong": correct[~model_right],
    }
    return {name: float(part.mean()) for name, part in parts.items() if len(part)} | {
        "confidence": float(np.mean([answer.confidence for _, answer in trials])),
        "seconds": float(np.median([answer.seconds for _, answer in trials])),
    }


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
