"""Atlas: all of a bank's concepts on a map and in a list, and a search of them."""

import math
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.naming import offer_proposals
from explorer.app.fragments.readiness import waiting_notice
from explorer.atlas import concept_search
from explorer.atlas.atlas import Atlas, atlas_of
from explorer.atlas.concept_search import Search, most_reliant_class
from explorer.atlas.suspects import CAVEAT, Suspect, suspects
from explorer.cards.html.patches import Tiles
from explorer.errors import UserError
from explorer.figures.wording import counted, signed
from explorer.jobs.goals import Job
from explorer.jobs.queue import Lane
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import DEFAULT_K, BankSpec

from .concept_view import concept_html, opens
from .map import map_html, region_picker
from .removal import removal_html

PARAMETERS = (
    *("method", "k", "class", "order", "search", "like", "upload", "region", "page"),
    *("concept", "ranked", "paste", "remove"),
)
_PAGE_SIZE = 10
_PATCHES_A_ROW = 4
_NEW_LIST = dict.fromkeys(("page", "concept", "ranked", "paste"))
_NO_PHOTO = dict.fromkeys(("like", "upload", "region"))


def atlas_page(draft: PageDraft) -> Markup:
    """Draw the Atlas: its controls, and then its map, list and open concept once they are ready."""
    workspace = draft.workspace
    method, methods = controls.choose_method(draft, _NEW_LIST | {"remove": None}, PURSUIT)
    spec = BankSpec(method, draft.number("k", DEFAULT_K, 1, controls.MAX_SLIDER_K)).stored
    options = {"": "Any"} | controls.class_options(workspace)
    name, classes = controls.select(draft, "Relied on by", "class", options, also=_NEW_LIST)
    orders = concept_search.ORDERS | {"suspects": "Suspects first"}
    unsearched = _NEW_LIST | _NO_PHOTO | {"search": None}
    order, ordering = controls.select(draft, "Order", "order", orders, also=unsearched)
    words, searching = controls.text_field(
        draft, "Search", "search", "Words, a name or an ID", _NEW_LIST | _NO_PHOTO
    )
    body = waiting_notice(draft, Job.for_bank("atlas", spec), Lane.SCREEN)
    if not body and order == "suspects" and not words:
        body = waiting_notice(draft, Job.for_bank("masks", spec))
    if not body:
        target = workspace.images.classes.index(name) if name else None
        search = Search(target=target, words=concept_search.tidy_words(words), order=order)
        body = _body_html(draft, atlas_of(workspace, spec), search)
    upload = controls.upload(draft, "Search with a photo", ("like", "region", "search", "concept"))
    return draft.render("atlas", fields=[methods, classes, ordering, searching, upload], body=body)


def _body_html(draft: PageDraft, atlas: Atlas, search: Search) -> Markup:
    like, picker = region_picker(draft, _NEW_LIST)
    found, leads, caption = _listing(draft, atlas, replace(search, like=like))
    pages = max(1, math.ceil(len(found) / _PAGE_SIZE))
    page = draft.number("page", 1, 1, pages)
    shown = found[(page - 1) * _PAGE_SIZE :][:_PAGE_SIZE]
    chosen, warning = next(iter(found), None), ""
    if asked := draft.query.get("concept"):
        try:
            chosen = atlas.find(asked)
        except UserError as error:
            warning = str(error)
    draft.neighbours += [opens(atlas, concept) for concept in shown if concept != chosen]
    return draft.render(
        "atlas_body",
        map=map_html(draft, atlas, shown, chosen),
        picker=picker,
        no_photo=_NEW_LIST | _NO_PHOTO,
        caption=caption,
        rows=_rows(draft, atlas, shown, search.target, leads, chosen),
        page=page,
        pages=pages,
        proposing=offer_proposals(draft, atlas.spec),
        warning=warning,
        asked=asked or "",
        removal=removal_html(draft, atlas),
        concept="" if chosen is None else concept_html(draft, atlas, chosen),
    )


def _listing(
    draft: PageDraft, atlas: Atlas, search: Search
) -> tuple[list[int], dict[int, Suspect], str]:
    """The concepts in order, why any is suspect, and a sentence that says what the order is."""
    proposals, by_looks = atlas.workspace.proposals, False
    caption = "Reliance is what a concept adds to an output on the photos that it was fitted on."
    if atlas.workspace.images.outputs.exclusive:
        caption = (
            "Reliance is how much more a concept favours a class on that class's training photos "
            "than on those of other classes."
        )
    if search.target is not None:
        caption = f"{caption} {atlas.constant_note(search.target)}".strip()
    if search.like is not None:
        caption = "The concepts that are nearest to that part of the photo come first."
    elif search.words:
        known = proposals.has(atlas.spec) and proposals.knows(search.words)
        by_looks = known or (proposals.has(atlas.spec) and bool(find_spec("transformers")))
        if by_looks and not known:
            draft.needs_model()
        caption = "Only names and IDs were searched."
        if by_looks:
            caption = "Matching names come first, then patches that SigLIP finds like these words."
    elif search.order == "suspects":
        leads = {each.concept: each for each in suspects(atlas, search.target)}
        return list(leads), leads, f"{counted(len(leads), 'suspect')}. {CAVEAT}"
    found = concept_search.found_concepts(atlas, search, by_looks)
    if search.words and not found:
        return (
            [],
            {},
            f"Nothing matches “{search.words}”, "
            f"{'by name or by looks' if by_looks else 'by name or ID'}.",
        )
    return found, {}, f"{counted(len(found), 'concept')}. {caption}"


def _rows(
    draft: PageDraft,
    atlas: Atlas,
    concepts: list[int],
    target: int | None,
    leads: dict[int, Suspect],
    chosen: int | None,
) -> list[dict[str, Any]]:
    patches = [atlas.patches(concept)[:_PATCHES_A_ROW] for concept in concepts]
    tiles = Tiles(draft.context.pictures(), (p for each in patches for p in each), "")
    rows = []
    for concept, own in zip(concepts, patches, strict=True):
        lead = leads.get(concept)
        user = lead.target if lead else most_reliant_class(atlas, concept, target)
        row = {
            "id": atlas.ids[concept],
            "name": atlas.title(concept),
            "patches": Markup("".join(map(tiles.bare, own))),
            "user": atlas.workspace.titles[user],
            "reliance": signed(float(atlas.reliance[user, concept])),
            "reasons": " ".join(lead.reasons) if lead else "",
            "changes": opens(atlas, concept),
            "chosen": concept == chosen,
        }
        rows.append(row)
    return rows
