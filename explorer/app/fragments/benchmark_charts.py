"""The Benchmark page's charts: what the concepts are like, and where each method's error lies."""

from collections.abc import Sequence

from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.charts import saveable_chart, with_links
from explorer.app.fragments.draft import Draft
from explorer.figures.charts.errors import class_chart, class_rows, confusion_chart, split_chart
from explorer.figures.charts.trade_off import qualities_html, trade_off_chart
from explorer.measures.metrics import METRICS, error_titles, qualities, ranking_metric
from explorer.measures.parsimony import ROUNDING
from explorer.measures.scores import CHOICES
from explorer.methods.base import Method
from explorer.methods.controls import RANDOM
from explorer.methods.spec import BankSpec
from explorer.views.benchmark.scores import Row
from explorer.views.wording import counted, pictured_note

_CONFUSIONS = {"model": "Model against truth", "surrogate": "Surrogate against model"}


def qualities_section(draft: Draft, rows: Sequence[Row]) -> Markup:
    workspace, chart = draft.workspace, ""
    shown = [name for name in qualities() if any(name in row.summary.metrics for row in rows)]
    fixed_positions = workspace.distinctness.fixed_positions()
    if "distinctness" in shown:
        spec = trade_off_chart(rows, ranking_metric(workspace.images.outputs), fixed_positions)
        chart = saveable_chart(draft, "trade-off", spec, "Error against distinctness")
    with_concepts = [row for row in rows if row.k >= 2 or row.imported]
    pictured = (row for row in rows if "mismatch" in row.summary.metrics)
    return draft.render(
        "benchmark_qualities",
        chart=chart,
        table=shown and qualities_html(with_concepts, fixed_positions),
        metrics=[METRICS[name] for name in shown],
        fixed_positions=fixed_positions,
        notes=[pictured_note(row.title, row.summary.metrics) for row in pictured],
    )


def errors_section(draft: Draft, rows: Sequence[Row]) -> Markup:
    """A click on any of its charts opens the images behind the mark."""
    workspace, (method, methods) = draft.workspace, controls.choose_method(draft)
    browsable = {row.method for row in rows if not row.control}

    def worst_of(name: str) -> str:
        return draft.link_to("images", {"method": name, "sort": "mae"}) if name in browsable else ""

    split = with_links(split_chart([row for row in rows if row.method != RANDOM.name]), worst_of)
    errors = error_titles(workspace.images.outputs)
    metric, metrics = controls.switch(draft, "Error", "metric", errors, next(iter(errors)))
    kinds = _CONFUSIONS if workspace.images.labelled else {"surrogate": _CONFUSIONS["surrogate"]}
    kind, switch = controls.switch(draft, "Show", "confusion", kinds, next(iter(kinds)))
    is_scored = workspace.scores.has(BankSpec(method))
    return draft.render(
        "benchmark_errors",
        split=saveable_chart(draft, "split", split, "Logit error on predicted and other classes"),
        method=method,
        fields=[methods, metrics],
        unscored=""
        if is_scored
        else workspace.unavailable(method) or f"{method.title} has not been scored yet.",
        held_out=counted(len(workspace.images.held_out), "held-out image"),
        by_class=is_scored and _by_class(draft, method, metric),
        switch=switch,
        confusions=is_scored and _confusions(draft, method, kind),
    )


def _by_class(draft: Draft, method: Method, metric: str) -> list[Markup]:
    """A chart for each row of classes, or none if there is no error."""
    workspace, images = draft.workspace, draft.workspace.images
    errors = workspace.scores.by_image(BankSpec(method), images.held_out)[metric]
    labels, charts = images.labels[images.held_out], []

    def worst_of(target: int) -> str:
        query = {"method": method.name, "true": images.classes[target], "sort": metric}
        return draft.link_to("images", query)

    for row in range(class_rows(labels) if errors.max() >= ROUNDING else 0):
        spec = with_links(class_chart(errors, labels, workspace.titles, metric, row), worst_of)
        alt = f"Error of {method.title} for each class"
        charts.append(saveable_chart(draft, f"by-class-{row + 1}", spec, alt))
    return charts


def _confusions(draft: Draft, method: Method, kind: str) -> Markup:
    """Nothing if the two agree on every image."""
    workspace, held_out = draft.workspace, draft.workspace.images.held_out
    if kind == "model":
        filters, axes = ("true", "predicted"), ("True class", "Model's class")
        pairs = workspace.images.labels[held_out], workspace.predictions.answers[held_out]
    else:
        filters, axes = ("predicted", "surrogate"), ("Model's class", f"{method.title}'s class")
        choices = workspace.scores.by_image(BankSpec(method), held_out)[CHOICES]
        pairs = workspace.predictions.classes[held_out], choices
    if (pairs[0] == pairs[1]).all():
        return Markup()

    def images_of(*pair: int) -> str:
        chosen = {name: workspace.all_names[c] for name, c in zip(filters, pair, strict=True)}
        return draft.link_to("images", {"method": method.name, **chosen})

    spec = with_links(confusion_chart(*pairs, workspace.all_titles, *axes), images_of)
    return saveable_chart(draft, f"confusion-{kind}", spec, _CONFUSIONS[kind])
