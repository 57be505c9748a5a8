"""What the model gets wrong: its confusions, the concepts behind them, its slices and classes."""

import math
from functools import lru_cache

from markupsafe import Markup

from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.markup import control
from explorer.app.fragments.readiness import missing
from explorer.audit.confusions import Confusion, MistakeConcepts, confusions
from explorer.audit.mistakes_text import (
    class_records,
    head_start_sentence,
    opening_sentences,
    slices_sentence,
)
from explorer.cards.card import Bar, shared_axis
from explorer.cards.html.bars import bars_html
from explorer.cards.html.concept_strips import photo_strip
from explorer.figures import palette
from explorer.figures.tables import text_table
from explorer.figures.wording import counted
from explorer.jobs.goals import Job
from explorer.methods.pursuit import PURSUIT
from explorer.workspace.workspace import Workspace

from .concept_tiles import concept_row

_LISTED, _PHOTOS, _WORST_CLASSES = 10, 16, 10


def wrong_answers_html(draft: PageDraft) -> Markup:
    workspace = draft.workspace
    opening = " ".join(opening_sentences(workspace))
    is_amounts = not workspace.images.outputs.discrete
    if not workspace.images.labelled or not (is_amounts or len(workspace.predictions.mistakes)):
        return control("finding", opening)
    found = _concepts_of(workspace)
    waiting = Markup() if is_amounts else missing(draft, Job("mistakes"))
    is_ready = not (is_amounts or waiting)
    listed, titles = confusions(workspace)[:_LISTED], workspace.all_titles
    place = draft.number("confusion", 1, 1, len(listed)) - 1
    rows = [
        (
            f"{titles[each.true]} → {titles[each.predicted]}",
            len(each.images),
            {"confusion": n + 1 if n else None, "photos": None},
            n == place,
        )
        for n, each in enumerate(listed)
    ]
    draft.neighbours += [changes for _, _, changes, is_chosen in rows if not is_chosen]
    slices = [
        concept_row(
            draft,
            draft.context,
            found.atlas,
            each.concept,
            f"{each.errors} of {each.images} wrong, where {each.expected:.1f} were expected "
            f"(p = {each.p:.2g})",
        )
        for each in (found.slices()[:_LISTED] if is_ready else ())
    ]
    classes = _classes_html(workspace)
    return draft.render(
        "wrong_answers",
        opening=opening,
        confusions=rows,
        confusion=_confusion_html(draft, found, listed[place], is_ready) if listed else "",
        waiting=waiting,
        slices_sentence=slices_sentence(found) if is_ready else "",
        slices=slices,
        outputs=workspace.images.outputs,
        classes=classes,
        all_mistakes="" if is_amounts else draft.link_to("images", {"mistakes": True}),
    )


@lru_cache(maxsize=4)
def _concepts_of(workspace: Workspace) -> MistakeConcepts:
    return MistakeConcepts(workspace)


def _confusion_html(
    draft: PageDraft, found: MistakeConcepts, confusion: Confusion, is_ready: bool
) -> Markup:
    workspace = draft.workspace
    true, predicted = (workspace.all_titles[each] for each in confusion[:2])
    pushes = found.pushes(confusion) if is_ready else []
    axis = shared_axis(value or 0 for push in pushes for value in push[1:])
    rows = []
    for push in pushes:
        bars = [Bar("Mistakes", push.on_mistakes, palette.SURROGATE)]
        bars += (
            [] if push.on_right is None else [Bar("Right answers", push.on_right, palette.NEUTRAL)]
        )
        rows.append(
            (
                concept_row(draft, draft.context, found.atlas, push.concept, ""),
                bars_html(bars, axis),
            )
        )
    pages = math.ceil(len(confusion.images) / _PHOTOS)
    page = draft.number("photos", 1, 1, pages)
    shown = confusion.images[(page - 1) * _PHOTOS : page * _PHOTOS]
    captions = dict.fromkeys(shown, f"{true} → {predicted}")
    return draft.render(
        "confusion",
        truth=true,
        predicted=predicted,
        count=counted(len(confusion.images), "mistake"),
        right=counted(len(found.right_answers(confusion)), "right answer"),
        photos=photo_strip(draft.context.pictures(), captions, PURSUIT.name),
        page=page,
        pages=pages,
        pushes=rows,
        head_start=head_start_sentence(found, confusion) if is_ready else "",
        covered=confusion.predicted < len(workspace.titles),
    )


def _classes_html(workspace: Workspace) -> list[Markup]:
    """The worst, and then any others."""
    rows = [
        [
            workspace.title_of(each["class"]),
            f"{each['accuracy']:.0%} ({round(each['accuracy'] * each['images']):,} of "
            f"{each['images']:,})"
            if "accuracy" in each
            else f"{each['error']:.3g}",
        ]
        for each in class_records(workspace)
    ]
    header = ["", "Right" if workspace.images.outputs.discrete else "Mean error"]
    return [
        text_table(header, part) for part in (rows[:_WORST_CLASSES], rows[_WORST_CLASSES:]) if part
    ]
