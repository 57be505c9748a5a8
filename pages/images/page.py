"""Images: browse the held-out images, or an upload, and see its explanation beside the model."""

from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.context import kept_upload
from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.image_detail import Subject, detail_html, image_cards, summary_html
from explorer.app.fragments.readiness import fit_ahead, missing_concepts
from explorer.cards.explained_image import ExplainedImage
from explorer.data.alterations import Box
from explorer.errors import UserError
from explorer.methods.base import Method
from explorer.methods.spec import DEFAULT_K, BankSpec

from .erasing import box_in, erased_html, with_box_erased
from .gallery import Gallery, filtered, gallery_html

PARAMETERS = (
    *("image", "upload", "method", "compare", "rival", "class", "k"),
    *("patch", "off", "erase", "whole"),
    *("true", "predicted", "surrogate", "mistakes", "disagrees", "sort", "page"),
)
_OF_ANOTHER_PHOTO = ("image", "rival", "patch", "off", "erase", "whole")


def images_page(draft: PageDraft) -> Markup:
    """Draw the page."""
    method = controls.choose_method(draft).value
    gallery = filtered(draft, method)
    subject, warning = _subject(draft, gallery)
    # Another method orders the images anew, and the one on screen must stay.
    keep = {"image": subject.name} if subject and subject.image is not None else None
    fields = [controls.choose_method(draft, keep if gallery.scored_by else None).html]
    methods = [method, *_choose_compared(draft, method, fields)]
    k, slider = (DEFAULT_K, Markup()) if draft.context.excerpt else controls.choose_k(draft, method)
    specs = [BankSpec(each, k) for each in methods]

    grid = gallery_html(draft, gallery, subject.image if subject else None)
    summary = detail = Markup()
    if subject:
        by_method = [draft.explained(subject.embedding, spec) for spec in specs]
        try:
            erasure = _erasure(draft, subject)
        except UserError as error:
            erasure, warning = None, f"Nothing was erased. {error}"
        targets = _choose_targets(draft, by_method[0], subject, erasure and erasure[0], fields)
        # At the usual K, the page is about the surrogate of every class.
        needed = None if k == DEFAULT_K else targets
        detail = Markup().join(missing_concepts(draft, spec, needed) for spec in specs)
        if erasure:
            erased, box = erasure
            detail = erased_html(draft, (subject, erased), box, by_method, targets, detail)
        else:
            cards = [] if detail else image_cards(by_method, targets)
            summary = summary_html(draft, subject, by_method, targets, cards)
            detail = detail or detail_html(draft, subject, by_method, targets, cards)
        # Every image has other classes, so they are fitted ahead only once the slider is in use.
        if k != DEFAULT_K:
            fit_ahead(draft, specs, targets)
    return draft.render(
        "images",
        gallery=grid,
        fields=fields,
        slider=slider,
        upload=controls.upload(draft, "Upload a photo", _OF_ANOTHER_PHOTO),
        warning=warning,
        summary=summary,
        detail=detail,
    )


def _subject(draft: PageDraft, gallery: Gallery) -> tuple[Subject | None, str]:
    """What the address names, or else the gallery's first image and a message that says so."""
    workspace, warning = draft.workspace, ""
    if key := draft.query.get("upload"):
        if upload := kept_upload(key):
            embedding = workspace.embeddings.of_photo(upload.photo)
            return Subject(upload.name, upload.photo, embedding), ""
        warning = "Uploads are not kept for long, so another image is shown. Upload yours again."
    name = draft.query.get("image")
    image = workspace.images.index.get(name or "")
    if name and image is None:
        warning = f"This workspace has no image {name}, so another is shown."
    if image is None and not gallery.images:
        return None, warning
    image = gallery.images[0] if image is None else image
    embedding = draft.embedding(image)
    return Subject(workspace.images.names[image], image, embedding), warning


def _erasure(draft: PageDraft, subject: Subject) -> tuple[Subject, Box] | None:
    """The subject without the box that the address names, and that box."""
    if not draft.query.get("erase") or draft.context.excerpt:
        return None
    box = box_in(draft.query["erase"])
    return with_box_erased(draft, subject, box), box


def _choose_compared(draft: PageDraft, method: Method, fields: list[Markup]) -> list[Method]:
    if draft.context.excerpt:
        return []
    others = controls.offered_methods(draft)
    del others[method.name]
    options, more = {"": "Nothing"} | others, controls.more_methods(draft.workspace)
    name, html = controls.select(draft, "Compare with", "compare", options, more=more)
    fields.append(html)
    return [draft.workspace.method(name)] if name else []


def _choose_targets(
    draft: PageDraft,
    explained: ExplainedImage,
    subject: Subject,
    erased: Subject | None,
    fields: list[Markup],
) -> list[int]:
    """The predicted class and its rival, or one output where they do not compete."""
    workspace, (predicted, *rivals) = draft.workspace, explained.ranking
    classes = workspace.images.classes
    if workspace.images.outputs.exclusive:
        true = -1 if subject.image is None else int(workspace.images.labels[subject.image])
        label, name, fixed = "Rival class", "rival", [predicted]
        new_answer = int(erased.embedding.logits.argmax()) if erased else -1
        options, default = rivals, next(c for c in (new_answer, true, rivals[0]) if c in rivals)
    else:
        label, name, fixed = "Output", "class", []
        options, default = list(range(len(classes))), predicted
    if draft.context.excerpt:
        return [*fixed, default]
    listed = controls.class_options(workspace, options)
    chosen, html = controls.select(draft, label, name, listed, classes[default])
    fields.append(html)
    return [*fixed, classes.index(chosen)]
