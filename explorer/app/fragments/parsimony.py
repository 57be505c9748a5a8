"""Parsimony: SURF against K, with the cards of one image at the chosen K."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.charts import chart_html, offer_chart
from explorer.app.fragments.draft import Draft
from explorer.app.fragments.image_detail import errors_html
from explorer.app.fragments.readiness import (
    fit_ahead,
    keep_colours,
    missing_concepts,
    missing_scores,
)
from explorer.figures.charts.curves import curves_spec, place_of_k
from explorer.figures.html.card import card_html
from explorer.figures.html.choosing_k import choosing_k_table
from explorer.measures.intervals import Estimate
from explorer.measures.metrics import METRICS, plotted_metrics
from explorer.methods.base import Method
from explorer.methods.controls import BIAS_ONLY
from explorer.methods.spec import BankSpec
from explorer.storage.store import make_key
from explorer.views.benchmark.scores import MethodCurve, method_curves
from explorer.views.cards.card import card_axis, make_card, side_by_side
from explorer.views.wording import counted, signed
from explorer.workspace import kinds
from explorer.workspace.explained_image import ExplainedImage
from explorer.workspace.puzzles import opening_image
from explorer.workspace.workspace import Workspace

PARAMETERS = ("method", "k", "image", "limit")
_MAX_LISTED_IMAGES = 2000


def parsimony_page(draft: Draft) -> Markup:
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
    unscored = missing_scores(draft, spec) if draft.complete or method.fits_in_parts else ""

    draft.version = make_key(workspace.store.names(kinds.SCORES.pattern))
    curves, bias_only = _curves(workspace, method, draft.version), BankSpec(BIAS_ONLY, 0)
    baselines = scores.summary(bias_only).metrics if scores.has(bias_only) else {}
    metrics = plotted_metrics(workspace.images.outputs)
    limit, limits = _choose_limit(draft, metrics[0], baselines)
    charts = [
        _chart_html(draft, curves, spec, metric, baselines, limit if metric == metrics[0] else None)
        for metric in metrics
    ]
    return draft.render(
        "parsimony",
        spec=spec,
        fields=[methods, slider, images, limits],
        cards=cards,
        errors=errors_html(draft, [explained], image),
        unscored=unscored,
        advising=counted(len(workspace.images.advising), "image"),
        charts=charts,
        table=choosing_k_table(curves, k, limit, metrics[0]),
    )


@lru_cache(maxsize=16)
def _curves(workspace: Workspace, chosen: Method, version: str) -> list[MethodCurve]:
    """`version` changes with the stored scores. Advising a K takes longer than drawing the page."""
    return method_curves(workspace, chosen)


def _cards_html(draft: Draft, explained: ExplainedImage, image: int, targets: list[int]) -> Markup:
    keep_colours(draft, explained.spec, targets)
    cards = side_by_side([make_card(explained, target) for target in targets])
    axis, pictures, faces = card_axis(cards), draft.scene.pictures(image), []
    for card in cards:
        gap = abs(card.model_logit - card.total)
        badge = f"Model's {card.quantity} {signed(card.model_logit)} · gap {gap:.2f}"
        faces.append(card_html(card, pictures, axis, badge))
    return Markup().join(faces)


def _chart_html(
    draft: Draft,
    curves: Sequence[MethodCurve],
    spec: BankSpec,
    metric: str,
    baselines: Mapping[str, Estimate],
    limit: float | None,
) -> Markup:
    text, method = METRICS[metric], spec.method.name
    baseline = baselines[metric].mean if baselines else None
    chart = curves_spec(curves, metric, method, baseline, limit)
    for_print = partial(curves_spec, curves, metric, method, baseline, limit, spec.k)
    own = next((curve.of(metric) for curve in curves if curve.method == method), {})
    return draft.render(
        "curve",
        text=text,
        k=spec.k,
        value=text.number(own[spec.k].mean) if spec.k in own else "not scored",
        chart=chart_html(chart, f"{text.title} against K for every method"),
        marker=place_of_k(chart, spec.k),
        downloads=offer_chart(draft, f"curves-{metric}", for_print),
    )


def _choose_image(draft: Draft) -> controls.Control[int]:
    """Among the held-out images. Of very many, a spread, and the one that the address names."""
    images, opening = draft.workspace.images, opening_image(draft.workspace)
    if draft.scene.excerpt:
        return controls.Control(draft.scene.excerpt.images[0], Markup())
    listed = {opening, *images.held_out[:: -(-len(images.held_out) // _MAX_LISTED_IMAGES)].tolist()}
    if (asked := images.index.get(draft.query.get("image", ""), -1)) in images.held_out:
        listed.add(asked)
    options = {name: name for name in sorted(images.names[image] for image in listed)}
    label = "Image for the cards"
    name, html = controls.select(draft, label, "image", options, images.names[opening])
    return controls.Control(images.index[name], html)


def _choose_limit(
    draft: Draft, error: str, baselines: Mapping[str, Estimate]
) -> controls.Control[float]:
    # EMD runs from 0 to 1, and the bias-only error gives MAE its scale.
    scale = float(f"{baselines[error].mean:.1g}") or 1 if baselines and error == "mae" else 1
    limits = {f"{scale * step / 20:g}": f"{scale * step / 20:g}" for step in range(1, 20)}
    label, middle = f"{error.upper()} to stay under", f"{scale / 2:g}"
    limit, html = controls.select(draft, label, "limit", limits, middle)
    return controls.Control(float(limit), Markup() if draft.scene.excerpt else html)
