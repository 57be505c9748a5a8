"""Everything about one image: its errors, outputs, cards and downloads."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from typing import NamedTuple

from markupsafe import Markup
from PIL import Image, ImageDraw

from explorer.app.fragments.charts import offer_cards, saveable_chart
from explorer.app.fragments.contrast import contrast_html
from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.readiness import waiting_for
from explorer.cards.card import MAX_CONCEPT_BARS, Card, side_by_side
from explorer.cards.checked_card import checked_card, switched_off, what_if_text
from explorer.cards.concept import Concept
from explorer.cards.descriptions import coverage_note, truth_text
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.card import cards_html
from explorer.cards.html.patches import photo_html
from explorer.cards.html.picture_urls import image_html
from explorer.cards.outputs import (
    compare_outputs,
    explanation_table,
    image_errors,
    leading_classes,
    logit_scatter_spec,
    model_outputs,
    paired_bars,
)
from explorer.cards.pictures import PHOTO_SIZE, Pictures
from explorer.cards.verdicts import prediction_text, reasons, trust_warning
from explorer.concepts.explanation import Embedding
from explorer.concepts.patches import square_in
from explorer.data.decoding.framing import VIEW_SIZE
from explorer.figures.tables import csv_text
from explorer.figures.wording import download_name, percent
from explorer.jobs.goals import Job
from explorer.jobs.queue import Lane
from explorer.measures.metrics import leading_metrics

_LEADING_CLASSES = 3
_SEEN = {
    "train": "This is a training image.",
    "copy": "This is a copy of a training image.",
    "related": "This image shares its patient or group with training images.",
}


def with_box(view: Image.Image, left: int, top: int, side: int) -> Image.Image:
    """Return the view with a square outlined, which is given in its 224 units a side."""
    canvas, scale = view.copy(), view.width / VIEW_SIZE
    down = view.height / VIEW_SIZE
    box = [left * scale, top * down, (left + side) * scale, (top + side) * down]
    for colour, width in (("black", 3.5), ("white", 2.5)):
        ImageDraw.Draw(canvas).rectangle(box, outline=colour, width=round(width * scale))
    return canvas


class Switches:
    """The buttons that switch a card's concepts off, and what the model says without them.

    The address's `off` names its bank too, so that it lapses with another method or K.
    """

    def __init__(self, draft: PageDraft, explained: ExplainedImage, cards: Sequence[Card]) -> None:
        self._draft, self._explained = draft, explained
        self._bank = f"{explained.spec.method.name}-{explained.spec.k}"
        self._concepts = {
            _key(concept): concept
            for card in cards
            if self._owns(card)
            for _, concept in card.concepts
        }
        bank, _, keys = draft.query.get("off", "").partition(",")
        self._off = set(keys.split(",")) & self._concepts.keys() if bank == self._bank else set()

    def on(self, card: Card, target: int) -> str:
        """Return the foot of this class's card."""
        if self._draft.context.excerpt or not self._owns(card):
            return ""
        switches = []
        for bar, concept in card.concepts[:MAX_CONCEPT_BARS]:
            keys = sorted(self._off ^ {_key(concept)})
            changes = {"off": ",".join([self._bank, *keys]) if keys else None}
            number = bar.label.removeprefix("Concept ").partition(" · ")[0]
            switches.append((number, bar, _key(concept) in self._off, changes))
        return self._draft.render(
            "switches", switches=switches, outcome=self._off and self._outcome(target)
        )

    def _outcome(self, target: int) -> str:
        chosen = [self._concepts[key] for key in sorted(self._off)]
        outputs = switched_off(self._explained, [(c.owner.target or 0, c.index) for c in chosen])
        return what_if_text(outputs, target, self._explained.outputs.exclusive)

    def _owns(self, card: Card) -> bool:
        return f"{card.method}-{card.k}" == self._bank


def _key(concept: Concept) -> str:
    owner = concept.owner.target
    return str(concept.index + 1) if owner is None else f"{owner}.{concept.index + 1}"


class Subject(NamedTuple):
    """The explained photo: an index into the set, or an upload."""

    name: str
    photo: Image.Image | int
    embedding: Embedding

    @property
    def image(self) -> int | None:
        """Return its index in the set, or None for an upload."""
        return self.photo if isinstance(self.photo, int) else None

    def whole_photo(self, draft: PageDraft) -> Image.Image:
        """Return the photo as it was before the model's resizing and cropping."""
        photo = self.photo
        return draft.workspace.photos.open(photo) if isinstance(photo, int) else photo

    def pictures(self, draft: PageDraft) -> Pictures:
        """Return the maker of this photo's pictures."""
        return draft.context.pictures(self.photo, self.name)


def image_cards(by_method: Sequence[ExplainedImage], targets: Sequence[int]) -> list[Card]:
    """Return each method's cards in turn, so that those with shared concepts are neighbours."""
    return side_by_side([checked_card(each, target) for each in by_method for target in targets])


