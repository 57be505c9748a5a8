"""Scores against depth, and how deep they say that a sum of concepts can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass

from explorer.measures.intervals import Estimate
from explorer.measures.metrics import METRICS
from explorer.methods.base import Method
from explorer.methods.inner import (
    BASELINE,
    LAYER_METHODS,
    LINEAR_REFERENCE,
    layer_rows,
    through_model,
)
from explorer.methods.spec import BankSpec
from explorer.models.inspection.inner_layers import InnerLayer
from explorer.workspace.workspace import Workspace

# A sum is trusted if its error, at the top of its interval, is under this share of the baseline's.
TRUSTED_SHARE = 0.25


@dataclass(frozen=True)
class LayerRow:
    layer: InnerLayer
    scores: dict[Method, Estimate]

    @property
    def best(self) -> Method:
        return min(LAYER_METHODS, key=lambda method: self.scores[method].mean)

    @property
    def trusted(self) -> bool:
        return self.scores[self.best].high < TRUSTED_SHARE * self.scores[BASELINE].mean


def depth_rows(workspace: Workspace, k: int, metric: str) -> list[LayerRow]:
    """The layers that have every row at this K, from the input to the head."""
    rows, scores = [], workspace.scores
    for layer in workspace.layers.listed.usable:
        specs = [BankSpec(method, k, layer=layer.name) for method in layer_rows()]
        if all(map(scores.has, specs)):
            rows.append(
                LayerRow(layer, {s.method: scores.summary(s).metrics[metric] for s in specs})
            )
    return rows


def how_deep(rows: Sequence[LayerRow], metric: str) -> str:
    text = METRICS[metric]

    def figure(row: LayerRow, method: Method) -> str:
        return text.number(row.scores[method].mean)

    def standing(row: LayerRow) -> str:
        return f"{row.best.title} has {figure(row, row.best)} against {figure(row, BASELINE)}"

    failing = [place for place, row in enumerate(rows) if not row.trusted]
    trusted = rows[failing[-1] + 1 :] if failing else rows
    rule = f"clearly under {TRUSTED_SHARE:.0%} of the baseline's {text.title}"
    if trusted:
        first = trusted[0]
        sentences = [
            f"Of the scored layers, a sum of concepts can be trusted back to {first.layer.name}: "
            f"it stays {rule}. There, {standing(first)}."
        ]
    else:
        sentences = [f"Even at the latest scored layer, no sum of concepts is {rule}."]
    if failing:
        row = rows[failing[-1]]
        sentences.append(
            f"At {row.layer.name}, {standing(row)}. A linear readout of all its channels has "
            f"{figure(row, LINEAR_REFERENCE)}, and the same concepts run through the model have "
            f"{figure(row, through_model(row.best))}."
        )
    return " ".join(sentences)
