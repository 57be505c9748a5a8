"""The concepts that an address marks for removal: what would change, and saving it."""

from dataclasses import replace
from functools import lru_cache, partial

from markupsafe import Markup

from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.markup import control
from explorer.app.fragments.readiness import notice_html, waiting_notice
from explorer.atlas.atlas import Atlas
from explorer.atlas.editing.edit import Edit, report_tests
from explorer.atlas.editing.removal import Removal
from explorer.atlas.editing.report import (
    HEAD_LIMITS,
    EditReport,
    class_rows,
    findings,
    report_on,
    retest_rows,
    summary_rows,
)
from explorer.atlas.editing.saving import edit_folder
from explorer.cards.html.concept_strips import photo_strip
from explorer.errors import UserError
from explorer.figures.tables import text_table
from explorer.figures.wording import counted
from explorer.jobs.console import LONG_SECONDS, duration
from explorer.jobs.goals import Job
from explorer.jobs.queue import JobQueue
from explorer.jobs.status import job_status
from explorer.workspace.building.recent_workspaces import workspace_id

_CHANGED_SHOWN = 18
_POLL_MS = 1000
_HEADER = ["Accuracy", "Before", "After"]


def toggle_removal(draft: PageDraft, atlas: Atlas, concept: int) -> Markup:
    """Return the button that adds this concept to those marked, or takes it off."""
    try:
        marked = _marked(draft, atlas)
    except UserError:
        marked = []
    label = "Keep it" if concept in marked else "Try removing it"
    return control("button", label, _toggled(atlas, marked, concept))


def removal_html(draft: PageDraft, atlas: Atlas) -> Markup:
    """Return the panel about the concepts that are marked for removal, or nothing if none is."""
    try:
        if not (marked := _marked(draft, atlas)):
            return Markup()
        outcome = waiting_notice(draft, Job.for_bank("removal", atlas.spec))
        outcome = outcome or _outcome_html(draft, atlas, marked)
    except UserError as error:
        return draft.render("removal", chips=[], outcome="", problem=str(error))
    chips = [
        (f"{atlas.ids[concept]} {name.shown}".strip(), _toggled(atlas, marked, concept))
        for concept, name in zip(marked, atlas.names(marked), strict=True)
    ]
    return draft.render("removal", chips=chips, outcome=outcome, problem="")


def _marked(draft: PageDraft, atlas: Atlas) -> list[int]:
    return atlas.find_all(draft.query.get("remove", ""))


def _toggled(atlas: Atlas, marked: list[int], concept: int) -> dict[str, str | None]:
    return {"remove": ",".join(atlas.ids[each] for each in sorted({*marked} ^ {concept})) or None}


@lru_cache(maxsize=8)
def _edit_of(atlas: Atlas, concepts: tuple[int, ...]) -> Edit:
    return Edit(atlas.workspace, Removal(atlas, concepts))


@lru_cache(maxsize=8)
def _report(edit: Edit, is_tested: bool) -> EditReport:
    return report_on(edit, report_tests(edit.workspace, None) if is_tested else ())


def _outcome_html(draft: PageDraft, atlas: Atlas, marked: list[int]) -> Markup:
    draft.needs_model()
    workspace, edit = draft.workspace, _edit_of(atlas, tuple(sorted(marked)))
    untested = waiting_notice(draft, Job("retests"))
    report, outputs = _report(edit, not untested), workspace.images.outputs
    changed = {
        each.image: f"→ {outputs.answer_text(workspace.all_titles, each.logits.after)}"
        for each in report.changed[:_CHANGED_SHOWN]
    }
    weights = Markup()
    if draft.context.may_change:
        weights = draft.offer("Weights for PyTorch", "edited.safetensors", partial(_weights, edit))
    by_class, method = class_rows(workspace, report), atlas.spec.method.name
    return draft.render(
        "removal_outcome",
        findings=findings(edit, report),
        limits=HEAD_LIMITS,
        untested=untested,
        tests=text_table(["Answers", *_HEADER[1:]], retest_rows(report)) if report.tests else "",
        summary=text_table(_HEADER, summary_rows(workspace, report)),
        classes=counted(len(by_class), "class", "classes"),
        by_class=text_table(_HEADER, by_class) if by_class else "",
        answers=counted(len(report.changed), "answer"),
        changed=photo_strip(draft.context.pictures(), changed, method) if changed else "",
        saving=_saving_html(draft, Removal(atlas, sorted(marked))),
        weights=weights,
    )


def _saving_html(draft: PageDraft, removal: Removal) -> Markup:
    """Return the button that saves the edit, the progress of that, or a link to the result."""
    queue, folder = draft.context.queue, edit_folder(removal)
    if not (queue and draft.context.may_change):
        return draft.render("removal_saving", job_status=None)
    job = replace(Job.for_bank("edit", removal.atlas.spec), concepts=removal.concepts)
    status = job_status(draft.workspace, queue, job, always_ask=True)
    # Another tab may save it, or delete what was saved.
    draft.complete = False
    if status.state == "confirmed":
        draft.ask_again(_POLL_MS)
    draft.actions["save-edit"] = partial(_start_saving, queue, job)
    return draft.render(
        "removal_saving",
        job_status=status,
        notice=notice_html(status, "save-edit" if status.state == "failed" else ""),
        takes=duration(status.seconds) if status.seconds > LONG_SECONDS else "",
        saved=workspace_id(folder),
        name=folder.name,
    )


def _start_saving(queue: JobQueue, job: Job, typed: str) -> str:
    queue.confirm(job)
    queue.retry(job)
    return ""


def _weights(edit: Edit) -> bytes:
    from explorer.atlas.editing.plain_weights import plain_weights

    return plain_weights(edit)
