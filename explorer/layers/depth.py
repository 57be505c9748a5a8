"""Scores against depth: their chart and table, and how deep a sum of concepts can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from explorer.cards.verdicts import POOR_EMD, POOR_SHARE, is_poor, stored_error, trust_warning
from explorer.figures import palette
from explorer.figures.chart_layout import ChartSpec, axis, chart_spec, plain
from explorer.figures.tables import estimate_cell, heading, table
from explorer.layers.features import layers_of
from explorer.layers.methods import (
    BASELINE,
    LAYER_METHODS,
    LINEAR_REFERENCE,
    RANDOM_FITTED,
    SLOPED,
    UNFITTED,
    layer_rows,
    through_model,
)
from explorer.layers.plans import layer_specs
from explorer.measures.intervals import Estimate
from explorer.measures.metrics import METRICS, ranking_metric
from explorer.methods.base import Method
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec, Reference
from explorer.models.layers import InnerLayer
from explorer.workspace.workspace import Workspace

_STYLES: dict[Method | Reference, tuple[str, str, str]] = {
    **{m: (palette.SURROGATES[n], "solid", "circle") for n, m in enumerate(LAYER_METHODS[::-1])},
    **{
        through_model(m): (palette.SURROGATES[n], "dash", "circle-open")
        for n, m in enumerate(LAYER_METHODS[::-1])
    },
    UNFITTED: (palette.SURROGATES[0], "dot", "triangle-up"),
    RANDOM_FITTED: (palette.GUIDE, "dash", "x"),
    LINEAR_REFERENCE: (palette.GUIDE, "solid", "diamond"),
    BASELINE: (palette.GUIDE, "dot", "square-open"),
}


@dataclass(frozen=True)
class LayerRow:
    """One layer's score in every row, by the row's name."""

    layer: InnerLayer
    scores: dict[str, Estimate]

    @property
    def best(self) -> Method:
        """Return the best of the methods whose importances are not fitted to the logits."""
        return min(SLOPED, key=lambda method: self.scores[method.name].mean)

    def is_good(self, method: Method, metric: str) -> bool:
        """Return whether this method's error passes the rule that Benchmark judges cards by."""
        return not is_poor(metric, self.scores[method.name].mean, self.scores[BASELINE.name].mean)


def depth_rows(workspace: Workspace, k: int, metric: str) -> list[LayerRow]:
    """Return the layers that have every row at this K, from the input to the head."""
    rows, scores = [], workspace.scores
    for layer in layers_of(workspace).listed.usable:
        specs = layer_specs([layer.name], [k])
        if all(map(scores.has, specs)):
            rows.append(LayerRow(layer, {s.name: scores.summary(s).metrics[metric] for s in specs}))
    return rows


def how_deep(workspace: Workspace, k: int) -> str:
    """Say whether the last layer's cards can be relied on, and how much further back a sum holds.

    The last layer is judged by Benchmark's own scores, and earlier ones by Benchmark's rule.
    """
    metric, last = ranking_metric(workspace.images.outputs), layers_of(workspace).listed.usable[-1]
    rows = [row for row in depth_rows(workspace, k, metric) if row.layer != last]
    earlier = earlier_advice(rows, metric) if rows else "No earlier layer is scored at this K yet."
    return f"{_last_layer_advice(workspace, k)} {earlier}".strip()


def _last_layer_advice(workspace: Workspace, k: int) -> str:
    specs = [BankSpec(m, k) for m in workspace.methods.all() if not (m.is_control or m.reads_head)]
    errors = {spec: e for spec in specs if (e := stored_error(workspace, spec)) is not None}
    if not errors:
        return ""
    best, text = (
        min(errors, key=errors.__getitem__),
        METRICS[ranking_metric(workspace.images.outputs)],
    )
    if warning := trust_warning(workspace, best):
        return f"Even at the last layer, the best sum of concepts is poor. {warning}"
    return (
        f"At the last layer, Benchmark's best is {best.method.title}, with a {text.title} of "
        f"{text.number(errors[best])}."
    )


def earlier_advice(rows: Sequence[LayerRow], metric: str) -> str:
    """Say how far back a sum of concepts holds, among these layers before the last."""
    text = METRICS[metric]

    def figure(row: LayerRow, method: Method | Reference) -> str:
        return text.number(row.scores[method.name].mean)

    def standing(row: LayerRow) -> str:
        own, baseline = figure(row, row.best), figure(row, BASELINE)
        return f"{row.best.title} has {own} against the baseline's {baseline}"

    def good_from(method_of: Callable[[LayerRow], Method]) -> list[LayerRow]:
        return list(takewhile(lambda row: row.is_good(method_of(row), metric), rows[::-1]))[::-1]

    limit = POOR_EMD if metric == "emd" else f"{POOR_SHARE:.0%} of the baseline's"
    rule = f"its {text.title} within {limit}"
    unfitted, fitted = good_from(lambda row: row.best), good_from(lambda row: PURSUIT)
    if unfitted:
        first = unfitted[0]
        sentences = [
            "With nothing fitted to the logits, as SURF demands, a sum of concepts keeps "
            f"{rule} back to {first.layer.name}. There, {standing(first)}."
        ]
    else:
        sentences = [
            "With nothing fitted to the logits, as SURF demands, no sum of concepts keeps "
            f"{rule} even as far back as {rows[-1].layer.name}."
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


def depth_spec(rows: Sequence[LayerRow], metric: str) -> ChartSpec:
    """Return the chart of each row's score against depth."""
    text, traces = METRICS[metric], []
    for method, (colour, dash, symbol) in _STYLES.items():
        points = [row.scores[method.name] for row in rows]
        whiskers = {
            "array": [point.high - point.mean for point in points],
            "arrayminus": [point.mean - point.low for point in points],
        }
        trace = {
            "type": "scatter",
            "mode": "lines+markers",
            "name": _title(method),
            "x": list(range(len(rows))),
            "y": [point.mean for point in points],
            "text": [text.with_interval(point) for point in points],
            "error_y": whiskers | {"color": colour, "thickness": 1.5, "width": 0},
            "line": {"color": colour, "dash": dash, "width": 3 if method in LAYER_METHODS else 1.6},
            "marker": {"symbol": symbol, "size": 7, "color": colour},
            "hovertemplate": f"{_title(method)}<br>%{{text}}<extra></extra>",
        }
        traces.append(trace)
    names = [plain(row.layer.name) for row in rows]
    ticks = {"tickvals": list(range(len(rows))), "ticktext": names, "zeroline": False}
    return chart_spec(
        traces,
        400,
        xaxis=axis(
            "Layer, from the input towards the head", range=[-0.3, len(rows) - 0.7], **ticks
        ),
        yaxis=axis(text.title, rangemode="tozero"),
        showlegend=True,
    )


def depth_table(rows: Sequence[LayerRow], metric: str) -> str:
    """Return each row's scores as an HTML table, with a column a layer."""
    titles = [heading("", "surf-left"), *(heading(row.layer.name) for row in rows)]
    body = [
        [
            heading(_title(spec.reference or spec.method)),
            *(estimate_cell(metric, row.scores[spec.name]) for row in rows),
        ]
        for spec in layer_rows()
    ]
    return table([titles], body[: len(LAYER_METHODS)], body[len(LAYER_METHODS) :])


def _title(method: Method | Reference) -> str:
    return f"{method.title}, fitted" if method == PURSUIT else method.title
