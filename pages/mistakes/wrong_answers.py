"""What the model gets wrong: its confusions, the concepts behind them, its slices and classes."""

import math

from markupsafe import Markup

from explorer.app.fragments.audit_sections import AuditSections
from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.markup import control
from explorer.app.fragments.readiness import waiting_notice
from explorer.audit.audit import audit_of
from explorer.audit.confusions import Confusion, MistakeConcepts, confusions
from explorer.audit.mistakes_text import (
    head_start_sentence,
    opening_sentences,
    slices_sentence,
)
from explorer.cards.html.concept_strips import photo_strip
from explorer.figures.wording import counted
from explorer.jobs.goals import Job
from explorer.methods.pursuit import PURSUIT

_LISTED, _PHOTOS = 10, 16


def wrong_answers_html(draft: PageDraft) -> Markup:
    """Return the view of the held-out mistakes, with one confusion open."""
    workspace = draft.workspace
    opening = " ".join(opening_sentences(workspace))
    is_amounts = not workspace.images.outputs.discrete
    if not workspace.images.labelled or not (is_amounts or len(workspace.predictions.mistakes)):
        return control("finding", opening)
    found = audit_of(workspace).mistakes
    sections = AuditSections(draft, found.atlas, draft.withheld)
    waiting = Markup() if is_amounts else waiting_notice(draft, Job("mistakes"))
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
        sections.concept(
            each.concept,
            f"{each.errors} of {each.images} wrong, where {each.expected:.1f} were expected "
            f"(p = {each.p:.2g})",
        )
        for each in (found.slices()[:_LISTED] if is_ready else ())
    ]
    return draft.render(
        "wrong_answers",
        opening=opening,
        confusions=rows,
        confusion=_confusion_html(sections, found, listed[place], is_ready) if listed else "",
        waiting=waiting,
        slices_sentence=slices_sentence(found) if is_ready else "",
        slices=slices,
        outputs=workspace.images.outputs,
        classes=sections.classes(),
        all_mistakes="" if is_amounts else draft.link_to("images", {"mistakes": True}),
    )


def _confusion_html(
    sections: AuditSections, found: MistakeConcepts, confusion: Confusion, is_ready: bool
) -> Markup:
    draft, workspace = sections.draft, sections.workspace
    true, predicted = (workspace.all_titles[each] for each in confusion[:2])
    rows = sections.pushes(found.pushes(confusion)) if is_ready else []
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
