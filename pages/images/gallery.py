"""The held-out images, filtered and sorted, as a paged grid of thumbnails."""

import math
from dataclasses import dataclass
from itertools import islice

import numpy as np
from markupsafe import Markup

from explorer.app.fragments.controls import checkbox, class_options, select
from explorer.app.fragments.draft import Changes, PageDraft
from explorer.app.fragments.readiness import missing_scores
from explorer.arrays import Array, Arrays
from explorer.cards.html.picture_urls import thumbnail_address
from explorer.data.output_types import OutputType
from explorer.figures.wording import counted
from explorer.measures.metrics import error_titles, ranking_metric
from explorer.measures.scores import CHOICES
from explorer.methods.base import Method
from explorer.methods.spec import BankSpec
from explorer.workspace.predictions import Predictions

PAGE_SIZE = 28
# Any other image is fetched when the pointer reaches it. All of them would hold up the next click.
_PREFETCHED = 6
_OF_THE_IMAGE = ("upload", "patch", "rival", "page", "off", "erase", "whole")
_RESET = dict.fromkeys(("image", *_OF_THE_IMAGE))


def orders_for(outputs: OutputType) -> dict[str, str]:
    """Return the title of each order that the gallery offers, by its name in an address."""
    errors = error_titles(outputs)
    orders = {"classes": "One of each class in turn" if outputs.exclusive else "No order"}
    orders |= {name: f"Highest {title}" for name, title in errors.items()}
    orders["faithful"] = f"Lowest {errors[ranking_metric(outputs)]}"
    if outputs.discrete:
        orders |= {"unsure": "Least confident", "confident": "Most confident"}
    return orders


@dataclass(frozen=True)
class Filters:
    """Which images the gallery shows, and in what `order`. A class of None allows any."""

    true: int | None = None
    predicted: int | None = None
    surrogate: int | None = None
    mistakes: bool = False
    disagreements: bool = False
    order: str = "classes"

    @property
    def needs_scores(self) -> bool:
        """Return whether these filters, or this order, read a method's scores."""
        by_error = self.order not in ("classes", "unsure", "confident")
        return by_error or self.disagreements or self.surrogate is not None


def select_images(predictions: Predictions, scores: Arrays | None, filters: Filters) -> Array:
    """Return the held-out images that pass, in order, or none if needed scores are absent."""
    held_out = predictions.images.held_out
    labels = predictions.images.labels[held_out]
    keys = {"unsure": predictions.confidence, "confident": -predictions.confidence}
    keys["classes"] = np.arange(len(labels)) - np.searchsorted(labels, labels)
    keep = predictions.wrong[held_out] if filters.mistakes else np.ones(len(held_out), dtype=bool)
    wanted = [(labels, filters.true), (predictions.answers[held_out], filters.predicted)]
    if scores:
        keys |= {name: -scores[name] for name in error_titles(predictions.images.outputs)}
        keys["faithful"] = scores[ranking_metric(predictions.images.outputs)]
        wanted.append((scores[CHOICES], filters.surrogate))
        if filters.disagreements:
            keep &= scores.get("agreement", scores.get("top1", 100)) < 100
    elif filters.needs_scores:
        return held_out[:0]
    for classes, target in wanted:
        if target is not None:
            keep &= classes == target
    order = np.argsort(keys[filters.order], kind="stable")
    return held_out[order[keep[order]]]


@dataclass(frozen=True, kw_only=True)
class Gallery:
    """The `images` that pass the filters, in order.

    Attributes:
        scored_by: The bank whose scores chose or ordered them, if one's did.
        notice: What is shown while those scores are missing.
    """

    images: list[int]
    controls: list[Markup]
    ticks: list[Markup]
    scored_by: BankSpec | None = None
    notice: str = ""


def filtered(draft: PageDraft, method: Method) -> Gallery:
    """Return the images that the address's filters let through, with the filters' controls."""
    if excerpt := draft.context.excerpt:
        return Gallery(images=list(excerpt.images), controls=[], ticks=[])
    workspace, spec = draft.workspace, BankSpec(method)
    filters, controls, ticks = _choose_filters(draft)
    notice = missing_scores(draft, spec) if filters.needs_scores else ""
    draft.complete = draft.complete and not notice
    is_scored = filters.needs_scores and not notice
    scores = workspace.scores.by_image(spec, workspace.images.held_out) if is_scored else None
    return Gallery(
        images=select_images(workspace.predictions, scores, filters).tolist(),
        controls=controls,
        ticks=ticks,
        scored_by=spec if scores else None,
        notice=notice,
    )


