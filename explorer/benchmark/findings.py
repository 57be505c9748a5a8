"""The benchmark's conclusion, worked out from its numbers."""

from collections.abc import Sequence

import numpy as np

from explorer.arrays import Array
from explorer.benchmark.parsimony import ROUNDING
from explorer.benchmark.rows import Row, explained_mistakes
from explorer.cards.verdicts import is_poor, what_would_do
from explorer.figures.wording import counted
from explorer.measures.intervals import Estimate, bootstrap_mean
from explorer.measures.metrics import METRICS, ranking_metric
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.spec import BankSpec
from explorer.workspace.banks.asking import seeded
from explorer.workspace.workspace import Workspace

_FEW_METHODS = 4


def most_faithful(workspace: Workspace, rows: Sequence[Row], seeds: int = 1) -> str:
    """Say which of these scored methods has the lowest error, and how clearly, if any does."""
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
                f"{first.title} is the most faithful of {len(ranked)}, with a {text.title} of "
                f"{value(first)}.",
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


def can_it_be_trusted(workspace: Workspace, rows: Sequence[Row]) -> str:
    """Say how far the best of these rows goes, what would do, and whether few were compared."""
    metric, ranked = ranking_metric(workspace.images.outputs), [row for row in rows if row.ranked]
    if not ranked:
        return ""
    best, sentences = min(ranked, key=lambda row: row.summary.metrics[metric].mean), []
    metrics = best.summary.metrics
    if "top1" in metrics:
        count = counted(len(explained_mistakes(workspace)), "mistake")
        on_mistakes = (
            f", and on {metrics['mistakes_top1'].mean:.0f}% of its {count}"
            if "mistakes_top1" in metrics
            else ""
        )
        sentences.append(
            f"{best.title}'s bars reach the model's answer on {metrics['top1'].mean:.0f}% of "
            f"images{on_mistakes}."
        )
    if is_poor_row(rows, best, metric):
        sentences += [
            "Even that is poor, so do not rely on these cards.",
            what_would_do(workspace, BankSpec(workspace.methods.named(best.method), best.k)),
        ]
    if len(ranked) < _FEW_METHODS:
        sentences.append(
            f"Only {counted(len(ranked), 'method')} {'was' if len(ranked) == 1 else 'were'} "
            "scored, so another may do better."
        )
    return " ".join(sentences)


def is_poor_row(rows: Sequence[Row], row: Row, metric: str) -> bool:
    """Return whether this row's error is too large to rely on its cards."""
    nothing = _bias_only(rows)
    floor = nothing.summary.metrics[metric].mean if nothing else None
    return is_poor(metric, row.summary.metrics[metric].mean, floor)


def is_best(rows: Sequence[Row], row: Row, metric: str) -> bool:
    """Return whether no other method does better, as printed. Only ranked rows take part."""
    merits = [_merit(each, metric) for each in rows if each.ranked]
    return row.ranked and len(merits) > 1 and _merit(row, metric) == max(merits)


def is_worse_than_nothing(rows: Sequence[Row], row: Row, metric: str) -> bool:
    """Return whether a method does worse than the bias alone, as printed."""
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
