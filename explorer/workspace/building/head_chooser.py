"""Making the head that is explained: rows of the model's own, a new one, or a zero-shot one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from explorer.arrays import Array
from explorer.data.image_set import ImageSet
from explorer.data.labels.class_titles import class_title
from explorer.data.labels.spelling import some
from explorer.errors import UserError
from explorer.models.head import Head, train_head
from explorer.models.loading.choice import DEFAULT_PROMPT
from explorer.models.loading.output_names import output_names
from explorer.option_names import option
from explorer.storage.store import Store, make_key
from explorer.storage.tasks import Result
from explorer.workspace.building.head_plan import HeadPlan
from explorer.workspace.embeddings import Embeddings
from explorer.workspace.manifest import Backbone, StoredOptions

AMONG_ALL = "Its predictions, probabilities and accuracy are among all its outputs."
_AMONG_COVERED = "As asked, predictions, probabilities and accuracy are among those alone."
_TRAINING_IMAGES_A_CLASS = 200
_TRAINING_IMAGES = 20_000


class Chosen(NamedTuple):
    """The head that is explained, its classes, and a `note` on how it came about.

    `predicted` (N,) stands in for the labels of unlabelled images.

    `covered` is as in `ModelRecord`.
    """

    head: Head
    classes: list[str]
    note: str
    predicted: Array | None = None
    covered: Sequence[int] = ()


def choose_head(plan: HeadPlan, images: ImageSet, embeddings: Embeddings) -> Chosen:
    """Return the rows of the model's own head that have images, or train a new head, as planned."""
    return (_own_head if plan.keeps_own else _new_head)(plan, images, embeddings)


def training_images(images: ImageSet) -> Array:
    """Return the images that a new head is trained on.

    Refuse labels that cannot be learnt from them.
    """
    limit = _TRAINING_IMAGES
    if images.outputs.exclusive:
        limit = min(_TRAINING_IMAGES_A_CLASS, max(20, limit // len(images.classes)))
    chosen = images.first_of_each_class(limit, "validation", "train")
    targets = images.targets[chosen]
    if images.outputs.exclusive:
        lacking = np.setdiff1d(np.arange(len(images.classes)), targets)
        remedy = "add images of it that are not copies of others"
    else:
        lacking = np.flatnonzero(np.isnan(targets).all(axis=0))
        remedy = f"fill in its values, or choose the other columns with {option('--columns')}"
    if len(lacking):
        names = some(repr(images.classes[output]) for output in lacking)
        raise UserError(f"There is nothing to train on for {names}; {remedy}.")
    return chosen


def _new_head(plan: HeadPlan, images: ImageSet, embeddings: Embeddings) -> Chosen:
    chosen = training_images(images)
    head = train_head(embeddings.pooled(chosen), images.targets[chosen], images.outputs)
    note = (
        f"{plan.why_new} a new head was trained on {len(chosen):,} images, with the rest of the "
        "network frozen."
    )
    return Chosen(head, list(images.classes), note)


def _own_head(plan: HeadPlan, images: ImageSet, embeddings: Embeddings) -> Chosen:
    total = len(plan.own.bias)
    firsts, sums = [], np.zeros(total)
    for batch in embeddings.pooled_batches(np.arange(len(images.names))):
        logits = plan.own.logits(batch)
        firsts.append(logits.argmax(axis=1))
        sums += logits.sum(axis=0)
    first = np.concatenate(firsts)
    rows = list(plan.matches.values()) or np.unique(first).tolist()
    classes = list(plan.matches) or output_names(rows, plan.aliases)

    notes = []
    if not images.labelled:
        notes.append("The images have no labels, so they are grouped by its predictions.")
    if len(rows) < total:
        notes.append(f"Of its {total:,} outputs, SURF covers the {len(rows):,} that have images.")
    if images.outputs.exclusive and len(rows) == 1:
        rows.append(next(row for row in np.argsort(-sums).tolist() if row not in rows))
        classes += output_names(rows[1:], plan.aliases)
        notes.append(f"It also covers {classes[1]}, as a rival.")
    has_others = images.outputs.exclusive and len(rows) < total
    if has_others:
        notes.append(_AMONG_COVERED if plan.only_classes else AMONG_ALL)
        if outside := int((~np.isin(first, rows)).sum()):
            notes.append(f"On {outside:,} of {len(first):,} images it prefers another output.")
    head = Head(plan.own.weight[rows], plan.own.bias[rows])
    predicted = None if images.labelled else np.unique(first, return_inverse=True)[1]
    covered = rows if has_others and not plan.only_classes else []
    return Chosen(head, classes, " ".join(notes), predicted, covered)


def with_text_head(
    store: Store, backbone: Backbone, images: ImageSet, labelling: StoredOptions
) -> Backbone:
    """Return the backbone with these classes' head as its own, made unless it is stored."""
    names = list(labelling.candidates or images.classes)
    if len(names) < 2 or not images.outputs.discrete:
        raise UserError(
            "A zero-shot model chooses among names; give two or more with "
            f"{option('--class-names')}."
        )
    titles = [(labelling.titles.get(name) or class_title(name)).lower() for name in names]
    prompts = labelling.prompts or [DEFAULT_PROMPT]

    def make() -> Result:
        from explorer.models.loading.zero_shot import zero_shot_model

        head = zero_shot_model(backbone.architecture).head(titles, prompts)
        return {"weight": head.weight, "bias": head.bias}, {"aliases": [[name] for name in names]}

    note = f"Its head is zero-shot, from the classes' titles in {some(map(repr, prompts))}."
    # Some models lower the prompts' case, so heads made from them as typed are not reused.
    lowered = [prompt.lower() for prompt in prompts if prompt != prompt.lower()]
    key = make_key(names, titles, prompts, *lowered)
    backbone = replace(backbone, names_key=key, has_head=True, notes=[note])
    store.ensure(backbone.head_file, make)
    # SigLIP was trained to say yes or no to each text, and has a bias for it. CLIP has none.
    if not images.outputs.exclusive and not store.read_arrays(backbone.head_file)["bias"].any():
        raise UserError(
            f"{backbone.title} only ranks names against each other, so it would call every "
            f"attribute present; use a SigLIP model, or drop {option('--zero-shot')} to train a "
            "head on your labels."
        )
    return backbone
