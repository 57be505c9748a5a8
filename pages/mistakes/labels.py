"""Reviewing doubtful labels one at a time, each beside the photos that are most like it."""

from functools import lru_cache, partial

from markupsafe import Markup

from explorer.app.fragments import controls
from explorer.app.fragments.draft import PageDraft
from explorer.app.fragments.markup import control
from explorer.app.fragments.readiness import waiting_notice
from explorer.audit.doubts import LabelDoubts
from explorer.cards.html.concept_strips import photo_strip
from explorer.cards.html.picture_urls import photo_address
from explorer.jobs.goals import Job
from explorer.methods.pursuit import PURSUIT
from explorer.storage.store import make_key
from explorer.workspace.workspace import Workspace


def labels_html(draft: PageDraft) -> Markup:
    """Return the review of one doubtful label, and register the decisions that it offers."""
    workspace, images, doubts = draft.workspace, draft.workspace.images, _doubts_of(draft.workspace)
    if waiting := waiting_notice(draft, Job("doubts")):
        return waiting
    ranked, decided = doubts.ranked, doubts.decisions()
    queue = ranked["images"][: len(ranked["neighbours"])].tolist()
    place = draft.number("at", 1, 1, len(queue)) - 1
    image, suggested = queue[place], doubts.suggestion(place)
    label, pictures = int(images.labels[image]), draft.context.pictures(image)
    # Decisions are made in any tab, so this view is always drawn afresh.
    draft.complete, download = False, Markup()
    # An action names its photo and class, so that a page which is out of date stores no others.
    stored = {"keep": images.classes[label], "choose": None}
    if suggested is not None:
        stored["correct"] = images.classes[suggested]
    actions = {
        verb: f"{verb}-{make_key(images.digests[image], name)}" for verb, name in stored.items()
    }
    if draft.context.may_change:
        for verb, name in stored.items():
            draft.actions[actions[verb]] = partial(_decide, workspace, image, name)
        download = draft.offer(
            "Corrected table (CSV)", "labels.csv", lambda: doubts.corrected_table().encode()
        )
    neighbours = {
        n: workspace.titles[images.labels[n]] for n in ranked["neighbours"][place].tolist()
    }
    corrected = sum(name != images.label_of(n) for n, name in decided.items())
    return draft.render(
        "labels",
        worth=doubts.worth.text,
        learnt=bool(
            workspace.model.record.recipe
            or (workspace.model.record.backbone and workspace.model.record.backbone.is_users)
        ),
        actions=actions,
        name=images.names[image],
        split=images.split_of(image),
        photo=photo_address(pictures),
        aspect=pictures.aspect,
        label=workspace.titles[label],
        suggested="" if suggested is None else workspace.titles[suggested],
        score=float(ranked["scores"][place]),
        preferred=bool(ranked["preferred"][place]),
        decision=decided.get(image, ""),
        options=control("options", [("", "Undecided"), *controls.class_options(workspace).items()]),
        neighbours=photo_strip(pictures, neighbours, PURSUIT.name),
        place=place + 1,
        count=len(queue),
        kept=len(decided) - corrected,
        corrected=corrected,
        download=download,
    )


@lru_cache(maxsize=4)
def _doubts_of(workspace: Workspace) -> LabelDoubts:
    return LabelDoubts(workspace)


def _decide(workspace: Workspace, image: int, name: str | None, typed: str) -> str:
    name = name or typed
    target = workspace.class_named(name) if name else None
    _doubts_of(workspace).decide(image, target)
    return (
        f"Saved: {workspace.images.names[image]} is "
        f"{'undecided' if target is None else workspace.titles[target]}."
    )
