"""Layers: SURF against depth, and a trace of one image."""

from functools import partial

from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.charts import chart_html, offer_chart
from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.readiness import waiting_for, waiting_notice
from explorer.figures.wording import counted
from explorer.jobs.goals import Job
from explorer.jobs.queue import Lane
from explorer.layers.depth import depth_rows, depth_spec, depth_table, how_deep
from explorer.layers.features import layers_of
from explorer.layers.methods import EXTENSION, LINEAR_REFERENCE, through_model
from explorer.measures.metrics import error_titles, ranking_metric
from explorer.methods.ice import ICE
from explorer.methods.spec import DEFAULT_K, BankSpec

from .tracing import tracing_html

PARAMETERS = ("k", "metric", "layer", "image", "upload", "method", "from", "trace")


def layers_page(draft: PageDraft) -> Markup:
    """Return the scores against depth and a trace, once the model's layers are listed."""
    unlisted = waiting_notice(draft, Job("layers"), Lane.SCREEN)
    if not unlisted and not layers_of(draft.workspace).listed.usable:
        unlisted = draft.render("failure", message="This model has no usable inner layer.")
    if unlisted:
        return draft.render("layers", depth=unlisted, tracing="")
    return draft.render("layers", depth=_depth_html(draft), tracing=tracing_html(draft))


def _depth_html(draft: PageDraft) -> Markup:
    workspace, outputs = draft.workspace, draft.workspace.images.outputs
    layers = layers_of(workspace).listed
    ks = {str(k): str(k) for k in (DEFAULT_K, 10)}
    k, k_switch = controls.switch(draft, controls.K_LABEL, "k", ks, next(iter(ks)))
    errors = error_titles(outputs)
    metric, metrics = controls.switch(draft, "Error", "metric", errors, ranking_metric(outputs))
    rows = depth_rows(workspace, int(k), metric)

    scored = {row.layer.name for row in rows}
    options = {each.name: f"{each.name} · {each.shape_text}" for each in layers.usable}
    usual = next((e.name for e in layers.suggested()[::-1] if e.name not in scored), None)
    name, chooser = controls.select(draft, "Score another layer", "layer", options, usual)
    job = Job.for_bank("layer-scores", BankSpec(ICE, int(k), layer=name))
    unscored = "" if name in scored else waiting_for(draft, job, Lane.QUICK, always_ask=True)
    chart = partial(depth_spec, rows, metric)
    return draft.render(
        "depth",
        fields=[k_switch, metrics],
        verdict=how_deep(workspace, int(k)),
        chart=rows and chart_html(chart(), f"{errors[metric]} against depth"),
        table=rows and depth_table(rows, metric),
        downloads=rows and offer_chart(draft, f"layers-{metric}-k{k}", chart),
        images=counted(len(workspace.images.scored), "held-out image"),
        extension=EXTENSION,
        reference=LINEAR_REFERENCE.summary,
        through=through_model(ICE).summary,
        chooser=chooser,
        unscored=unscored,
    )
