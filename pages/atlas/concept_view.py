"""One concept in the Atlas: what it responds to, who relies on it, and what that does."""

import math
from functools import lru_cache, partial

import numpy as np
from markupsafe import Markup

from explorer.app.fragments.audit_sections import AuditSections
from explorer.app.fragments.draft import Changes, PageDraft
from explorer.app.fragments.naming import naming_html
from explorer.app.fragments.readiness import waiting_for, waiting_notice
from explorer.atlas import concept_evidence as ranked_images
from explorer.atlas.atlas import Atlas
from explorer.atlas.concept_evidence import Evidence
from explorer.atlas.concept_search import most_reliant_class
from explorer.atlas.editing.pasting import paste
from explorer.atlas.editing.report import rate_text
from explorer.atlas.suspects import object_evidence
from explorer.cards.card import Bar, shared_axis
from explorer.cards.concept import shown_examples
from explorer.cards.html.bars import bars_html
from explorer.cards.html.concept_strips import (
    STRIP_PATCHES,
    example_strip,
    photo_strip,
    region_strip,
)
from explorer.figures import palette
from explorer.figures.tables import records_csv, text_table
from explorer.figures.wording import counted, signed
from explorer.jobs.goals import Job
from explorer.jobs.queue import Lane

from .removal import toggle_removal

_CLASSES_SHOWN = 5
_RANKED_A_PAGE = 12


def opens(atlas: Atlas, concept: int) -> Changes:
    """Return the changes of address that open this concept."""
    return {"concept": atlas.ids[concept], "ranked": None, "paste": None}


def concept_html(draft: PageDraft, atlas: Atlas, concept: int) -> Markup:
    """Return one concept's view: its name, its patches, who relies on it, and the evidence."""
    workspace, method, pictures = draft.workspace, atlas.spec.method.name, draft.context.pictures()
    patches, reliance = atlas.patches(concept), atlas.reliance[:, concept]
    leading = np.argsort(-reliance)[:_CLASSES_SHOWN].tolist()
    # A class whose bar would read +0.00 does not rely on it.
    users = [user for user in leading if round(reliance[user], 2) > 0]
    bars = [Bar(workspace.titles[user], float(reliance[user]), palette.FOR) for user in users]
    owner, place = atlas.places[concept].tolist()
    strip = example_strip(pictures, shown_examples(workspace, atlas.spec, owner, place), method)
    unmeasured = waiting_notice(draft, Job.for_bank("held-out-amounts", atlas.spec))
    masks, user = object_evidence(atlas), int(reliance.argmax())
    on_object = masks.of_concept(concept, user) if masks.task.done else None
    return draft.render(
        "concept_view",
        on_object=on_object and on_object.text,
        masked=on_object and AuditSections(draft, atlas).masked_photos(user, concept),
        id=atlas.ids[concept],
        naming=naming_html(draft, *atlas.labels(concept), f"Concept {atlas.ids[concept]}"),
        toggle=toggle_removal(draft, atlas, concept),
        patches=Markup(strip) if patches else "",
        bars=bars_html(bars, shared_axis(bar.value for bar in bars)) if bars else "",
        evidence=unmeasured or _evidence_html(draft, atlas, concept),
        pasted=_pasted_html(draft, atlas, concept) if patches else "",
    )


@lru_cache(maxsize=32)
def _evidence(atlas: Atlas, concept: int, whole: bool) -> Evidence:
    images = atlas.workspace.images
    return Evidence(atlas, concept, np.arange(len(images.names)) if whole else images.held_out)


def _evidence_html(draft: PageDraft, atlas: Atlas, concept: int) -> Markup:
    workspace, method, pictures = draft.workspace, atlas.spec.method.name, draft.context.pictures()
    whole = atlas.measured.table_task(True).done
    evidence = _evidence(atlas, concept, whole)
    images, amounts = evidence.ranking
    pages = math.ceil(len(images) / _RANKED_A_PAGE)
    page = draft.number("ranked", 1, 1, pages)
    shown = slice((page - 1) * _RANKED_A_PAGE, page * _RANKED_A_PAGE)
    pairs = zip(images[shown].tolist(), amounts[shown].tolist(), strict=True)
    ranked = {
        image: f"{amount:.2f} · {workspace.images.split_of(image)}" for image, amount in pairs
    }
    mistakes = {
        image: workspace.all_titles[workspace.predictions.answers[image]]
        if workspace.images.outputs.exclusive
        else ""
        for image, _ in evidence.mistakes[:STRIP_PATCHES]
    }
    name = f"concept-{concept + 1}-{method}-images.csv"
    return draft.render(
        "concept_evidence",
        weaker=_weaker_html(draft, evidence),
        accuracy=_accuracy_html(evidence),
        present=counted(int(evidence.present.sum()), "held-out image"),
        mistakes=photo_strip(pictures, mistakes, method) if mistakes else "",
        mistake_count=counted(len(evidence.mistakes), "held-out mistake"),
        ranked=photo_strip(pictures, ranked, method),
        among=counted(len(images), "image" if whole else "held-out image"),
        page=page,
        pages=pages,
        download=draft.offer("All of them (CSV)", name, partial(_csv, evidence), public=True),
        rest="" if whole else waiting_for(draft, Job.for_bank("amounts", atlas.spec), Lane.QUICK),
    )


def _weaker_html(draft: PageDraft, evidence: Evidence) -> Markup:
    workspace, bands = draft.workspace, evidence.weaker_images()
    shares = {image: share for share, images in bands.items() for image in images}
    if not shares or (
        workspace.model.obstacle and not all(map(draft.context.has_embedding, shares))
    ):
        return Markup()
    atlas = evidence.atlas
    owner, place = atlas.places[evidence.concept].tolist()
    cells = np.stack([draft.embedding(image).cells for image in shares])
    maps = workspace.banks.get(atlas.spec).heatmaps(cells, owner, np.array([place]))[..., 0]
    captions = {image: f"about {share:.0%}" for image, share in shares.items()}
    pictures, method = draft.context.pictures(), atlas.spec.method.name
    return region_strip(pictures, captions, maps, method, STRIP_PATCHES)


def _accuracy_html(evidence: Evidence) -> Markup:
    workspace = evidence.atlas.workspace
    user = most_reliant_class(evidence.atlas, evidence.concept)
    splits = {"All": evidence.accuracy(), workspace.titles[user]: evidence.accuracy(user)}
    rows = [[title, *map(rate_text, split)] for title, split in splits.items() if split]
    return Markup(text_table(["Images", "With it", "Without it"], rows) if rows else "")


def _pasted_html(draft: PageDraft, atlas: Atlas, concept: int) -> Markup:
    workspace, figures = draft.workspace, None
    if draft.query.get("paste") == atlas.ids[concept] and not workspace.model.obstacle:
        draft.needs_model()
        pasted, user = paste(atlas, concept), most_reliant_class(atlas, concept)
        rows = []
        for title, logits in (("Its patches", pasted.pasted), ("Random patches", pasted.control)):
            mean, low, high = map(signed, pasted.shift(logits, user))
            flips = f"{pasted.flipped(logits)} of {len(pasted.images)}"
            rows.append([title, f"{mean} ({low} to {high})", flips])
        change = f"Change in {workspace.titles[user]}'s {workspace.images.outputs.quantity}"
        figures = text_table(["Pasted", change, "Highest output changes"], rows)
    return draft.render("pasting", id=atlas.ids[concept], figures=figures)


def _csv(evidence: Evidence) -> bytes:
    records = ranked_images.ranked_records(evidence)
    return records_csv(records, ranked_images.COLUMNS).encode("utf-8-sig")
