"""The Benchmark page's charts: what the concepts are like, and where each method's error lies."""

from collections.abc import Sequence

from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.charts import saveable_chart, with_links
from explorer.app.fragments.draft import PageDraft
from explorer.benchmark.charts.errors import class_chart, class_rows, split_chart
from explorer.benchmark.charts.trade_off import qualities_html, trade_off_chart
from explorer.benchmark.parsimony import ROUNDING
from explorer.benchmark.rows import Row
from explorer.figures.wording import counted, pictured_note
from explorer.measures.metrics import METRICS, error_titles, qualities, ranking_metric
from explorer.methods.base import Method
from explorer.methods.controls import RANDOM
from explorer.methods.spec import BankSpec


def qualities_section(draft: PageDraft, rows: Sequence[Row]) -> Markup:
    """Return the chart and table of the concepts' qualities, as far as they are measured."""
    workspace, chart = draft.workspace, ""
    shown = [name for name in qualities() if any(name in row.summary.metrics for row in rows)]
    if "picture_match" in shown:
        spec = trade_off_chart(rows, ranking_metric(workspace.images.outputs))
        chart = saveable_chart(draft, "trade-off", spec, "Error against picture match")
    with_concepts = [row for row in rows if row.k >= 2 or row.imported]
    pictured = (row for row in rows if "mismatch" in row.summary.metrics)
    return draft.render(
        "benchmark_qualities",
        chart=chart,
        table=shown and qualities_html(with_concepts),
        metrics=[METRICS[name] for name in shown],
        notes=[pictured_note(row.title, row.summary.metrics) for row in pictured],
    )


def errors_section(draft: PageDraft, rows: Sequence[Row]) -> Markup:
    """Return the charts of where the error lies. A click on a mark opens the images behind it."""
    workspace, (method, methods) = draft.workspace, controls.choose_method(draft)
    browsable = {row.method for row in rows if not row.control}

    def worst_of(name: str) -> str:
        return draft.link_to("images", {"method": name, "sort": "mae"}) if name in browsable else ""

    split = with_links(split_chart([row for row in rows if row.method != RANDOM.name]), worst_of)
    errors = error_titles(workspace.images.outputs)
    metric, metrics = controls.switch(draft, "Error", "metric", errors, next(iter(errors)))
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
    )


def _by_class(draft: PageDraft, method: Method, metric: str) -> list[Markup]:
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
