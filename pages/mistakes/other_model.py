"""What changes from this workspace's model to another's, and one photo's cards from both."""

import math
from functools import lru_cache
from urllib.parse import urlencode

import numpy as np
from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.context import PageContext
from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.markup import control
from explorer.app.fragments.readiness import waiting_notice
from explorer.atlas.atlas import Atlas
from explorer.audit.comparison_text import comparison_text, concept_sentence, moved_rows
from explorer.audit.model_comparison import ModelComparison
from explorer.cards.card import card_axis
from explorer.cards.checked_card import checked_card
from explorer.cards.concept import EXAMPLES_SHOWN
from explorer.cards.explained_image import ExplainedImage
from explorer.cards.html.card import card_html
from explorer.cards.html.patches import Tiles
from explorer.cards.html.picture_urls import thumbnail_address
from explorer.errors import Inapplicable
from explorer.figures.tables import text_table
from explorer.jobs.goals import Job
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.workspace.workspace import Workspace

_PHOTOS, _CONCEPTS = 12, 8


def comparison_html(draft: PageDraft) -> Markup:
    """Return the menu of other workspaces, and what changes with the chosen one."""
    others = draft.context.others()
    if not others or not draft.context.open_other:
        return control(
            "finding", "Build a second workspace on the same photos, and it can be compared here."
        )
    options = {"": "Choose one"} | {key: folder.name for key, folder in others.items()}
    reset = dict.fromkeys(("image", "broken", "fixed", "changed"))
    key, chooser = controls.select(draft, "Compare with", "other", options, also=reset)
    body = Markup()
    if key:
        draft.needs_model()
        try:
            body = _changes_html(draft, draft.context.open_other(others[key]), key)
        except Inapplicable as error:
            body = control("finding", str(error))
    return draft.render("other_model", chooser=chooser, body=body)


@lru_cache(maxsize=4)
def _compared(before: Workspace, after: Workspace) -> ModelComparison:
    return ModelComparison(before, after)


def _changes_html(draft: PageDraft, other: PageContext, key: str) -> Markup:
    workspace, contexts = draft.workspace, (draft.context, other)
    comparison = _compared(workspace, other.workspace)
    names = comparison.names
    groups = {"Broken": comparison.turned(False), "Fixed": comparison.turned(True)}
    if not any(map(len, groups.values())) and workspace.images.outputs.discrete:
        groups = {"Changed": np.flatnonzero(comparison.changed)}
    shared = [workspace.images.names[image] for image in comparison.images.before]
    usual = next((int(places[0]) for places in groups.values() if len(places)), 0)
    chosen = shared.index(asked) if (asked := draft.query.get("image")) in shared else usual
    waiting = waiting_notice(draft, Job("comparing", variant={"other": key}))
    concepts = [
        _concept_row(
            draft,
            contexts[each.gained],
            comparison.atlases[each.gained],
            each.concept,
            concept_sentence(each, workspace.titles[each.target], names),
        )
        for each in ([] if waiting else comparison.concepts[:_CONCEPTS])
    ]
    rows = moved_rows(comparison)
    return draft.render(
        "changes",
        finding=comparison_text(comparison),
        classes=text_table(["", *names], rows) if rows else "",
        groups=[
            _group(draft, comparison, title, places.tolist(), chosen)
            for title, places in groups.items()
            if len(places)
        ],
        waiting=waiting,
        concepts=concepts,
        name=shared[chosen],
        cards=[]
        if waiting
        else [
            _card_html(draft, context, int(images[chosen]), name)
            for context, images, name in zip(contexts, comparison.images, names, strict=True)
        ],
    )


def _group(
    draft: PageDraft, comparison: ModelComparison, title: str, places: list[int], chosen: int
) -> dict[str, object]:
    """One page of a list of photos. The list's title is also its parameter in the address."""
    name, pages = title.lower(), math.ceil(len(places) / _PHOTOS)
    usual = places.index(chosen) // _PHOTOS + 1 if chosen in places else 1
    page = draft.number(name, usual, 1, pages)
    shown = places[(page - 1) * _PHOTOS : page * _PHOTOS]
    return {
        "title": f"{title} ({len(places):,})",
        "tiles": [_tile(draft, comparison, place, chosen) for place in shown],
        "pager": (name, page, pages, f"{name} answers"),
    }


def _tile(
    draft: PageDraft, comparison: ModelComparison, place: int, chosen: int
) -> dict[str, object]:
    workspace, image = draft.workspace, int(comparison.images.before[place])
    answers = (each[place] for each in comparison.answers)
    caption = " → ".join(workspace.title_of(each) for each in answers if isinstance(each, str))
    return {
        "name": workspace.images.names[image],
        "source": thumbnail_address(draft.context.pictures(), image),
        "caption": caption,
        "chosen": bool(place == chosen),
    }


def _card_html(draft: PageDraft, context: PageContext, image: int, name: str) -> Markup:
    """Each has its own axis, since two models' logits need not have one scale."""
    embedding = context.workspace.embeddings.of_image(image)
    explained = ExplainedImage(context.workspace, embedding, BankSpec(PURSUIT))
    card = checked_card(explained, explained.ranking[0])
    return card_html(card, context.pictures(image), card_axis([card]), name)


def _concept_row(
    draft: PageDraft, context: PageContext, atlas: Atlas, concept: int, detail: str
) -> Markup:
    """`context` is that of the workspace whose concept it is."""
    patches = atlas.patches(concept)[:EXAMPLES_SHOWN]
    tiles = Tiles(context.pictures(), patches, atlas.spec.method.name, lazy=True)
    link = f"atlas?{urlencode({'concept': atlas.ids[concept], **context.link})}"
    return draft.render(
        "concept_entry",
        link=link,
        reload=context.link != draft.context.link,
        id=atlas.ids[concept],
        name=atlas.title(concept),
        patches=[tiles.bare(patch) for patch in patches],
        detail=detail,
    )
