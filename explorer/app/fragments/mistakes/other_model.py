"""What changes from this workspace's model to another's, and one photo's cards from both."""

from functools import lru_cache

import numpy as np
from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.draft import Draft
from explorer.app.fragments.markup import control
from explorer.app.fragments.mistakes.concept_tiles import concept_row
from explorer.app.fragments.readiness import missing
from explorer.app.fragments.scene import Scene
from explorer.errors import Inapplicable
from explorer.figures.html.card import card_html
from explorer.figures.html.pictures import thumbnail_address
from explorer.figures.html.table import text_table
from explorer.jobs.goals import Job
from explorer.methods.pursuit import PURSUIT
from explorer.methods.spec import BankSpec
from explorer.views.cards.card import card_axis
from explorer.views.cards.checked_card import checked_card
from explorer.views.mistakes.changes import comparison_text, concept_sentence, moved_rows
from explorer.workspace.explained_image import ExplainedImage
from explorer.workspace.mistakes.comparison import ModelComparison
from explorer.workspace.workspace import Workspace

_PHOTOS, _CONCEPTS = 12, 8


def comparison_html(draft: Draft) -> Markup:
    others = draft.scene.others()
    if not others or not draft.scene.open_other:
        return control(
            "finding", "Build a second workspace on the same photos, and it can be compared here."
        )
    options = {"": "Choose a workspace"} | {key: folder.name for key, folder in others.items()}
    key, chooser = controls.select(draft, "Compare with", "other", options, also={"image": None})
    body = Markup()
    if key:
        draft.needs_model()
        try:
            body = _changes_html(draft, draft.scene.open_other(others[key]), key)
        except Inapplicable as error:
            body = control("finding", str(error))
    return draft.render("other_model", chooser=chooser, body=body)


@lru_cache(maxsize=4)
def _compared(before: Workspace, after: Workspace) -> ModelComparison:
    return ModelComparison(before, after)


def _changes_html(draft: Draft, other: Scene, key: str) -> Markup:
    workspace, scenes = draft.workspace, (draft.scene, other)
    comparison = _compared(workspace, other.workspace)
    names = comparison.names
    groups = {"Broken": comparison.turned(False), "Fixed": comparison.turned(True)}
    if not any(map(len, groups.values())) and workspace.images.outputs.discrete:
        groups = {"Changed": np.flatnonzero(comparison.changed)}
    shared = [workspace.images.names[image] for image in comparison.images.before]
    usual = next((int(places[0]) for places in groups.values() if len(places)), 0)
    chosen = shared.index(asked) if (asked := draft.query.get("image")) in shared else usual
    waiting = missing(draft, Job("comparing", variant={"other": key}))
    concepts = [
        concept_row(
            draft,
            scenes[each.gained],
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
        groups={
            f"{title} ({len(places):,})": [
                _tile(draft, comparison, place, chosen) for place in places[:_PHOTOS]
            ]
            for title, places in groups.items()
            if len(places)
        },
        waiting=waiting,
        concepts=concepts,
        name=shared[chosen],
        cards=[]
        if waiting
        else [
            _card_html(draft, scene, int(images[chosen]), name)
            for scene, images, name in zip(scenes, comparison.images, names, strict=True)
        ],
    )


def _tile(draft: Draft, comparison: ModelComparison, place: int, chosen: int) -> dict[str, object]:
    workspace, image = draft.workspace, int(comparison.images.before[place])
    answers = (each[place] for each in comparison.answers)
    caption = " → ".join(workspace.title_of(each) for each in answers if isinstance(each, str))
    return {
        "name": workspace.images.names[image],
        "source": thumbnail_address(draft.scene.pictures(), image),
        "caption": caption,
        "chosen": bool(place == chosen),
    }


def _card_html(draft: Draft, scene: Scene, image: int, name: str) -> Markup:
    """Each has its own axis, since two models' logits need not have one scale."""
    embedding = scene.workspace.embeddings.of_image(image)
    explained = ExplainedImage(scene.workspace, embedding, BankSpec(PURSUIT))
    card = checked_card(explained, explained.ranking[0])
    return card_html(card, scene.pictures(image), card_axis([card]), name)
