"""A card whose concepts open onto the earlier concepts that make them."""

from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.context import kept_upload
from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.image_detail import Subject
from explorer.app.fragments.readiness import missing_concepts, waiting_notice
from explorer.cards.card import MAX_CONCEPT_BARS, Card, card_axis
from explorer.cards.checked_card import checked_card
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.card import card_html
from explorer.cards.puzzles import opening_image
from explorer.figures.wording import signed
from explorer.jobs.console import LONG_SECONDS
from explorer.jobs.goals import Job
from explorer.layers.features import layers_of
from explorer.layers.flow import flow_html
from explorer.layers.tracing import score_direction, trace, trace_plan
from explorer.methods.ice import ICE
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.models.layers import InnerLayer
from explorer.storage.tasks import total_seconds

_OUTPUT = "output"


def tracing_html(draft: PageDraft) -> Markup:
    """Return the card of an image's highest output, and the trace of whichever part is opened."""
    workspace, subject = draft.workspace, _subject(draft)
    layers = layers_of(workspace).listed
    method, methods = controls.choose_method(draft, {"trace": None}, PURSUIT)
    options, usual = {each.name: each.name for each in layers.usable}, layers.for_tracing()
    name, chooser = controls.select(
        draft, "Back to", "from", options, usual.name if usual else None
    )
    explained = ExplainedImage(workspace, subject.embedding, BankSpec(method))
    target, flow = explained.ranking[0], Markup()
    if not (face := missing_concepts(draft, explained.spec, [target])):
        card, opened = checked_card(explained, target), draft.query.get("trace")
        choices = {_OUTPUT: f"The {card.quantity}"}
        choices |= {str(c.index + 1): bar.label for bar, c in card.concepts[:MAX_CONCEPT_BARS]}
        foot = draft.render("trace_choices", choices=choices, opened=opened)
        face = card_html(card, subject.pictures(draft), card_axis([card]), foot=foot)
        if opened in choices:
            concept = None if opened == _OUTPUT else int(opened) - 1
            flow = _flow_html(draft, subject, explained, card, layers.named(name), concept)
    return draft.render(
        "tracing", fields=[methods, chooser], name=subject.name, card=face, flow=flow
    )


def _subject(draft: PageDraft) -> Subject:
    workspace = draft.workspace
    if upload := kept_upload(draft.query.get("upload", "")):
        return Subject(upload.name, upload.photo, workspace.embeddings.of_photo(upload.photo))
    image = workspace.images.index.get(draft.query.get("image", ""), opening_image(workspace))
    return Subject(workspace.images.names[image], image, draft.embedding(image))


def _flow_html(
    draft: PageDraft,
    subject: Subject,
    explained: ExplainedImage,
    card: Card,
    layer: InnerLayer,
    concept: int | None,
) -> Markup:
    draft.needs_model()
    workspace, target = draft.workspace, explained.ranking[0]
    if obstacle := workspace.model.obstacle:
        return draft.render("failure", message=obstacle)
    # Quick groundwork is done here, since the worker would first have to load the model too.
    tasks = trace_plan(workspace, layer, target)
    if tasks and (not draft.context.queue or total_seconds(tasks) > LONG_SECONDS):
        return waiting_notice(
            draft, Job.for_bank("trace", BankSpec(ICE, layer=layer.name), [target])
        )
    direction = workspace.head.weight[target]
    if concept is not None:
        bank = explained.bank(target)
        direction = score_direction(bank, target, concept, subject.embedding)
    photo = (
        workspace.photos.open(subject.photo) if isinstance(subject.photo, int) else subject.photo
    )
    found = trace(workspace, photo, layer, target, direction)
    nodes = [(card.title, f"{card.quantity} {signed(found.total)} above the baseline")]
    if concept is not None:
        bar = next(bar for bar, each in card.concepts if each.index == concept)
        nodes = [
            (bar.label, f"score {signed(found.total)} above the baseline"),
            (card.title, f"gets {signed(bar.value)} from it"),
        ]
    return draft.render(
        "flow",
        flow=flow_html(found, subject.pictures(draft), nodes),
        layer=layer.name,
        title=card.title,
        summed=signed(found.summed),
        total=signed(found.total),
    )
