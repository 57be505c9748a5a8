"""A photo with a box erased: what the model says of it, and why, beside the original's."""

import re
from collections.abc import Sequence
from dataclasses import replace

from markupsafe import Markup

from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.image_detail import Subject, image_cards
from explorer.cards.card import card_axis
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.card import card_html
from explorer.cards.html.patches import photo_html
from explorer.cards.outputs import Outputs, model_outputs, paired_bars, series_of
from explorer.cards.verdicts import prediction_text, trust_warning
from explorer.data.alterations import Box, Original, box_erased
from explorer.data.decoding.framing import VIEW_SIZE
from explorer.errors import UserError
from explorer.figures import palette
from explorer.figures.wording import percent, signed

_SIDES = ("Original", "Box erased")
_LEADING_OUTPUTS = 3


def box_in(text: str) -> Box:
    """Return the (left, top, width, height) that `text` spells, cut to the view, or refuse it."""
    if re.fullmatch(r"[0-9]{1,4}(,[0-9]{1,4}){3}", text := text.replace(" ", "")):
        left, top, width, height = map(int, text.split(","))
        if width and height and max(left, top) < VIEW_SIZE:
            return left, top, min(width, VIEW_SIZE - left), min(height, VIEW_SIZE - top)
    raise UserError(
        f"Give the box as its left, top, width and height out of {VIEW_SIZE}, as in 84,84,56,56."
    )


def with_box_erased(draft: PageDraft, subject: Subject, box: Box) -> Subject:
    """Return the subject with this box painted out, after one forward pass of the model."""
    draft.needs_model()
    framing = draft.workspace.photos.preprocessing.framing
    photo = box_erased(Original(subject.whole_photo(draft), framing), *box)
    return Subject(subject.name, photo, draft.workspace.embeddings.of_photo(photo))


def erased_html(
    draft: PageDraft,
    subjects: tuple[Subject, Subject],
    box: Box,
    by_method: Sequence[ExplainedImage],
    targets: Sequence[int],
    waiting: Markup,
) -> Markup:
    """Return the original and the erased photo with their outputs, and then their cards in pairs.

    `by_method` explains the original. `waiting` stands in for cards whose concepts are not fitted.
    """
    pairs = [(each, replace(each, embedding=subjects[1].embedding)) for each in by_method]
    pictures = [subject.pictures(draft) for subject in subjects]
    cards = []
    if not waiting:
        count = len(targets)
        made = image_cards([side for pair in pairs for side in pair], targets)
        axis = card_axis(made)
        cards = [
            card_html(made[start + side * count + place], pictures[side], axis, title)
            for place in range(count)
            for start in range(0, len(made), 2 * count)
            for side, title in enumerate(_SIDES)
        ]
    before, after = pairs[0]
    outputs, kind = _both_outputs(before, after), before.outputs
    leading = list(dict.fromkeys([*targets, after.ranking[0], *before.ranking]))[:_LEADING_OUTPUTS]
    return draft.render(
        "erased",
        name=subjects[0].name,
        box=box,
        photos=list(zip(_SIDES, map(photo_html, pictures), strict=True)),
        aspect=pictures[0].aspect,
        heading=_heading(before, after, outputs, targets[0]),
        outputs=draft.render(
            "image_outputs",
            kind=kind,
            logits=paired_bars(outputs, leading, False),
            probabilities=Markup(paired_bars(outputs, leading, True) if kind.discrete else ""),
        ),
        warnings=[trust_warning(draft.workspace, each.spec) for each in by_method],
        cards=cards,
        waiting=waiting,
    )


def _both_outputs(before: ExplainedImage, after: ExplainedImage) -> Outputs:
    plain = model_outputs(before)
    erased = series_of(after, _SIDES[1], palette.SURROGATES[1], after.model_logits)
    return replace(plain, model=replace(plain.model, name=_SIDES[0]), surrogates=[erased])


def _heading(before: ExplainedImage, after: ExplainedImage, outputs: Outputs, target: int) -> str:
    was, now = (
        percent(each.probabilities[target]) if each.probabilities else signed(each.logits[target])
        for each in (outputs.model, *outputs.surrogates)
    )
    title = outputs.titles[target]
    moved = f"{title} stays at {now}" if was == now else f"{title} goes from {was} to {now}"
    if not before.outputs.discrete:
        return f"With the box erased, {moved}."
    answer = prediction_text(after)
    says = "still says" if answer == prediction_text(before) else "now says"
    return f"With the box erased, the model {says} {answer}. {moved}."
