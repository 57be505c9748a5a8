"""Mistakes: what the model gets wrong, its audit, its doubtful labels, and another model."""

from markupsafe import Markup

from explorer.app.exports.audit import audit_document
from explorer.app.fragments import controls
from explorer.app.fragments.audit_sections import AuditSections
from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.markup import control
from explorer.app.fragments.readiness import waiting_notice
from explorer.audit.audit import audit_of
from explorer.audit.findings import (
    NO_MASKS,
    WHAT_IFS,
    findings,
    summary_table,
)
from explorer.errors import Inapplicable
from explorer.figures.tables import text_table
from explorer.jobs.goals import Job

from .labels import labels_html
from .other_model import comparison_html
from .wrong_answers import wrong_answers_html

PARAMETERS = (
    "view",
    "confusion",
    "photos",
    "at",
    "other",
    "image",
    "broken",
    "fixed",
    "changed",
    "test",
)
_PAIRS = 4


def _sections(draft: PageDraft) -> AuditSections:
    return AuditSections(draft, audit_of(draft.workspace).atlas, draft.withheld)


def _findings_html(draft: PageDraft) -> Markup:
    if waiting := waiting_notice(draft, Job("audit")):
        return waiting
    audit = audit_of(draft.workspace)
    linked = [
        (each.text, each.section in _VIEWS and draft.leads_to({"view": each.section}))
        for each in findings(audit)
    ]
    download = draft.offer(
        "The whole audit, as one document",
        "audit.html",
        lambda: audit_document(audit).html.encode(),
    )
    listed = _sections(draft).html("findings", linked)
    return draft.render("findings", findings=listed, download=download)


def _tests_html(draft: PageDraft) -> Markup:
    if waiting := waiting_notice(draft, Job("tests")):
        return waiting
    audit = audit_of(draft.workspace)
    tests = {test.name: test for test in audit.tests}
    caught = (t for t in audit.tests if t.without_object and t.without_object.verdict == "caught")
    plain = (test for test in audit.tests if not test.alteration.needs_mask)
    gravest = next(caught, max(plain, key=lambda test: test.outcome.changed.right))
    chosen = tests.get(draft.query.get("test", ""), gravest)
    header, *rows = summary_table(audit)
    return draft.render(
        "tests",
        note=f"{WHAT_IFS} {draft.workspace.predictions.caveats_text}",
        is_regression=not draft.workspace.images.outputs.discrete,
        tests=[(name, test.outcome.changed, test is chosen) for name, test in tests.items()],
        summary=text_table(header, rows),
        no_masks="" if len(audit.masks.images) else NO_MASKS,
        test=_sections(draft).test(audit, chosen, _PAIRS),
    )


def _masks_html(draft: PageDraft) -> Markup:
    audit = audit_of(draft.workspace)
    return waiting_notice(draft, Job.for_bank("masks", audit.atlas.spec)) or _sections(draft).masks(
        audit
    )


def _columns_html(draft: PageDraft) -> Markup:
    if waiting := waiting_notice(draft, Job("columns")):
        return waiting
    caveats = draft.workspace.predictions.caveats_text
    columns = _sections(draft).columns(audit_of(draft.workspace))
    return columns + (control("finding", caveats) if caveats else "")


_VIEWS = {
    "wrong": ("What it gets wrong", wrong_answers_html),
    "tests": ("Tests", _tests_html),
    "masks": ("Masks", _masks_html),
    "columns": ("Your columns", _columns_html),
    "labels": ("Doubtful labels", labels_html),
    "compare": ("Another model", comparison_html),
    "audit": ("Findings", _findings_html),
}


def mistakes_page(draft: PageDraft) -> Markup:
    """Return the page, with the one of its views that the address asks for."""
    titles = {name: title for name, (title, _) in _VIEWS.items()}
    view, switch = controls.switch(draft, "Question", "view", titles, "wrong")
    try:
        body = _VIEWS[view][1](draft)
    except Inapplicable as error:
        body = control("finding", str(error))
    return draft.render("mistakes", switch=switch, body=body)
