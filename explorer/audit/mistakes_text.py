"""What the model gets wrong, as sentences and as the records of `mistakes`."""

from dataclasses import asdict
from typing import Any

from explorer.atlas.atlas import Atlas
from explorer.audit.confusions import Confusion, MistakeConcepts, confusions, outcomes
from explorer.audit.doubts import LabelDoubts
from explorer.cards.descriptions import model_quality
from explorer.figures.wording import counted, signed
from explorer.workspace.workspace import Workspace

NO_LABELS = "These images have no labels, so no answer of the model is known to be wrong."


def opening_sentences(workspace: Workspace) -> list[str]:
    """Return how often the model is wrong and where, with the caveats of those figures."""
    if not workspace.images.labelled:
        return [NO_LABELS]
    return [
        *_accuracy_sentences(workspace),
        *(caveat.text for caveat in workspace.predictions.caveats),
    ]


def mistakes_record(found: MistakeConcepts) -> dict[str, Any]:
    """Return the record of `mistakes --json`."""
    workspace, predictions = found.workspace, found.workspace.predictions
    return {
        "summary": " ".join(opening_sentences(workspace)),
        "note": workspace.manifest.model.note,
        "caveats": list(map(asdict, predictions.caveats)),
        "accuracy": predictions.accuracy,
        "images": len(workspace.images.held_out),
        "mistakes": len(predictions.mistakes),
        "classes": class_records(workspace),
        "confusions": confusion_records(found),
        "slices": slice_records(found),
    }


def _accuracy_sentences(workspace: Workspace) -> list[str]:
    images, titles = workspace.images, workspace.all_titles
    rows, count = class_records(workspace), counted(len(images.held_out), "held-out image")
    title = workspace.title_of(rows[0]["class"])
    if not images.outputs.discrete:
        return [
            model_quality(workspace.predictions, beside=workspace.predictions.caveats_text),
            f"It is largest for {title}, at {rows[0]['error']:.3g}.",
        ]
    if not (wrong := len(workspace.predictions.mistakes)):
        return [f"The model makes no mistake on its {count}."]
    right = round(rows[0]["accuracy"] * rows[0]["images"])
    sentences = [
        f"The model is wrong{'' if images.outputs.exclusive else ' about something'} on "
        f"{wrong:,} of {count}.",
        f"It does worst on {title}, with {right:,} of {rows[0]['images']:,} right.",
    ]
    if found := confusions(workspace):
        first, tied = found[0], sum(len(each.images) == len(found[0].images) for each in found)
        lead = "Its commonest mistake" if tied == 1 else "One of its commonest mistakes"
        sentences.append(
            f"{lead} is to take {titles[first.true]} for {titles[first.predicted]} "
            f"({counted(len(first.images), 'image')})."
        )
    return sentences


def class_records(workspace: Workspace) -> list[dict[str, Any]]:
    """Return each output's held-out `accuracy`, or its mean `error`, worst first."""
    images = workspace.images
    found = outcomes(workspace, images.held_out) if images.labelled else {}
    key, sign = ("accuracy", 1) if images.outputs.discrete else ("error", -1)
    records = [
        {"class": images.classes[c], "images": len(each), key: float(each.mean())}
        for c, each in found.items()
    ]
    return sorted(records, key=lambda record: (sign * record[key], -record["images"]))


def concept_record(atlas: Atlas, concept: int) -> dict[str, Any]:
    """Return a concept's ID and name, as JSON gives them."""
    return {"id": atlas.ids[concept], "name": atlas.title(concept) or None}


def head_start_sentence(found: MistakeConcepts, confusion: Confusion) -> str:
    """Return a sentence if the constant, more than the concepts, made these mistakes."""
    if not (start := found.head_start(confusion)) or not start.decided:
        return ""
    true, predicted = (found.workspace.all_titles[each] for each in confusion[:2])
    source = "On a typical photo, the model" if found.atlas.bank.is_centred else "The model's bias"
    return (
        f"{source} already favours {predicted} over {true}, by {start.constant:.2f}. That decided "
        f"these mistakes, in which all the concepts together add {signed(start.bars)} on average."
    )


def confusion_records(found: MistakeConcepts) -> list[dict[str, Any]]:
    """Return each confusion as plain data, with its images and the concepts behind it."""
    workspace = found.workspace
    return [
        {
            "true": workspace.all_names[each.true],
            "predicted": workspace.all_names[each.predicted],
            "count": len(each.images),
            "concepts": [
                concept_record(found.atlas, push.concept)
                | {"on_mistakes": push.on_mistakes, "on_right": push.on_right}
                for push in found.pushes(each)
            ],
            "constant": (start := found.head_start(each)) and start.constant,
            "constant_decided": bool(start and start.decided),
            "images": [workspace.images.names[image] for image in each.images],
        }
        for each in confusions(workspace)
    ]


def slice_records(found: MistakeConcepts) -> list[dict[str, Any]]:
    """Return, as plain data, each slice that has more errors than its classes predict."""
    if not len(found.workspace.predictions.mistakes):
        return []
    return [
        concept_record(found.atlas, each.concept)
        | {
            "images": each.images,
            "errors": each.errors,
            "expected_errors": each.expected,
            "p": each.p,
        }
        for each in found.slices()
    ]


def slices_sentence(found: MistakeConcepts) -> str:
    """Say how many of the tested concepts mark images with an excess of mistakes."""
    tested, count = counted(found.tested, "concept"), len(found.slices())
    which = (
        f"Of {tested} tested, {count:,} {'marks' if count == 1 else 'mark'}"
        if count
        else f"None of the {tested} tested marks"
    )
    return f"{which} images with more mistakes than their classes would predict."


def doubt_records(workspace: Workspace, doubts: LabelDoubts) -> list[dict[str, Any]]:
    """Return a record a label, the most doubtful first.

    `suggested` is None where the classifier is too weak to suggest anything. `decided` is the class
    that a person settled on, if one did.
    """
    images, decided = workspace.images, doubts.decisions()
    ranked, scores = (doubts.ranked[name].tolist() for name in ("images", "scores"))
    columns = ranked, map(doubts.suggestion, range(len(ranked))), scores
    return [
        {
            "image": images.names[n],
            "split": images.split_of(n),
            "class": images.label_of(n),
            "suggested": None if suggested is None else images.classes[suggested],
            "score": score,
            "decided": decided.get(n),
        }
        for n, suggested, score in zip(*columns, strict=True)
    ]