def gallery_html(draft: PageDraft, gallery: Gallery, chosen: int | None) -> Markup:
    """Return one page of thumbnails: by default, the page that holds the `chosen` image."""
    workspace, images = draft.workspace, gallery.images
    pages = math.ceil(len(images) / PAGE_SIZE)
    place = images.index(chosen) if chosen in images else None
    page = draft.number("page", (place or 0) // PAGE_SIZE + 1, 1, pages)
    start, pictures = (page - 1) * PAGE_SIZE, draft.context.pictures()
    shown = images[start : start + PAGE_SIZE]
    tiles = [
        {
            "name": workspace.images.names[image],
            "label": _label(draft, image),
            "changes": _changes_to_open(draft, image),
            "source": thumbnail_address(pictures, image),
            "wrong": bool(workspace.predictions.wrong[image]),
            "chosen": image == chosen,
        }
        for image in shown
    ]
    # From an image that is not in the grid, the arrow keys lead to the first that is.
    steps = (
        {"ArrowRight": start}
        if place is None
        else {"ArrowLeft": place - 1, "ArrowRight": place + 1}
    )
    steps = {key: images[to] for key, to in steps.items() if 0 <= to < len(images)}
    nearest = np.argsort(np.abs(np.arange(len(shown)) + start - (place or 0) - 0.1))
    at_hand = draft.context.has_embedding
    likely = dict.fromkeys([*reversed(steps.values()), *(shown[each] for each in nearest)])
    ready = islice(filter(at_hand, likely), _PREFETCHED)
    draft.neighbours += [_changes_to_open(draft, image) for image in ready]

    caption = counted(len(images), "held-out image")
    caption += f", by the scores of {gallery.scored_by.title}." if gallery.scored_by else "."
    return draft.render(
        "gallery",
        gallery=gallery,
        tiles=tiles,
        steps={key: _changes_to_open(draft, image) for key, image in steps.items()},
        page=page,
        pages=pages,
        caption=caption,
    )


def _changes_to_open(draft: PageDraft, image: int) -> Changes:
    return dict.fromkeys(_OF_THE_IMAGE) | {"image": draft.workspace.images.names[image]}


def _label(draft: PageDraft, image: int) -> str:
    workspace = draft.workspace
    parts = [workspace.images.names[image]]
    if workspace.images.outputs.exclusive:
        parts.append(f"predicted {workspace.all_titles[workspace.predictions.answers[image]]}")
    if workspace.predictions.wrong[image]:
        parts.append("a mistake of the model")
    return ", ".join(parts)


def _choose_filters(draft: PageDraft) -> tuple[Filters, list[Markup], list[Markup]]:
    images, controls, ticks = draft.workspace.images, [], []
    outputs, options = images.outputs, {"": "Any"} | class_options(draft.workspace)

    def choose_class(label: str, name: str) -> int | None:
        value, html = select(draft, label, name, options, also=_RESET)
        controls.append(html)
        return images.classes.index(value) if value else None

    def tick(label: str, name: str) -> bool:
        checked, html = checkbox(draft, label, name, _RESET)
        ticks.append(html)
        return checked

    true = predicted = surrogate = None
    if images.has_true_classes:
        true = choose_class("True class", "true")
        predicted = choose_class("Predicted class", "predicted")
    elif outputs.exclusive:
        # Without labels, a link's true class can only mean the predicted one.
        name = "true" if "true" in draft.query else "predicted"
        predicted = choose_class("Predicted class", name)
    if "surrogate" in draft.query:
        surrogate = choose_class("Surrogate's class", "surrogate")
    order, html = select(draft, "Sort by", "sort", orders_for(outputs), Filters.order, _RESET)
    controls.append(html)
    mistakes = outputs.discrete and images.labelled and tick("Model mistakes", "mistakes")
    disagrees = outputs.discrete and tick("Surrogate disagrees", "disagrees")
    return Filters(true, predicted, surrogate, mistakes, disagrees, order), controls, ticks
