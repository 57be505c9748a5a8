"""The benchmark's conclusion, worked out from its numbers."""

from collections.abc import Sequence

import numpy as np

from explorer.arrays import Array
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.measures.metrics import METRICS, ranking_metric
from explorer.measures.parsimony import ROUNDING
from explorer.methods.asked_k import seeded
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.spec import BankSpec
from explorer.views.benchmark.scores import Row
from explorer.workspace.workspace import Workspace


def most_faithful(workspace: Workspace, rows: Sequence[Row], seeds: int = 1) -> str:
    """Which of these scored methods has the lowest error, and how clearly. Empty if none."""
    metric = ranking_metric(workspace.images.outputs)
    text = METRICS[metric]
    ranked = sorted(
        (row for row in rows if row.ranked), key=lambda row: row.summary.metrics[metric].mean
    )
    if not ranked:
        return ""
    first, *others = ranked

    def value(row: Row) -> str:
        return text.number(row.summary.metrics[metric].mean)

    if others:
        lead, second = _lead(workspace, first, others[0], metric, seeds), others[0]
        gap = f"{text.with_interval(lead)}, image by image"
        if lead.low > 0 and lead.mean >= ROUNDING:
            sentences = [
                f"{first.title} is the most faithful, with a {text.title} of {value(first)}.",
                f"Next is {second.title}, higher by {gap}.",
            ]
        else:
            sentences = [
                f"{first.title} and {second.title} have the lowest {text.title}, {value(first)} "
                f"and {value(second)}, and these images don't tell them apart: the gap is {gap}."
            ]
    else:
        sentences = [f"{first.title} has a {text.title} of {value(first)}."]
    for row in rows:
        lower = row.summary.metrics[metric].mean < first.summary.metrics[metric].mean
        if row.reads_head and not row.control and lower:
            sentences.append(
                f"{row.title} scores {value(row)}, but its scores use the head's weights, so it "
                "is not ranked."
            )
    if nothing := _bias_only(rows):
        beaten = nothing.summary.metrics[metric].mean <= first.summary.metrics[metric].mean
        ending = ", so no ranked method does better than that." if beaten else "."
        sentences.append(f"Saying nothing scores {value(nothing)}{ending}")
    return " ".join(sentences)


def is_best(rows: Sequence[Row], row: Row, metric: str) -> bool:
    """Whether no other method does better, as printed. Only ranked rows take part."""
    merits = [_merit(each, metric) for each in rows if each.ranked]
    return row.ranked and len(merits) > 1 and _merit(row, metric) == max(merits)


def is_worse_than_nothing(rows: Sequence[Row], row: Row, metric: str) -> bool:
    """Whether a method does worse than the bias alone, as printed."""
    nothing = _bias_only(rows)
    return bool(nothing and not row.control and _merit(row, metric) < _merit(nothing, metric))


def _merit(row: Row, metric: str) -> float:
    printed = round(row.summary.metrics[metric].mean, METRICS[metric].decimals)
    return -printed if METRICS[metric].lower_is_better else printed


def _bias_only(rows: Sequence[Row]) -> Row | None:
    return next((row for row in rows if row.method == BIAS_ONLY.name), None)


def _lead(workspace: Workspace, first: Row, second: Row, metric: str, seeds: int) -> Estimate:
    def errors(row: Row) -> Array:
        runs = seeded(BankSpec(workspace.methods.named(row.method), row.k), seeds)
        return np.array([workspace.scores.by_image(run)[metric] for run in runs]).mean(axis=0)

    return bootstrap_mean(errors(second) - errors(first), workspace.images.scored_strata)
