"""Choosing K: SURF against K, with the cards of one image at the chosen K."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.charts import chart_html, offer_chart
from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.image_detail import errors_html
from explorer.app.fragments.readiness import (
    fit_ahead,
    missing_concepts,
    missing_scores,
    waiting_for,
)
from explorer.benchmark.charts.scores import curves_spec, place_of_k
from explorer.benchmark.rows import MethodCurve, method_curves
from explorer.benchmark.tables import advice_sentence, choosing_k_table
from explorer.cards.card import side_by_side
from explorer.cards.checked_card import checked_card
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.card import cards_html
from explorer.cards.puzzles import opening_image
from explorer.cards.verdicts import trust_warning
from explorer.figures.wording import counted
from explorer.jobs.goals import Job
from explorer.jobs.queue import Lane
from explorer.measures.intervals import Estimate
from explorer.measures.metrics import METRICS, plotted_metrics
from explorer.methods.base import Method
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.spec import CURVE_KS, BankSpec
from explorer.storage.store import make_key
from explorer.workspace.banks.scoreboard import SCORES
from explorer.workspace.workspace import Workspace

PARAMETERS = ("method", "k", "image", "metric")
_LISTED_IMAGES = 40


def parsimony_page(draft: PageDraft) -> Markup:
    """Return the curves of error against K, the advice, and one image's cards at this K."""
    workspace, scores = draft.workspace, draft.workspace.scores
    method, methods = controls.choose_method(draft)
    k, slider = controls.choose_k(draft, method)
    image, images = _choose_image(draft)
    spec = BankSpec(method, k)
    explained = draft.explained(draft.embedding(image), spec)
    targets = explained.ranking[:2]
    cards = missing_concepts(draft, spec, targets) or _cards_html(draft, explained, image, targets)
    fit_ahead(draft, [spec], targets)
    # A shared dictionary is scored once it is fitted, and one notice is enough for both.
    unscored = (
        missing_scores(draft, spec)
        if (draft.complete or method.fits_in_parts) and not draft.context.excerpt
        else ""
    )

    if method.one_dictionary and draft.context.queue and workspace.banks.has(spec):
        _score_ahead(draft, spec)
    bias_only = BankSpec(BIAS_ONLY, 0)
    if draft.context.queue and scores.has(spec) and not scores.has(bias_only):
        missing_scores(draft, bias_only)
    draft.version = make_key(workspace.store.names(SCORES.pattern))
    curves = _curves(workspace, method, draft.version)
    baselines = scores.summary(bias_only).metrics if scores.has(bias_only) else {}
    titles = {name: METRICS[name].short_title for name in plotted_metrics(workspace.images.outputs)}
    metric, metrics = controls.switch(draft, "Error", "metric", titles, next(iter(titles)))
    own = next((curve for curve in curves if curve.method == method.name), None)
    return draft.render(
        "parsimony",
        spec=spec,
        fields=[methods, slider, images],
        advice=advice_sentence(own, method),
        cards=cards,
        warning=trust_warning(workspace, spec),
        errors=errors_html(draft, [explained], image),
        unscored=unscored,
        advising=counted(len(workspace.images.advising), "image"),
        chart=_chart_html(
            draft, curves, spec, metric, baselines, metrics if len(titles) > 1 else ""
        ),
        table=choosing_k_table(curves),
    )


def _score_ahead(draft: PageDraft, spec: BankSpec) -> None:
    """One dictionary serves every K, so a whole curve takes only seconds."""
    scored = draft.workspace.scores.scored_ks(spec)
    for k in (k for k in CURVE_KS if k not in scored):
        waiting_for(draft, Job.for_bank("scores", spec.at(k)), Lane.AHEAD)


@lru_cache(maxsize=16)
def _curves(workspace: Workspace, chosen: Method, version: str) -> list[MethodCurve]:
    """`version` changes with the stored scores. Advising a K takes longer than drawing the page."""
    return method_curves(workspace, chosen)


def _cards_html(
    draft: PageDraft, explained: ExplainedImage, image: int, targets: list[int]
) -> Markup:
    cards = side_by_side([checked_card(explained, target) for target in targets])
    return Markup().join(cards_html(cards, draft.context.pictures(image)))


def _chart_html(
    draft: PageDraft,
    curves: Sequence[MethodCurve],
    spec: BankSpec,
    metric: str,
    baselines: Mapping[str, Estimate],
    switch: str,
) -> Markup:
    text, method = METRICS[metric], spec.method.name
    baseline = baselines[metric].mean if baselines else None
    # A method that has not been scored at other K yet has no curve to show.
    fixed = {each.name for each in draft.workspace.methods.all() if each.fixed_k}
    curves = [c for c in curves if len(c.summaries) > 1 or c.method in {method, *fixed}]
    chart = curves_spec(curves, metric, method, baseline)
    for_print = partial(curves_spec, curves, metric, method, baseline, spec.k)
    own = next((curve.of(metric) for curve in curves if curve.method == method), {})
    return draft.render(
        "curve",
        text=text,
        switch=switch,
        k=spec.k,
        value=text.number(own[spec.k].mean) if spec.k in own else "not scored",
        chart=chart_html(chart, f"{text.title} against K for each method"),
        marker=place_of_k(chart, spec.k),
        downloads=offer_chart(draft, f"curves-{metric}", for_print),
    )


def _choose_image(draft: PageDraft) -> controls.Control[int]:
    """Among the held-out images. A spread of them, and the one that the address names."""
    images, opening = draft.workspace.images, opening_image(draft.workspace)
    if draft.context.excerpt:
        return controls.Control(draft.context.excerpt.images[0], Markup())
    listed = {opening, *images.held_out[:: -(-len(images.held_out) // _LISTED_IMAGES)].tolist()}
    if (asked := images.index.get(draft.query.get("image", ""), -1)) in images.held_out:
        listed.add(asked)
    options = {name: name for name in sorted(images.names[image] for image in listed)}
    label = "Image for the cards"
    name, html = controls.select(draft, label, "image", options, images.names[opening])
    return controls.Control(images.index[name], html)
