"""A bank's scores as a row of a table, and a method's as a curve against K."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from explorer.arrays import Array
from explorer.benchmark.checks.picture_match import picture_match_of
from explorer.benchmark.checks.stability import stability_of
from explorer.benchmark.parsimony import Advice, advise
from explorer.cards.verdicts import stored_error
from explorer.measures.bank_checks import rebuilds_head
from explorer.measures.intervals import Estimate, balancing_weights
from explorer.measures.metrics import error_titles, ranking_metric
from explorer.measures.rates import rate
from explorer.measures.scores import Summary
from explorer.methods.base import Method
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.registry import CONTROLS, METHODS
from explorer.methods.spec import BankSpec
from explorer.workspace.banks.banks import FittedImages
from explorer.workspace.workspace import Workspace

_HARDLY_BETTER = 0.9


@dataclass(frozen=True, kw_only=True)
class Row:
    """One bank's scores.

    Attributes:
        method: The method's name. An `imported` one brings its own K.
        reads_head: Its scores are computed from the head's weights, or can rebuild them.
        fitted: How many images its concepts were found in, at seed 0, if that was done here.
    """

    method: str
    method_title: str
    k: int
    control: bool
    imported: bool
    reads_head: bool = False
    fitted: FittedImages | None = None
    summary: Summary

    @property
    def ranked(self) -> bool:
        """Return whether it may be called best. Controls, and banks that read the head, may not."""
        return not (self.control or self.reads_head)

    @property
    def fitted_text(self) -> str:
        """Return its cell in a table's column of training images."""
        return f"{self.fitted.total:,}" if self.fitted else "–"

    @property
    def marks(self) -> str:
        """Return what follows its name in a table. `marks_note` explains them."""
        return ("†" if self.reads_head else "") + ("‡" if self.summary.has_offset else "")

    @property
    def title(self) -> str:
        """Return the method's title, with its K if it was imported."""
        return f"{self.method_title} (K = {self.k})" if self.imported else self.method_title


@dataclass(frozen=True, kw_only=True)
class MethodCurve:
    """One method's summary at every K that is scored, and the K to choose, if it can be told.

    Attributes:
        nothing: The error of saying nothing, by the advice's metric, if that is scored.
    """

    method: str
    title: str
    summaries: Mapping[int, Summary]
    advice: Advice | None
    nothing: float | None = None

    def of(self, metric: str) -> dict[int, Estimate]:
        """Return one metric at each K."""
        return {k: summary.metrics[metric] for k, summary in self.summaries.items()}

    @property
    def lowest(self) -> float:
        """Return the lowest error at any K, by the advice's metric. There must be advice."""
        assert self.advice is not None
        return min(each.mean for each in self.of(self.advice.metric).values())

    @property
    def says_nothing(self) -> bool:
        """Return whether no K takes a tenth off the error of saying nothing."""
        if not (self.advice and self.nothing) or len(self.summaries) < 2:
            return False
        return self.lowest > _HARDLY_BETTER * self.nothing


def score_row(workspace: Workspace, spec: BankSpec) -> Row:
    """Return a bank's row, with picture match and stability where they are measured."""
    summary, method = workspace.scores.summary(spec), spec.method
    qualities = {
        "picture_match": picture_match_of(workspace).stored(spec),
        "mistakes_top1": on_mistakes(workspace, spec),
        "stability": stability_of(workspace).stored(spec),
    }
    metrics = {**summary.metrics, **{name: each for name, each in qualities.items() if each}}
    metrics |= workspace.pictured.stored(spec)
    return Row(
        method=spec.name,
        method_title=spec.row_title,
        k=spec.k,
        control=spec.is_control,
        imported=method.imported and not spec.reference,
        reads_head=_reads_head(workspace, spec),
        fitted=workspace.banks.fitted_images(spec),
        summary=replace(summary, metrics=metrics),
    )


def on_mistakes(workspace: Workspace, spec: BankSpec) -> Estimate | None:
    """Return the percentage of held-out mistakes on which the surrogate answers as the model."""
    measured = workspace.banks.features(spec.layer).measured
    mistakes = np.intersect1d(explained_mistakes(workspace), measured)
    if not len(mistakes):
        return None
    agreed = rate(workspace.scores.by_image(spec, mistakes)["top1"] > 0)
    return Estimate(
        *(100 * each for each in (agreed.right / agreed.images, *(agreed.interval or ())))
    )


def explained_mistakes(workspace: Workspace) -> Array:
    """Return the held-out images that go to a wrong one of the classes that have cards."""
    images, predictions = workspace.images, workspace.predictions
    wrong = (predictions.classes != images.labels) & images.has_true_classes
    return images.held_out[wrong[images.held_out]]


def method_curves(workspace: Workspace, chosen: Method | None = None) -> list[MethodCurve]:
    """Return a curve for each scored method. A control has one only if it is `chosen`."""
    curves, images = [], workspace.images
    weights = balancing_weights(images.labels[images.advising])
    for method in workspace.methods.all():
        spec, scores = BankSpec(method), workspace.scores
        if (ks := scores.scored_ks(spec)) and (method == chosen or not method.is_control):
            by_k = {k: scores.by_image(spec.at(k), images.advising) for k in ks}
            errors = {
                name: {k: weights * by_k[k][name] for k in ks}
                for name in error_titles(images.outputs)
            }
            curve = MethodCurve(
                method=method.name,
                title=method.title,
                summaries={k: scores.summary(spec.at(k)) for k in ks},
                advice=advise(errors, ranking_metric(workspace.images.outputs)),
                nothing=stored_error(workspace, BankSpec(BIAS_ONLY)),
            )
            curves.append(curve)
    return curves


def _reads_head(workspace: Workspace, spec: BankSpec) -> bool:
    """A built-in method says so itself. Any other's bank is examined."""
    if spec.inner or spec.method in (*METHODS, *CONTROLS) or not workspace.banks.has(spec):
        return spec.method.reads_head
    return rebuilds_head(workspace.banks.get(spec), workspace.head)
