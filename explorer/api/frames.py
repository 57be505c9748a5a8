"""A workspace's images, concepts and errors as pandas data frames."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pandas import DataFrame, to_numeric

from explorer.arrays import Array
from explorer.audit.confusions import MistakeConcepts
from explorer.audit.mistakes_text import confusion_records, mistakes_record
from explorer.data.labels.photo_table import GROUP, MASK, free_title
from explorer.data.labels.values import MISSING, plain
from explorer.measures.metrics import metrics_of
from explorer.measures.scores import CHOICES
from explorer.methods.spec import BankSpec
from explorer.workspace.names.concept_labels import ConceptLabels
from explorer.workspace.workspace import Workspace

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-][0-9]+)?")


def images_frame(workspace: Workspace) -> DataFrame:
    """Return a row for each image, with its split, labels, prediction and other columns.

    Only held-out images' logits are stored, so the others' come from their embeddings.
    """
    images, predictions = workspace.images, workspace.predictions
    outputs, everyone = images.outputs, np.arange(len(images.names))
    confidence = np.full(len(everyone), np.nan)
    answers: list[Any] = [None] * len(everyone)
    if outputs.exclusive:
        answers = [workspace.all_names[target] for target in predictions.answers]
    elif predictions.present is not None:
        answers = [outputs.answer(images.classes, row) for row in predictions.present]
    for chosen, logits in _known_logits(workspace):
        if outputs.discrete:
            confidence[chosen] = outputs.confidence(logits)
        else:
            for image, row in zip(chosen, logits, strict=True):
                answers[image] = outputs.answer(images.classes, row)
    if outputs.discrete:
        confidence[images.held_out] = predictions.confidence
    ours: dict[str, Any] = {
        "image": images.names,
        "split": list(map(images.split_of, everyone.tolist())),
        "scored": np.isin(everyone, images.scored),
        "class": _labels(workspace, everyone),
        "prediction": answers,
        "confidence": confidence,
    }
    for title, cells in {GROUP: images.groups, MASK: images.masks}.items():
        if cells and title not in images.columns:
            ours[title] = [cell or None for cell in cells]
    theirs = {free_title(title, ours): _typed(cells) for title, cells in images.columns.items()}
    return DataFrame(ours | theirs)


def _typed(cells: Sequence[str]) -> Any:
    """Return a column as numbers if it holds nothing else, and no IDs such as "007"."""
    known = [None if plain(cell) in MISSING else cell for cell in cells]
    if all(_PLAIN_NUMBER.fullmatch(cell) for cell in known if cell):
        return to_numeric(known)
    return [cell or None for cell in cells]


def errors_frame(workspace: Workspace, spec: BankSpec) -> DataFrame:
    """Return a row for each evaluation image, with a bank's SURF on it by each metric."""
    images, stored = workspace.images, workspace.scores.by_image(spec)
    evaluation = images.scored
    columns: dict[str, Any] = {"image": [images.names[image] for image in evaluation]}
    columns |= {name: stored[name] for name in metrics_of(images.outputs)}
    columns["class"] = _labels(workspace, evaluation)
    if images.outputs.exclusive:
        names = np.array(workspace.all_names, dtype=object)
        columns["prediction"] = names[workspace.predictions.answers[evaluation]]
        columns["surrogate_prediction"] = names[stored[CHOICES]]
    return DataFrame(columns)


def concepts_frame(workspace: Workspace, spec: BankSpec) -> DataFrame:
    """Return a row for each of a bank's concepts, with its name, vector and patches.

    A shared concept has no class. An unused place in a class's set has no row.
    """
    bank, classes = workspace.banks.get(spec), workspace.images.classes
    rows = []
    for owner, vectors in enumerate(bank.vectors):
        labels = ConceptLabels(workspace, spec, owner)
        names, proposals = labels.names(), labels.proposals()
        for concept, vector in enumerate(vectors):
            importances = bank.importances[:, concept].copy()
            if not bank.shared:
                importances[np.arange(len(classes)) != owner] = 0
                if not vector.any():
                    continue
            patches = workspace.banks.examples(spec, owner, concept)
            proposal = proposals.get(concept)
            rows.append(
                (
                    labels.identifier(concept),
                    None if bank.shared else classes[owner],
                    concept,
                    names.get(concept),
                    (proposal and proposal.name) or None,
                    float(importances[np.abs(importances).argmax()]),
                    importances,
                    vector.copy(),
                    [workspace.photos.patch_record(patch) for patch in patches],
                )
            )
    columns = ["id", "class", "concept", "name", "proposed_name"]
    columns += ["importance", "importances", "vector", "patches"]
    return DataFrame(rows, columns=columns)


def _labels(workspace: Workspace, chosen: Array) -> list[Any]:
    """Each image's class; or its attributes that are present; or its known amounts, by name."""
    images = workspace.images
    if not images.labelled:
        return [None] * len(chosen)
    if images.outputs.exclusive:
        return [images.classes[label] for label in images.labels[chosen]]
    return [images.outputs.answer(images.classes, row) for row in images.targets[chosen]]


def _known_logits(workspace: Workspace) -> Iterator[tuple[Array, Array]]:
    """Some images, and their logits, for all those that need not be embedded first."""
    images, embeddings = workspace.images, workspace.embeddings
    yield images.held_out, workspace.predictions.held_out_logits
    shards = workspace.photos.shards(images.having("train", "validation", "copy", "related"))
    ready = np.array([image for shard in shards if embeddings.has(shard.start) for image in shard])
    start = 0
    for pooled in embeddings.pooled_batches(ready):
        yield ready[start : start + len(pooled)], workspace.model.all_logits(pooled)
        start += len(pooled)


def mistakes_frame(found: MistakeConcepts) -> DataFrame:
    """Return a row for each confusion, with the whole record of the mistakes in `attrs`."""
    columns = ["true", "predicted", "count", "concepts", "images"]
    table = DataFrame(confusion_records(found), columns=columns)
    table.attrs = mistakes_record(found)
    return table