def summary_html(
    draft: PageDraft,
    subject: Subject,
    by_method: Sequence[ExplainedImage],
    targets: Sequence[int],
    cards: Sequence[Card],
) -> Markup:
    """Return the plain photo, beside what the model says of it and, given any `cards`, why."""
    workspace, first = draft.workspace, by_method[0]
    facts = []
    if first.outputs.exclusive and first.all_logits.argmax() != first.ranking[0]:
        certainty = percent(float(first.outputs.confidence(first.all_logits)))
        facts += [f"It gives its answer {certainty}.", coverage_note(workspace)]
    if subject.image is not None:
        facts.append(truth_text(workspace, subject.image, targets[0]))
        if subject.image not in workspace.images.held_out:
            facts.append(_SEEN.get(workspace.images.roles[subject.image], _SEEN["train"]))
    source = {"upload": draft.query["upload"]} if subject.image is None else {"like": subject.name}
    pictures = subject.pictures(draft)
    photo = photo_html(pictures)
    if box := square_in(draft.query.get("patch", "")):
        view = with_box(pictures.view("plain", PHOTO_SIZE), *box)
        photo = image_html(view, "The image, with the patch outlined")
    aspect, framing = pictures.aspect, workspace.photos.preprocessing.framing
    is_live = not draft.context.excerpt
    may_crop = framing.fit not in ("stretch", "contain") or framing.size != framing.resize
    asks_whole = is_live and may_crop and draft.query.get("whole") == "1"
    whole = framing.uncropped(subject.whole_photo(draft), PHOTO_SIZE) if asks_whole else None
    if whole:
        photo = image_html(whole, "The whole photo; the model saw only the outlined part")
        aspect = whole.width / whole.height
    elif asks_whole:
        facts.append("Nothing was cut off this photo.")
    return draft.render(
        "image_summary",
        name=subject.name,
        search=draft.link_to("atlas", source),
        trace=draft.link_to("layers", source if subject.image is None else {"image": subject.name}),
        photo=photo,
        aspect=aspect,
        is_erasable=is_live and not whole,
        is_whole=whole is not None,
        offers_whole=is_live and may_crop and not asks_whole,
        outputs=_outputs_html(draft, by_method, targets),
        heading=reasons(first, targets[0], cards[0])
        if cards
        else f"The model says {prediction_text(first)}.",
        warnings=[trust_warning(workspace, each.spec) for each in by_method],
        facts=" ".join(facts),
        errors=errors_html(draft, by_method, subject.image),
    )


def errors_html(draft: PageDraft, by_method: Sequence[ExplainedImage], image: int | None) -> Markup:
    """Return the image's own SURF by each method, or a dash until every class is fitted."""
    errors = [(each.spec.method.title, image_errors(each, image)) for each in by_method]
    texts = leading_metrics(by_method[0].outputs)
    return draft.render("image_errors", errors=errors, texts=texts)


def detail_html(
    draft: PageDraft,
    subject: Subject,
    by_method: Sequence[ExplainedImage],
    targets: list[int],
    cards: Sequence[Card],
) -> Markup:
    """Return the `image_cards` as they are drawn, with their downloads, and more on request."""
    workspace, pictures = draft.workspace, subject.pictures(draft)
    is_answer = by_method[0].all_logits.argmax() == targets[0]
    roles = (
        ("Predicted" if is_answer else "Highest covered", "Rival")
        if workspace.images.outputs.exclusive
        else ("",)
    )

    methods = [each.spec.method.name for each in by_method]
    named = partial(download_name, subject.name, methods, by_method[0].spec.k)
    downloads = [offer_cards(draft, named("cards"), cards, pictures)]
    shared = [each for each in by_method if each.spec.method.scope == "shared"]
    contrasts = [
        contrast_html(draft, each, (targets[0], targets[1]), pictures)
        for each in shared
        if len(targets) == 2
    ]
    unfitted = [each.spec for each in by_method if not workspace.banks.has(each.spec)]
    scatter = waiting = Markup()
    if unfitted:
        jobs = (Job.for_bank("bank", spec) for spec in unfitted)
        waiting = Markup().join(waiting_for(draft, job, Lane.QUICK, True) for job in jobs)
    else:
        numbers = partial(_csv, by_method, targets)
        downloads.append(draft.offer("Numbers (CSV)", named("numbers.csv"), numbers, public=True))
        scatter = _scatter_html(draft, by_method, targets, named("scatter"))
    switches = Switches(draft, by_method[0], cards)
    feet = [switches.on(card, target) for card, target in zip(cards, cycle(targets))]
    return draft.render(
        "image_detail",
        cards=cards_html(cards, pictures, roles * len(by_method), feet),
        scatter=scatter,
        quantity=cards[0].quantity,
        downloads=downloads,
        contrasts=contrasts,
        waiting=waiting,
    )


def _outputs_html(
    draft: PageDraft, by_method: Sequence[ExplainedImage], targets: Sequence[int]
) -> Markup:
    """The model's alone, until every class has its concepts."""
    first = by_method[0]
    kind, outputs = first.outputs, model_outputs(first)
    leading = sorted({*first.ranking[: _LEADING_CLASSES - 1], *targets}, key=first.ranking.index)
    if all(draft.workspace.banks.has(each.spec) for each in by_method):
        outputs = compare_outputs(by_method)
        leading = leading_classes(by_method, _LEADING_CLASSES, also=targets)
    return draft.render(
        "image_outputs",
        kind=kind,
        logits=paired_bars(outputs, leading, False),
        probabilities=Markup(paired_bars(outputs, leading, True) if kind.discrete else ""),
    )


def _scatter_html(
    draft: PageDraft, by_method: Sequence[ExplainedImage], targets: list[int], name: str
) -> Markup:
    kind, outputs = by_method[0].outputs, compare_outputs(by_method)
    if len(outputs.titles) < 2:
        return Markup()
    chart = saveable_chart(
        draft,
        name,
        logit_scatter_spec(outputs, targets),
        f"Surrogate against model {kind.quantity}s",
    )
    return draft.render("image_scatter", kind=kind, count=len(outputs.titles), chart=chart)


def _csv(by_method: Sequence[ExplainedImage], targets: Sequence[int]) -> bytes:
    return csv_text(explanation_table(by_method, targets)).encode("utf-8-sig")
