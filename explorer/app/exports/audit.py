"""The audit as one HTML file, for a reader who has never seen this program."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from explorer import __version__
from explorer.app.bundles import style_sheet
from explorer.app.fragments.audit_sections import AuditSections
from explorer.app.fragments.context import PageContext
from explorer.app.fragments.draft import PageDraft
from explorer.atlas.concept_evidence import reliance_shares
from explorer.audit import findings as words
from explorer.audit.audit import Audit
from explorer.audit.confusions import confusions
from explorer.audit.mistakes_text import head_start_sentence, opening_sentences
from explorer.benchmark import provenance as citations
from explorer.cards.concept import withheld_classes
from explorer.cards.descriptions import describe_workspace
from explorer.cards.pictures import Pictures
from explorer.figures.tables import text_table
from explorer.figures.wording import counted, percent

# With more classes than the first, each gets one concept; past the second, the rest get none.
_FEW_CLASSES, _MOST_CLASSES = 20, 120
_CONCEPTS, _CONFUSIONS, _MISTAKES, _PAIRS = 3, 3, 4, 2


class Document(NamedTuple):
    """The file's `html`, and a sentence that says which of the user's photos it holds."""

    html: str
    contents: str


class _Part(NamedTuple):
    title: str
    note: str
    rows: list[Markup]


class _PrintedContext(PageContext):
    def pictures(self, photo: object = None, upload: str = "") -> Pictures:
        """Return pictures that are embedded, and that name no file."""
        return Pictures(self.workspace.photos)


def audit_document(audit: Audit) -> Document:
    """Return the document of an audit whose plan has been run."""
    workspace = audit.workspace
    draft = PageDraft(context=_PrintedContext(workspace=workspace), page="mistakes", query={})
    withheld = withheld_classes(workspace.images.classes)
    sections = AuditSections(draft, audit.atlas, withheld, printed=True)
    header, *rows = words.summary_table(audit)
    linked = [
        (each.text, Markup(' href="#{}"').format(each.section)) for each in words.findings(audit)
    ]
    parts = {
        "findings": sections.html("findings", linked),
        "reliance": _reliance(sections),
        "mistakes": " ".join(opening_sentences(workspace)),
        "classes": sections.classes(),
        "confusions": _confusions(audit, sections),
        "summary": text_table(header, rows),
        "tests": [sections.test(audit, test, _PAIRS) for test in audit.tests],
        "masks": sections.masks(audit),
        "columns": sections.columns(audit),
        "counts": _counts(audit),
    }
    contents = (
        f"It holds {counted(len(sections.shown), 'whole held-out photo')} and parts of training "
        "photos, without their file names, and the names of your classes, concepts and columns."
    )
    html = draft.render(
        "audit_document",
        title="Audit",
        style=Markup(style_sheet("site")),
        menu={},
        credits=[
            citations.photo_credit(workspace),
            citations.SURF_CREDIT,
            f"Version {__version__}.",
        ],
        about=describe_workspace(workspace),
        contents=contents,
        outputs=workspace.images.outputs,
        left_out=max(0, len(workspace.titles) - _MOST_CLASSES),
        what_ifs=words.WHAT_IFS,
        trust=words.trust(audit).text,
        sample_size=words.sample_size(audit).text,
        **parts,
    )
    return Document(str(html), contents)


def _reliance(sections: AuditSections) -> list[_Part]:
    titles, shares = sections.workspace.titles, reliance_shares(sections.atlas)
    count, found = _CONCEPTS if len(titles) <= _FEW_CLASSES else 1, []
    for target, (title, own) in enumerate(zip(titles[:_MOST_CLASSES], shares, strict=False)):
        rows = [
            sections.concept(concept, f"{percent(own[concept])} of what speaks for it")
            for concept in np.argsort(-own, kind="stable")[:count].tolist()
            if own[concept] > 0
        ]
        if target not in sections.withheld:
            note = sections.atlas.constant_note(target) if rows else "No concept speaks for it."
            found.append(_Part(title, note, rows))
    return found


def _confusions(audit: Audit, sections: AuditSections) -> list[_Part]:
    titles, found = audit.workspace.all_titles, []
    shown = (each for each in confusions(audit.workspace) if each.true not in sections.withheld)
    for confusion in list(shown)[:_CONFUSIONS]:
        true, predicted = (titles[each] for each in confusion[:2])
        photos = [[(sections.plain_photo(image), "")] for image in confusion.images[:_MISTAKES]]
        rows = sections.pushes(audit.mistakes.pushes(confusion)[:2])
        title = f"{true} taken for {predicted}, on {counted(len(confusion.images), 'photo')}"
        note = f"The bars are what a concept adds to {predicted} over {true}. " if rows else ""
        note += head_start_sentence(audit.mistakes, confusion)
        found.append(_Part(title, note, [sections.photos(photos, f"A photo of {true}"), *rows]))
    return found


def _counts(audit: Audit) -> Markup:
    images, fitted = audit.workspace.images, audit.workspace.banks.fitted_images(audit.atlas.spec)
    tests: dict[int, list[str]] = {}
    for test in audit.tests:
        tests.setdefault(len(test.outcome.tested), []).append(test.name)
    rows = {
        "The concepts": f"{fitted.total if fitted else 0:,} (training)",
        "Mistakes": f"{len(images.held_out):,} (held out)",
        **{f"Tests: {', '.join(names)}": f"{n:,} (held out)" for n, names in tests.items()},
        "Masks": f"{len(audit.masks.images):,} (held out)",
        "Trust in the concepts": f"{len(images.scored):,} (held out)",
    }
    return text_table(["", "Photos"], rows.items())
