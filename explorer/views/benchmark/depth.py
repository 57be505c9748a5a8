"""Scores against depth, and how deep they say that a sum of concepts can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from explorer.measures.intervals import Estimate
from explorer.measures.metrics import METRICS
from explorer.methods.base import Method
from explorer.methods.inner import (
    BASELINE,
    LINEAR_REFERENCE,
    RANDOM_FITTED,
    SLOPED,
)
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import Reference
from explorer.models.inspection.inner_layers import InnerLayer
from explorer.workspace.layers.features import layers_of
from explorer.workspace.layers.plans import layer_specs
from explorer.workspace.workspace import Workspace

# A sum is trusted if its error, at the top of its interval, is under this share of the baseline's.
TRUSTED_SHARE = 0.25


@dataclass(frozen=True)
class LayerRow:
    """One layer's score in every row, by the row's name."""

    layer: InnerLayer
    scores: dict[str, Estimate]

    @property
    def best(self) -> Method:
        """Return the best of the methods whose importances are not fitted to the logits."""
        return min(SLOPED, key=lambda method: self.scores[method.name].mean)

    def is_good(self, method: Method) -> bool:
        """Return whether this method's error is clearly small beside the baseline's."""
        return self.scores[method.name].high < TRUSTED_SHARE * self.scores[BASELINE.name].mean


def depth_rows(workspace: Workspace, k: int, metric: str) -> list[LayerRow]:
    """Return the layers that have every row at this K, from the input to the head."""
    rows, scores = [], workspace.scores
    for layer in layers_of(workspace).listed.usable:
        specs = layer_specs([layer.name], [k])
        if all(map(scores.has, specs)):
            rows.append(LayerRow(layer, {s.name: scores.summary(s).metrics[metric] for s in specs}))
    return rows


def how_deep(rows: Sequence[LayerRow], metric: str) -> str:
    """Say how far from the head a sum of concepts can be trusted."""
    text = METRICS[metric]

    def figure(row: LayerRow, method: Method | Reference) -> str:
        return text.number(row.scores[method.name].mean)

    def standing(row: LayerRow) -> str:
        return f"{row.best.title} has {figure(row, row.best)} against {figure(row, BASELINE)}"

    def good_from(method_of: Callable[[LayerRow], Method]) -> list[LayerRow]:
        return list(takewhile(lambda row: row.is_good(method_of(row)), rows[::-1]))[::-1]

    rule = f"clearly under {TRUSTED_SHARE:.0%} of the baseline's {text.title}"
    unfitted, fitted = good_from(lambda row: row.best), good_from(lambda row: PURSUIT)
    if unfitted:
        first = unfitted[0]
        sentences = [
            "With nothing fitted to the logits, as SURF demands, a sum of concepts stays "
            f"{rule} back to {first.layer.name}. There, {standing(first)}."
        ]
    else:
        sentences = [
            "With nothing fitted to the logits, as SURF demands, no sum of concepts is "
            f"{rule}, even at the latest scored layer."
        ]
    if len(fitted) > len(unfitted):
        row = fitted[0]
        sentences.append(
            f"Fitted importances take Pursuit back to {row.layer.name}, with "
            f"{figure(row, PURSUIT)}, where random directions fitted alike have "
            f"{figure(row, RANDOM_FITTED)}."
        )
    if len(unfitted) < len(rows):
        row = rows[-len(unfitted) - 1]
        sentences.append(
            f"At {row.layer.name}, {standing(row)}, and a linear readout of all its channels "
            f"has {figure(row, LINEAR_REFERENCE)}."
        )
    return " ".join(sentences)
